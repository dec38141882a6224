"""Our recipe: a regression with a safety margin, which training on plans then improves where it can."""

import math
import warnings
from typing import Any

import torch
from lightning import Trainer
from sklearn.base import BaseEstimator
from torch import nn

from datamodules.instances import Batch
from datamodules.table.datamodule import TableDataModule
from odece.forecasting.regression import Descent, pace
from odece.training.cost_methods import CostMethod
from odece.training.timed_run import TimedRun
from surefoot_base.checkpoints import stamp
from surefoot_base.errors import InputError, require
from surefoot_base.migrations import upgraded
from surefoot_base.trainable import Candidates

_LONGEST_GRADIENT = 0.5
_DESCENT = Descent()
_OUT_OF_REACH = 1e6
"""A candidate that cannot meet the risk ranks after all that can, by its infeasibility."""
_NOTHING_TO_TRAIN = ".*(Total length of|running with no optimizer|this fit will run with no)"
"""Lightning's remarks on a task with time, which has neither batches nor an optimiser."""


class Recipe(CostMethod):
    """Fits a regression, and then trains it on its plans: with Odece for constraints, and SPO+ for costs.

    The regression and each epoch are candidates. The module ends with the one that has the least validation regret at
    the margin that meets `risk`. With no epochs, it is calibrated regression.

    A task with time has nothing to train. Its policy is fitted and then tuned by simulation.

    Args:
        predictor: `auto` is an `mlp` or, in a task with time, the best of ridge, trees and a network. Or `linear`,
            `mlp`, `trees`, your own network, or any scikit-learn regressor. An `mlp` starts as ridge regression.
        spread: Let a network also predict each parameter's spread, so that margins widen where it is unsure.
        risk: The infeasibility at which candidates are compared, and for which the kept policy gets its margin.
        alpha: Odece's aversion to infeasibility. Here the margin, not alpha, sets the risk.
        learning_rate: Of the epochs. Past 64 features, it and `regression_rate` fall in proportion.
        regression_steps: The most gradient steps of the regression. It stops once validation no longer gains.
        regression_rate: Their learning rate.
        regression_batch: Their batch size.
        patience: Stop after this many epochs in a row that were no better. With null, run them all.
    """

    risk: float
    monitor = "val/matched_regret"
    keeps_best = True
    learns_priced_rows = True
    takes_estimators = True
    expects_costs = False

    def __init__(
        self,
        predictor: str | nn.Module | BaseEstimator = "auto",
        spread: bool = True,
        risk: float | None = 0.05,
        alpha: float = 0.7,
        learning_rate: float = 0.0003,
        regression_steps: int = _DESCENT.steps,
        regression_rate: float = _DESCENT.learning_rate,
        regression_batch: int = _DESCENT.batch_size,
        standardise: bool = True,
        patience: int | None = 1,
        **options: Any,
    ) -> None:
        super().__init__(
            alpha=alpha, predictor=predictor, risk=risk, learning_rate=learning_rate, standardise=standardise, **options
        )
        require(risk is not None, "risk", risk, "between 0 and 1")
        require(standardise, "standardise", standardise, "true in the recipe")
        require(regression_steps >= 0, "regression_steps", regression_steps, "at least 0")
        require(0 < regression_rate < math.inf, "regression_rate", regression_rate, "positive")
        require(regression_batch >= 1, "regression_batch", regression_batch, "at least 1")
        require(patience is None or patience >= 1, "patience", patience, "at least 1, or null")
        self.spread = spread
        self.descent = Descent(regression_steps, regression_rate, regression_batch)
        self.patience = patience or math.inf
        self.candidates = Candidates()
        self.timed: TimedRun | None = None

    def setup(self, stage: str) -> None:
        if not isinstance(self.data, TableDataModule) or self.data.task.timing is None:
            return super().setup(stage)
        if self.timed is None or stage == "fit":
            forecaster = self._given[0] if self._given else self.hparams["predictor"]
            self.timed = TimedRun(self.data, self.risk, forecaster, self.hparams["predictor_args"])
        warnings.filterwarnings("ignore", _NOTHING_TO_TRAIN)
        if stage == "validate":
            print("A task with `time` has no validation split. `lightning test` back-tests its last periods.")

    def on_fit_start(self) -> None:
        if self.timed:
            return self.timed.fit(self)
        if self.trainer.ckpt_path is None:
            self.candidates = Candidates()
        super().on_fit_start()
        self._stop_if_futile()

    def configure_optimizers(self) -> Any:
        if self.timed:
            return None
        optimizer = super().configure_optimizers()
        optimizer.param_groups[0]["lr"] *= pace(self.policy.schema.feature_shape[-1])
        return optimizer

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        # As the packaged configs clip, so that a plain Trainer gives the same model.
        if self.trainer.gradient_clip_val is None:
            nn.utils.clip_grad_norm_(self.parameters(), _LONGEST_GRADIENT)

    def score(self) -> float:
        """The validation regret at the margin that meets the risk. The policy takes that margin."""
        samples = self.policy.seen_samples(self.data)
        self.policy.rule.measure(*samples.values())
        curve = self.policy.safety.curve(samples["validation"])
        if not self.problem.rows:
            return curve.at(0).regret
        point = curve.matched(self.risk)
        self.margin.size.fill_(point.margin)
        return point.regret if point.infeasibility <= self.risk else _OUT_OF_REACH * (1 + point.infeasibility)

    def on_train_start(self) -> None:
        if self.global_step == 0:
            self.candidates.consider(self, self.score(), 0)

    def on_validation_epoch_start(self) -> None:
        if self.trainer.state.fn == "fit" and not self.trainer.sanity_checking:
            score = self.score()
            # NCCL syncs only what lies on the device.
            logged = torch.tensor(score, dtype=torch.float64, device=self.device)
            self.log("val/matched_regret", logged, prog_bar=True, sync_dist=True)
            self.candidates.consider(self, score, self.global_step)
            self._stop_if_futile()

    def _stop_if_futile(self) -> None:
        if not self.policy.is_trainable or self.candidates.waited >= self.patience:
            self.trainer.should_stop = True

    def on_fit_end(self) -> None:
        if self.timed:
            return
        # With no validation after the start, there is nothing to choose from, and the last epoch stands.
        if self.candidates.step or self.candidates.waited:
            self.candidates.restore(self)
            self.kept_step = self.candidates.step
        trained = self.global_step if self.kept_step is None else self.kept_step
        self.policy.costs_only_rank = bool(trained and self.problem.unknown_costs)
        super().on_fit_end()

    # A task with time has no weights. Its run answers these hooks instead.

    def finish(self, trainer: Trainer) -> None:
        return None if self.timed else super().finish(trainer)

    def test_step(self, batch: Batch, index: int) -> None:
        return None if self.timed else super().test_step(batch, index)

    def on_test_epoch_end(self) -> None:
        if self.timed is None:
            return super().on_test_epoch_end()
        self.log_dict({f"test/{name}": value for name, value in self.timed.test_figures().items()})

    def predict_step(self, batch: Batch, index: int) -> Any:
        return index if self.timed else super().predict_step(batch, index)

    def figures(self) -> dict[str, Any]:
        return self.timed.figures() if self.timed else super().figures()

    def predictions(self, outputs: list[Any]) -> tuple[list[str], list[list[Any]]]:
        return self.timed.predictions() if self.timed else super().predictions(outputs)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self.timed:
            stamp(checkpoint, self, "odece")
            checkpoint["odece"] = self.timed.saved
            return
        super().on_save_checkpoint(checkpoint)
        if "optimizer_states" in checkpoint:
            checkpoint["candidates"] = dict(vars(self.candidates))

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if ("timed" in upgraded(checkpoint)["odece"]) != (self.timed is not None):
            raise InputError("The checkpoint and the data must both be of a task with `time`, or both of one without.")
        if self.timed:
            self.timed.saved = checkpoint["odece"]
            return
        super().on_load_checkpoint(checkpoint)
        self.candidates.load(checkpoint.get("candidates", {}))
