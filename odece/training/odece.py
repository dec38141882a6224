"""Odece: optimising decisions through end-to-end constraint estimation."""

import math
from typing import Any

from torch import Tensor

from datamodules.instances import Batch
from odece.forecasting.predictors import Forecast
from odece.training.losses import Activation, Hinge, Reduction, infeasibility_penalty, optimality_preserving
from odece.training.module import DecisionModule
from surefoot_base.errors import require


class Odece(DecisionModule):
    """Minimises `alpha * IPL + (1 - alpha) * OPL` (Eq. 21).

    Args:
        alpha: The aversion to infeasibility, from 0 to 1.
        margin: The paper's upsilon, inside both losses.
        activation: `softplus`, or `relu` as in the lemmas.
        reduction: `experiments` averages over rows and gives the paper's tables; `text` sums, as its equations do.
        sharpness: Of softplus. By default 5 for `experiments` and 1 for `text`.
    """

    learns_costs = learns_priced_rows = False

    def __init__(
        self,
        alpha: float = 0.5,
        margin: float = 2.0,
        activation: Activation = "softplus",
        reduction: Reduction = "experiments",
        sharpness: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        require(0 <= alpha <= 1, "alpha", alpha, "between 0 and 1")
        require(0 <= margin < math.inf, "margin", margin, "at least 0")
        require(activation in ("softplus", "relu"), "activation", activation, "'softplus' or 'relu'")
        require(reduction in ("experiments", "text"), "reduction", reduction, "'experiments' or 'text'")
        require(sharpness is None or sharpness > 0, "sharpness", sharpness, "positive")
        self.alpha, self.reduction = alpha, reduction
        self.hinge = Hinge(activation, margin, sharpness or (5.0 if reduction == "experiments" else 1.0))

    def loss(self, forecast: Forecast, batch: Batch) -> Tensor:
        solved = self.solve(forecast, batch.known)
        violated = self.problem.violated(solved.x, batch.known, batch.unknown) & solved.found[:, None]
        ipl = infeasibility_penalty(self._rows(solved.x, forecast, batch), violated, self.hinge, self.reduction)
        opl = optimality_preserving(self._rows(batch.solution, forecast, batch), self.hinge, self.reduction)
        self.log_training(batch, ipl=ipl, opl=opl)
        return self.alpha * ipl + (1 - self.alpha) * opl

    def _rows(self, x: Tensor, forecast: Forecast, batch: Batch) -> Tensor:
        """(B, M) the predicted rows at x. Until a margin is measured, it neither tightens nor scales them."""
        unknown, tightening = self.margin(forecast)
        return (self.problem.g(x, batch.known, unknown) + tightening) / self.margin.row_spread
