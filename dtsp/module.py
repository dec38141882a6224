"""The LightningModule: training, evaluation and the switching between the optimiser's iterate and its average."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal

import numpy as np
import torch
from lightning import Trainer
from torch import Tensor

from datamodules.tsp import TourBatch, TSPDataModule
from datamodules.tsp.devices import float64_device, has_bfloat16, moved
from dtsp.augmentation import augmented
from dtsp.decoding import Starts, decode
from dtsp.designs import Optimizer
from dtsp.figures import LOGGED, LOSSES, QUANTITIES, TARGETS, Target, result_figures, tour_quantities
from dtsp.landmark import LandmarkTransformer
from dtsp.losses import expectile_loss
from dtsp.metrics import Moments, gaps_percent, lengths_of
from dtsp.offsets import best_offset
from dtsp.pictures import PICTURED, log_tours
from dtsp.self_teaching import SelfTaughtTours
from dtsp.settings import check_settings, design_of
from surefoot_base.checkpoints import read_checkpoint, stamp
from surefoot_base.errors import InputError, require
from surefoot_base.trainable import Trainable

RETURN_SAMPLE = {"length": 10_000, "bound": 1_000}
"""The data's mean return is that of this many training tours."""
OFFSET_SAMPLE = 1_000
"""The offset is chosen on this many validation instances."""


class DecisionTransformer(Trainable):
    """Learns tours from a heuristic's, conditioned on their return, and then asks for a better return.

    Args:
        nodes: Short for `network_args.nodes`, of the published network.
        width: The size of every embedding.
        heads: Attention heads.
        encoder_layers: Blocks of the encoder.
        decoder_layers: Blocks of the decoder.
        alpha: The expectile that the return head learns. Above 0.5 it is optimistic.
        return_weight: The weight c of the expectile loss beside the cross-entropy.
        cloning: Behaviour cloning: every return is zero, in training and in decoding.
        standardise_returns: Measure returns from the data's mean, in its deviations. Short runs need this.
        learning_rate: Of Schedule-Free AdamW, or for the local and the landmark network of Muon.
        weight_decay: Of the same optimiser.
        warmup_steps: Steps over which the rate rises from zero.
        target: The return that decoding aims for: predicted, predicted plus the offset, zero, or the data's mean.
        offset: The offset. By default, the best of `offsets` on validation data.
        offsets: The offsets that are tried after training. While the best is at an edge, more are tried beyond it.
        compare_targets: Test with each of the four targets.
        bf16: Compute in bfloat16 on a GPU that has it, and train the landmark network so on a CPU that has it.
            Returns and logits stay in float32.
        compile: Compile the training pass with `torch.compile`.
        network: `published` is the paper's. Ours take any size: `local` learns soonest from poor tours,
            `landmark` can teach itself, and `geometric` can take help from the Held-Karp bound. Or the class path of
            your own `dtsp.TourNetwork`.
        returns: Minus a tour's `length`, or its nearness to the Held-Karp `bound`, where zero means at the bound.
        augment: See each training tour from a random start, in a random direction and under a random symmetry.
        distance_terms: Short for `network_args.distance_terms`, of the geometric network.
        bound_edges: Short for `network_args.bound_edges`, of the geometric network.
        replanning: Short for `network_args.replanning`, of the geometric network.
        detours: Short for `network_args.detours`, of the geometric network.
        network_args: The settings that only the chosen network has. `dtsp.designs` describes them.
        start_from: A checkpoint whose weights training starts from, such as one that learned on fewer nodes.
    """

    monitor: str | None = "val/loss"
    mean_return: Tensor
    chosen_offset: Tensor

    def __init__(
        self,
        nodes: int = 20,
        width: int = 128,
        heads: int = 8,
        encoder_layers: int = 2,
        decoder_layers: int = 2,
        alpha: float = 0.99,
        return_weight: float = 0.5,
        cloning: bool = False,
        standardise_returns: bool = False,
        learning_rate: float = 0.0025,
        weight_decay: float = 0.0,
        warmup_steps: int = 0,
        target: Target = "predicted",
        offset: float | None = None,
        offsets: Sequence[float] = (-0.1, -0.05, 0.0, 0.1, 0.2, 0.5, 1.0, 2.0),
        compare_targets: bool = True,
        bf16: bool = True,
        compile: bool = False,
        network: str = "published",
        returns: Literal["length", "bound"] = "length",
        augment: bool = False,
        distance_terms: bool = True,
        bound_edges: bool = False,
        replanning: int = 0,
        detours: float = 0.0,
        network_args: dict[str, Any] | None = None,
        start_from: str | None = None,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(logger=False)
        check_settings(self.hparams)
        self.design = design_of(self.hparams)
        self.network = self.design.build()
        self.cloning = cloning or not self.design.takes_returns
        self.register_buffer("mean_return", torch.tensor(0.0))
        self.register_buffer("chosen_offset", torch.tensor(0.0, dtype=torch.float64))
        self.moments = Moments(QUANTITIES)
        self._optimizer: Optimizer | None = None
        self._figures: dict[str, Any] = {}

    def forward(
        self, points: Tensor, target: Target | None = None, offset: float | None = None, starts: Starts | None = None
    ) -> Tensor:
        """Greedy tours (B, N) from node 0 through `points` (B, N, 2) in the unit square. Arguments beat settings."""
        target = "zero" if self.cloning else target or self.hparams["target"]
        require(target in TARGETS, "target", target, f"one of {', '.join(TARGETS)}")
        fixed = self.mean_return if target == "mean" else 0.0 if target == "zero" else None
        shift = 0.0 if target != "offset" else self._offset() if offset is None else offset
        with self._precision():
            return decode(self.network, points, fixed, shift, starts=starts)

    def walk(self, paths: np.ndarray) -> np.ndarray:
        """The landmark network's order (B, M) of the stops of `paths` (B, M, 2), between their first and their last."""
        assert isinstance(self.network, LandmarkTransformer)
        self._average()
        with self._precision(learning=True):
            return self.network.walk(torch.from_numpy(paths).to(self.device)).cpu().numpy()

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        """torch moves a module through this. Float64 state stays behind if the new device lacks that type."""
        device = fn(torch.empty(0)).device
        if float64_device(device) == device:
            return super()._apply(fn, recurse)
        return super()._apply(lambda tensor: tensor if tensor.dtype == torch.float64 else fn(tensor), recurse)

    def setup(self, stage: str) -> None:
        if stage != "fit":
            return
        if isinstance(_data(self.trainer), SelfTaughtTours):
            walks = isinstance(self.network, LandmarkTransformer)
            require(walks, "model.network", self.hparams["network"], "landmark, which alone can teach itself")
            # The validation loss is on the teacher's tours, so it rises as the model leaves them behind.
            self.monitor = "val/length"
        if not self.cloning:
            sample = _data(self.trainer).sample("train", RETURN_SAMPLE[self.hparams["returns"]])
            returns = torch.cat([self.design.returns_of(batch) for batch in sample])
            self.mean_return.fill_(returns.mean())
            if self.hparams["standardise_returns"]:
                self.network.get_buffer("return_origin").fill_(returns.mean())
                self.network.get_buffer("return_unit").fill_(returns.std(correction=0).clamp(min=1e-3))
        if self.hparams["compile"]:
            self.network.compile()

    def on_fit_start(self) -> None:
        if self.hparams["start_from"] is not None and self.trainer.ckpt_path is None:
            self._start_from(self.hparams["start_from"])

    def configure_optimizers(self) -> Optimizer:
        settings = {name: self.hparams[name] for name in ("weight_decay", "warmup_steps")}
        self._optimizer = self.design.optimizer(self.network, lr=self.hparams["learning_rate"], **settings)
        return self._optimizer

    def on_train_batch_start(self, batch: TourBatch, batch_idx: int) -> None:
        if self._optimizer is not None:
            self._optimizer.train()

    def on_validation_start(self) -> None:
        self._average()

    def on_train_end(self) -> None:
        self._average()

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """The averaged weights, whenever it is called. The next training batch switches back."""
        self._average()
        return super().state_dict(*args, **kwargs)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stamp(checkpoint, self, "tsp")

    def training_step(self, batch: TourBatch, batch_idx: int) -> Tensor:
        if self.hparams["augment"]:
            batch = TourBatch(*augmented(batch.points, batch.tours), batch.optima)
        losses = {name: values.mean() for name, values in self._losses(batch, training=True).items()}
        for name, loss in losses.items():
            self.log(f"train/{name}", loss, prog_bar=name == "loss", batch_size=len(batch.points))
        return losses["loss"]

    def validation_step(self, batch: TourBatch, batch_idx: int) -> None:
        self.moments.update(self._losses(batch))
        # Where there are optima, the instances without one are spared the decoding.
        solved = TourBatch(*(part[batch.optima > 0] for part in batch)) if _data(self.trainer).optima["val"] else batch
        if len(solved.points):
            self._measure(solved)
        if batch_idx == 0 and not self.trainer.sanity_checking:
            shown = TourBatch(*(part[:PICTURED] for part in batch))
            log_tours(self.trainer, shown, self(shown.points))

    def test_step(self, batch: TourBatch, batch_idx: int) -> None:
        self.moments.update(self._losses(batch))
        lengths = self._measure(batch, _data(self.trainer).compares_test_tours)
        if self.hparams["compare_targets"] and not self.cloning:
            for target in TARGETS:
                same = target == self.hparams["target"]
                found = lengths if same else lengths_of(batch.points, self(batch.points, target))
                self.moments.update(tour_quantities(target, found, batch.optima))

    def predict_step(self, batch: TourBatch, batch_idx: int) -> Tensor:
        return self(batch.points)

    def on_validation_epoch_end(self) -> None:
        self._log_epoch("val")

    def on_test_epoch_end(self) -> None:
        self._log_epoch("test")

    def finish(self, trainer: Trainer) -> None:
        """Choose the offset with the shortest validation tours, relative to the data's. Every device finds the same."""
        if self.cloning or self.hparams["offset"] is not None:
            return
        self.to(trainer.strategy.root_device)
        sample = [[moved(part, self.device) for part in batch] for batch in _data(trainer).sample("val", OFFSET_SAMPLE)]

        def relative_length(offset: float) -> float:
            ratios = [
                lengths_of(points, self(points, "offset", offset)) / lengths_of(points, tours)
                for points, tours, _ in sample
            ]
            return float(torch.cat(ratios).nanmean())

        self.chosen_offset.fill_(best_offset(self.hparams["offsets"], relative_length))

    def figures(self) -> dict[str, Any]:
        """The figures of the latest test or validation, as plain data."""
        return self._figures

    def _start_from(self, path: str) -> None:
        weights = read_checkpoint(path, "tsp")["state_dict"]
        try:
            self.network.load_state_dict({name: weights[f"network.{name}"] for name in self.network.state_dict()})
            fits = sum(name.startswith("network.") for name in weights) == len(self.network.state_dict())
        except (KeyError, RuntimeError):
            fits = False
        require(fits, "model.start_from", path, "a model with the same network, width, heads and layers")

    def _losses(self, batch: TourBatch, training: bool = False) -> dict[str, Tensor]:
        """The total loss of section 2.5 and its two terms, each (B,)."""
        actions, predicted, returns = self.design.score(self._pass, batch, training)
        expectile = expectile_loss(predicted, self._told(returns), self.hparams["alpha"])
        return dict(zip(LOSSES, (actions + self.hparams["return_weight"] * expectile, actions, expectile), strict=True))

    def _pass(self, *inputs: Any, returns: Tensor | None = None, **hints: Any) -> tuple[Tensor, Tensor]:
        told = [] if returns is None else [self._told(returns)]
        with self._precision(learning=True):
            return self.network(*inputs, *told, **hints)

    def _told(self, returns: Tensor) -> Tensor:
        return torch.zeros_like(returns) if self.cloning else returns

    def _measure(self, batch: TourBatch, compare: bool = True) -> Tensor:
        """Record the model's tours and, to `compare` them, the data's. Return the lengths (B,) of the model's."""
        began = time.perf_counter()
        lengths = lengths_of(batch.points, self(batch.points))
        # Picking out the known optima waits for the device, so the clock covers the whole decoding.
        measured = tour_quantities("model", lengths, batch.optima)
        measured["seconds"] = torch.full_like(lengths, (time.perf_counter() - began) / len(lengths))
        measured["optimal_length"] = batch.optima[batch.optima > 0]
        if compare:
            data_lengths = lengths_of(batch.points, batch.tours)
            measured |= tour_quantities("heuristic", data_lengths, batch.optima)
            measured["gain"] = -gaps_percent(lengths, data_lengths)
        self.moments.update(measured)
        return lengths

    def _log_epoch(self, stage: str) -> None:
        summaries = self.moments.collect()
        self._figures = result_figures(summaries, self._offset())
        for name, quantity in LOGGED.items():
            if summaries[quantity].instances:
                # Every device holds the same figure by now, so syncing only quiets Lightning's warning.
                self.log(f"{stage}/{name}", summaries[quantity].mean, prog_bar=name == "gap_percent", sync_dist=True)

    def _offset(self) -> float:
        return float(self.chosen_offset if self.hparams["offset"] is None else self.hparams["offset"])

    def _average(self) -> None:
        if self._optimizer is not None:
            self._optimizer.eval()

    def _precision(self, learning: bool = False) -> AbstractContextManager[Any]:
        """On a CPU only `learning` may use bfloat16, so that a saved model's tours do not depend on the processor."""
        gains = self.device.type == "cuda" or (learning and isinstance(self.network, LandmarkTransformer))
        if self.hparams["bf16"] and gains and has_bfloat16(self.device):
            return torch.autocast(self.device.type, torch.bfloat16)
        return nullcontext()


def _data(trainer: Trainer) -> TSPDataModule:
    data = getattr(trainer, "datamodule", None)
    if not isinstance(data, TSPDataModule):
        raise InputError(f"A DecisionTransformer trains on a TSPDataModule, not on {type(data).__name__}.")
    return data
