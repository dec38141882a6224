import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from odece.training.losses import Hinge, infeasibility_penalty, optimality_preserving
from solvers.problems.published import knapsack
from solvers.solutions import Settings

G = torch.tensor([[-1.0, 0.5], [3.0, -4.0], [0.0, 0.0]])
VIOLATED = torch.tensor([[True, True], [False, True], [False, False]])
RELU = Hinge("relu", 2.0, 1.0)


def test_ipl_by_hand():
    # relu(2 - g) on the violated rows is 3 and 1.5 for the first instance, and 6 for the second.
    assert infeasibility_penalty(G, VIOLATED, RELU, "text") == (3 + 1.5 + 6) / 3
    assert infeasibility_penalty(G, VIOLATED, RELU, "experiments") == (4.5 / 2 + 6) / 2


def test_opl_by_hand():
    # relu(2 + g) is 1, 2.5; 5, 0; 2, 2.
    assert optimality_preserving(G, RELU, "text") == pytest.approx(12.5 / 3)
    assert optimality_preserving(G, RELU, "experiments") == pytest.approx(12.5 / 6)


@pytest.mark.parametrize("sharpness", [1, 5])
def test_softplus_by_hand(sharpness):
    hinge, g, violated = Hinge("softplus", 2.0, sharpness), torch.tensor([[-1.5]]), torch.tensor([[True]])
    assert optimality_preserving(g, hinge, "text") == pytest.approx(math.log1p(math.exp(0.5 * sharpness)) / sharpness)
    expected = math.log1p(math.exp(3.5 * sharpness)) / sharpness
    assert infeasibility_penalty(g, violated, hinge, "text") == pytest.approx(expected)


@pytest.mark.parametrize("reduction", ["text", "experiments"])
def test_no_violation_gives_no_loss_and_no_gradient(reduction):
    g = G.clone().requires_grad_()
    loss = infeasibility_penalty(g, torch.zeros_like(VIOLATED), RELU, reduction)
    assert loss == 0 and not torch.autograd.grad(loss, g)[0].any()


PROBLEM = knapsack(5, 2, "weights")


def instance(seed, count=40):
    """Known parameters, the truth, and predictions from nearly right to far off."""
    rng = np.random.default_rng(seed)
    known = np.tile([*rng.uniform(1, 2, 5), 4, 4], (count, 1))
    truth = np.tile(rng.uniform(1, 2, 10), (count, 1))
    return map(
        torch.from_numpy, (known, truth, truth * rng.uniform(0.3, 2, (count, 1)) * rng.uniform(0.9, 1.1, truth.shape))
    )


def solved(known, unknown):
    return torch.from_numpy(PROBLEM.solve(known.numpy(), unknown.numpy(), np.zeros(2), Settings()).x)


def each(loss, *arrays, margin):
    hinge = Hinge("relu", margin, 1)
    return torch.stack([loss(*(part[None] for part in one), hinge, "text") for one in zip(*arrays, strict=True)])


@given(st.integers(0, 2**32))
def test_ipl_is_zero_just_where_the_decision_is_feasible(seed):
    """The first lemma. It needs a positive margin, since a predicted row may hold with equality."""
    known, truth, predicted = instance(seed)
    x = solved(known, predicted)
    violated = PROBLEM.violated(x, known, truth)
    ipl = each(infeasibility_penalty, PROBLEM.g(x, known, predicted), violated, margin=0.01)
    assert ((ipl == 0) == ~violated.any(1)).all()
    assert 0 < violated.any(1).sum() < len(x)


def test_without_a_margin_ipl_can_miss_a_violation():
    assert infeasibility_penalty(torch.zeros(1, 1), torch.tensor([[True]]), Hinge("relu", 0, 1), "text") == 0


@given(st.integers(0, 2**32))
def test_zero_opl_keeps_the_optimum_and_both_losses_at_zero_give_it(seed):
    """The second lemma: the decision is no worse than the optimum, and so is optimal if it is also feasible."""
    known, truth, predicted = instance(seed)
    optimum, x = solved(known, truth), solved(known, predicted)
    kept = each(optimality_preserving, PROBLEM.g(optimum, known, predicted), margin=0.0) == 0
    feasible, regret = ~PROBLEM.violated(x, known, truth).any(1), PROBLEM.f(x, known) - PROBLEM.f(optimum, known)
    assert kept.any() and (regret[kept] <= 1e-9).all()
    assert (regret[kept & feasible].abs() <= 1e-9).all()


def test_zero_opl_alone_does_not_give_feasibility():
    known, truth, _ = instance(0, 1)
    assert optimality_preserving(PROBLEM.g(solved(known, truth), known, 0 * truth), RELU, "text") == 0
    assert PROBLEM.violated(solved(known, 0 * truth), known, truth).any()
