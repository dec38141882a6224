"""The LightningModule that learns how likely planners are to drive each leg."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torchmetrics import MeanMetric

from datamodules.routes.datamodule import LegBatch, RouteLogDataModule
from datamodules.routes.features import leg_features
from datamodules.routes.log import Job, Log
from datamodules.routes.task import REFIT_EVERY
from dtsp.habits.network import LegNetwork
from dtsp.habits.planning import logged_day_routes, planned_legs, share_missed
from dtsp.habits.storage import packed, unpacked
from dtsp.habits.weighing import weighed_chances
from surefoot_base.checkpoints import stamp
from surefoot_base.errors import InputError, require
from surefoot_base.trainable import Trainable


class Habits(Trainable):
    """Learns the chance of each leg, given the log before that day and the day's stops. It keeps the log.

    Args:
        width: The size of the network's layers.
        rounds: How often each leg is compared with its rivals.
        learning_rate: AdamW's, at the start.
        steps: The learning rate falls to almost nothing over this many steps. Refits take as many.
    """

    history: Log
    """The days that features are counted from."""
    fitted_until: np.datetime64
    """The last day that the weights learned from."""
    weighs_counts = True
    """Whether weekday counts have a say. A model that was stored without them plans as it did, until it is updated."""

    def __init__(self, width: int = 32, rounds: int = 2, learning_rate: float = 0.01, steps: int = 200) -> None:
        super().__init__()
        for name, value in {"width": width, "learning_rate": learning_rate, "steps": steps}.items():
            require(value > 0, name, value, "above 0")
        require(rounds >= 0, "rounds", rounds, "at least 0")
        self.save_hyperparameters()
        self.network = LegNetwork(width, rounds)
        self.refit_every = REFIT_EVERY
        self.missed, self.loss = MeanMetric(), MeanMetric()
        self._figures: dict[str, Any] = {}

    def chances(self, job: Job) -> np.ndarray:
        """(N, N) how likely the planners are to drive each leg, from row to column."""
        if self.weighs_counts:
            return weighed_chances(self.network_chances, self.history, job)
        return self.network_chances(job)

    @torch.no_grad()
    def network_chances(self, job: Job) -> np.ndarray:
        """The same by the network alone."""
        features = torch.from_numpy(leg_features(self.history, job)).to(self.device)
        possible = ~torch.eye(len(features), dtype=torch.bool, device=self.device)
        return self.network(features[None], possible[None])[0].sigmoid().cpu().double().numpy()

    def on_fit_start(self) -> None:
        data = self._data()
        self.history, self.refit_every = data.log, data.refit_every
        self.weighs_counts = True
        self.fitted_until = data.log.days[data.training_days - 1].date

    def training_step(self, batch: LegBatch, _: int) -> Tensor:
        loss = _loss(self.network(batch.features, batch.possible), batch)
        self.log("train/loss", loss, batch_size=len(batch.days))
        return loss

    def validation_step(self, batch: LegBatch, _: int) -> None:
        """Plan one held-out day, and compare the plan with the log."""
        logits, log = self.network(batch.features, batch.possible), self._data().log
        day = log.days[int(batch.days)]
        routes, _ = logged_day_routes(log.job(day), logits[0].float().sigmoid().cpu().double().numpy())
        self.missed.update(share_missed(day, planned_legs(day, routes)))
        self.loss.update(_loss(logits, batch))

    def test_step(self, batch: LegBatch, number: int) -> None:
        self.validation_step(batch, number)

    def on_validation_epoch_end(self) -> None:
        self._log_figures("val")

    def on_test_epoch_end(self) -> None:
        data = self._data()
        self._figures = self._log_figures("test") | {"held_out_days": len(data.log.days) - data.training_days}

    def figures(self) -> dict[str, Any]:
        return {"days": len(self.history.days)} | self._figures

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.AdamW(self.parameters(), self.hparams["learning_rate"], weight_decay=0.05)
        falling = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.01, self.hparams["steps"])
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": falling, "interval": "step"}}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stamp(checkpoint, self, "habits")
        checkpoint["habits"] = {
            "log": packed(self.history),
            "fitted_until": str(self.fitted_until),
            "refit_every": self.refit_every,
            "weighs_counts": self.weighs_counts,
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stored = checkpoint["habits"]
        self.history, self.refit_every = unpacked(stored["log"]), stored["refit_every"]
        self.fitted_until = np.datetime64(stored["fitted_until"])
        self.weighs_counts = stored.get("weighs_counts", False)

    def _log_figures(self, stage: str) -> dict[str, float]:
        figures = {"legs_missed": float(self.missed.compute()), "loss": float(self.loss.compute())}
        self.log_dict({f"{stage}/{name}": value for name, value in figures.items()}, sync_dist=True)
        self.missed.reset()
        self.loss.reset()
        return figures

    def _data(self) -> RouteLogDataModule:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if not isinstance(data, RouteLogDataModule):
            raise InputError("Habits learn from a RouteLogDataModule, as in configs/habits.yaml.")
        return data


def _loss(logits: Tensor, batch: LegBatch) -> Tensor:
    """Minus the log-likelihood of which legs were driven and which were not, for each leg that was."""
    each = binary_cross_entropy_with_logits(logits, batch.driven.to(logits.dtype), reduction="none")
    return (each * batch.possible).sum() / batch.driven.sum().clamp(min=1)
