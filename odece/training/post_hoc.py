"""Post-hoc regret (Hu et al. 2023): the cost of a decision that is put right once the truth is known.

A correction may only give up what earns and add what costs, as in dropping items or buying more ore. It pays `penalty`
times the change in the objective on top of that change.
"""

import numpy as np
import torch
from torch import Tensor

from datamodules.instances import Batch
from odece.decisions.outcomes import Solved
from solvers.linear import Domain, solve_dense
from solvers.problems import LinearProblem
from solvers.solutions import Settings


def correction_box(c: Tensor, first: Tensor, lower: Tensor, upper: Tensor) -> tuple[Tensor, Tensor]:
    """(B, N) bounds on the corrected decision, differentiable in the `first`."""
    return torch.where(c > 0, first, lower), torch.where(c < 0, first, upper)


def corrected_cost(c: Tensor, first: Tensor, second: Tensor, penalty: Tensor | float) -> Tensor:
    """(B,) the corrected decision's objective, plus the penalty."""
    return (c * (second + penalty * (second - first))).sum(1)


def post_hoc_objective(
    problem: LinearProblem, solved: Solved, batch: Batch, penalty: Tensor | float, settings: Settings
) -> Tensor:
    """(B,) after an exact correction; NaN where none exists. With no solution, the first decision is to do nothing."""
    known, unknown = batch.known.cpu(), batch.unknown.cpu()
    lower, upper = (torch.from_numpy(bound) for bound in problem.domain[:2])
    first = solved.x.cpu().clamp(lower, upper)
    second, (c, A, b) = first.clone(), problem.matrices(known, unknown)
    low, high = correction_box(c, first, lower, upper)
    broken = problem.violated(first, known, unknown).any(1) | ~problem.meets_known_rows(first, known)
    penalty = penalty.cpu() if isinstance(penalty, Tensor) else penalty
    # One penalty for all only scales the objective, and leaves the best correction as it is.
    paid = (1 + penalty) * c if isinstance(penalty, Tensor) else c
    for k in broken.nonzero()[:, 0].tolist():
        c_k, A_k, b_k = (np.ascontiguousarray(part[k, None].numpy()) for part in (paid, A, b))
        domain = Domain(low[k].numpy(), high[k].numpy(), problem.domain.integer)
        second[k] = torch.from_numpy(solve_dense(c_k, A_k, b_k, domain, settings).x[0])
    offset = problem.f(torch.zeros_like(first), known)
    return (corrected_cost(c, first, second, penalty) + offset).to(solved.x.device)
