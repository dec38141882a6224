"""TensorBoard's picture of the model's tours above the data's."""

from lightning import Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from torch import Tensor

from datamodules.tsp import TourBatch
from dtsp.metrics import lengths_of
from solvers.tsp.drawing import Panel, draw_tours

PICTURED = 4


def log_tours(trainer: Trainer, batch: TourBatch, tours: Tensor) -> None:
    """Draw the model's `tours` (B, N) of a small batch in each TensorBoard logger."""
    boards = [logger for logger in trainer.loggers if isinstance(logger, TensorBoardLogger)]
    if not boards or not trainer.is_global_zero:
        return
    panels = [
        Panel(f"{source}: {length:.3f}", points.cpu().numpy(), tour.cpu().numpy())
        for source, shown in (("model", tours), ("data", batch.tours))
        for points, tour, length in zip(batch.points, shown, lengths_of(batch.points, shown).tolist(), strict=True)
    ]
    for board in boards:
        board.experiment.add_figure("val/tours", draw_tours(panels, len(tours)), trainer.global_step, close=False)
