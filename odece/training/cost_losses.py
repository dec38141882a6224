"""Losses for unknown costs. Both compare decisions under the true rows, so only the costs get a gradient.

Below, c is the true cost vector, p the predicted one, and x*(c) an optimum for the costs c.
"""

import torch
from torch import Tensor

from datamodules.instances import Batch
from odece.decisions.margin import Cautious
from odece.decisions.planner import Planner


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
    unknowns = Cautious(torch.cat([truth, costs], 1), truth.new_zeros(len(problem.rows)))
    rival = planner.solver.solve(planner.program, known, unknowns)
    # Costs that leave the problem unbounded give no rival, and no gradient.
    return (problem.cost(optimum, known, costs) - problem.cost(rival.x, known, costs)) * rival.found
