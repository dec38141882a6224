"""A problem with a quadratic constraint, and a pattern for your own."""

from collections.abc import Mapping, Sequence
from typing import Any

from solvers.problems.custom import CustomProblem

ASSETS = 8


class Portfolio(CustomProblem):
    """Share a budget among assets for the most gain, under a cap on risk. Each asset's own variance is unknown."""

    variables = [f"asset_{j + 1}" for j in range(ASSETS)]
    upper = 0.5
    maximise = True
    known = {"gain": (ASSETS,), "cap": ()}
    unknown = {"variance": (ASSETS,)}
    constants = {"exposure": [0.2 + 0.1 * j for j in range(ASSETS)]}

    def objective(self, x: Any, p: Mapping[str, Any]) -> Any:
        return p["gain"] @ x

    def constraints(self, x: Any, p: Mapping[str, Any]) -> Sequence[Any]:
        market = p["exposure"] @ x
        return [p["variance"] @ x**2 + market**2 - p["cap"]]

    def known_constraints(self, x: Any, p: Mapping[str, Any]) -> Sequence[Any]:
        return [x.sum() - 1]
