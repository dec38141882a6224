"""Takes predicted problems to the CPU's solvers, and brings their solutions back."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from odece.decisions.margin import Cautious
from odece.decisions.outcomes import Solved
from odece.forecasting.predictors import require_usable
from solvers.solutions import Settings, Solutions

_CPU = torch.device("cpu")


class Solvable(Protocol):
    """A `Problem`, or anything else that is solved as one is."""

    def solve(
        self, known: np.ndarray, unknown: np.ndarray, tightening: np.ndarray, settings: Settings
    ) -> Solutions: ...


class Solver:
    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()

    def solutions(self, problem: Solvable, known: Tensor, cautious: Cautious) -> Solutions:
        """The solver's own answers, with their statuses."""
        return self._exact(problem, *on_cpu(known, cautious))

    def solve(self, problem: Solvable, known: Tensor, cautious: Cautious) -> Solved:
        """The predicted solutions, without gradient, on the device of the inputs."""
        return Solved(*(part.to(known.device) for part in solved_of(self.solutions(problem, known, cautious))))

    def _exact(self, problem: Solvable, known: Tensor, unknown: Tensor, tightening: Tensor) -> Solutions:
        return problem.solve(known.numpy(), unknown.numpy(), tightening.numpy(), self.settings)


def solved_of(solutions: Solutions) -> Solved:
    return Solved(torch.from_numpy(solutions.x).nan_to_num(), torch.from_numpy(solutions.found))


def on_cpu(known: Tensor, cautious: Cautious) -> tuple[Tensor, Tensor, Tensor]:
    """Everything crosses in one transfer."""
    parts = [part.detach().double() for part in (known, *cautious)]
    if known.device != _CPU:
        flat = torch.cat([part.flatten() for part in parts]).cpu().split([part.numel() for part in parts])
        parts = [piece.view(part.shape) for piece, part in zip(flat, parts, strict=True)]
    given, unknown, tightening = (part.contiguous() for part in parts)
    require_usable(unknown)
    return given, unknown, tightening
