"""Losses for unknown costs. Both compare decisions under the true rows, so only the costs get a gradient.

Below, c is the true cost vector, p the predicted one, and x*(c) an optimum for the costs c. A problem that maximises
holds minus its objective, so the losses serve either sense.
"""

import torch
from torch import Tensor

from datamodules.instances import Batch
from odece.decisions.margin import Cautious
from odece.decisions.planner import Planner
from odece.decisions.solver import solved_of
from solvers.problems import LinearProblem
from solvers.problems.derived import within_reach


def spo_plus(planner: Planner, predicted: Tensor, batch: Batch) -> Tensor:
    """(B,) SPO+ (Elmachtoub and Grigas 2022), a convex bound on regret. Its subgradient is 2 (x*(c) - x*(2p - c))."""
    doubled = 2 * predicted - batch.unknown
    return _lead_over_optimum(planner, doubled, batch.known, batch.unknown, batch.solution)


def perturbed_fenchel_young(planner: Planner, predicted: Tensor, noise: Tensor, batch: Batch) -> Tensor:
    """(B,) the loss of Berthet et al. (2020), for `noise` (B, S, U). Its gradient is x*(c) - mean x*(p + noise)."""
    count, samples = noise.shape[:2]
    each = (part.repeat_interleave(samples, 0) for part in (batch.known, batch.unknown, batch.solution))
    perturbed = (predicted[:, None] + noise).flatten(0, 1)
    return _lead_over_optimum(planner, perturbed, *each).view(count, samples).mean(1)


def _lead_over_optimum(planner: Planner, costs: Tensor, known: Tensor, truth: Tensor, optimum: Tensor) -> Tensor:
    """(B,) by how much the best decision under some `costs` beats the true optimum, under those costs."""
    problem = planner.problem
    assert isinstance(problem, LinearProblem)
    rival = _rivals(planner, known, torch.cat([truth, costs.detach()], 1), optimum)
    return problem.cost_of_step(optimum - rival, known, costs)


def _rivals(planner: Planner, known: Tensor, unknown: Tensor, optimum: Tensor) -> Tensor:
    """(B, N) the best decisions, for `unknown` as the planner's program takes it: the rows' values, then the costs."""
    program, no_margin = planner.program, known.new_zeros(len(planner.problem.rows))
    assert isinstance(program, LinearProblem)
    x, found = planner.solver.solve(program, known, Cautious(unknown, no_margin))
    if not found.all():
        # The true optimum meets these rows, so the costs have left the problem unbounded, and the loss infinite. The
        # best decision in a box around the true optima shows which costs are to blame.
        boxed, lost = within_reach(program, max(2 * float(optimum.abs().max()), 1.0)), ~found
        again = solved_of(planner.solver.solutions(boxed, known[lost], Cautious(unknown[lost], no_margin)))
        # Where a time limit still leaves no rival, the optimum stands in, and gives no gradient.
        x[lost] = torch.where(again.found[:, None].to(x.device), again.x.to(x.device), optimum[lost])
    return x
