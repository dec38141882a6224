import numpy as np
import pytest
import torch

from datamodules.instances import Batch
from odece import Infeasibility, NoSolution, Outcome, Regret
from odece.decisions.outcomes import Solved
from odece.training.post_hoc import post_hoc_objective
from solvers.problems.published import alloy, knapsack
from solvers.solutions import Settings


def doubles(*arrays):
    return [torch.tensor(array, dtype=torch.float64) for array in arrays]


OUTCOME = Outcome(
    torch.tensor([True, True, True, False, True]),
    torch.tensor([True, True, False, False, True]),
    *doubles([-9, 30, -50, 0, 4], [-10, 20, -40, 7, 0]),
)


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_by_hand_at_any_batch_size(size):
    for metric, expected in [(Infeasibility(), 2 / 5), (NoSolution(), 1 / 5), (Regret(), (0.1 + 0.5) / 2)]:
        for start in range(0, 5, size):
            metric.update(Outcome(*(part[start : start + size] for part in OUTCOME)))
        assert metric.compute().item() == pytest.approx(expected, rel=1e-14)


def test_regret_without_a_feasible_decision_is_undefined():
    assert Regret()(OUTCOME._replace(feasible=torch.zeros(5, dtype=torch.bool))).isnan()


def corrected(problem, known, truth, x, penalty):
    known, truth, x = doubles([known], [truth], [x])
    batch = Batch(None, known, truth, None, None)
    return post_hoc_objective(problem, Solved(x, torch.tensor([True])), batch, penalty, Settings()).item()


def test_a_correction_drops_items_and_never_adds_them():
    problem, known = knapsack(3, 1, "weights"), [5, 3, 9, 4]
    assert corrected(problem, known, [3, 2, 1], [1, 1, 0], 1.0) == -5 + 3
    assert corrected(problem, known, [3, 2, 1], [0, 1, 0], 1.0) == -3


def test_a_correction_buys_more_ore():
    prices, first = [2] + [50] * 9, [10] + [0] * 9
    needed = np.ceil(627.54 / 20)
    assert corrected(alloy(True), prices, [20] * 20, first, 0.5) == 2 * needed + 0.5 * 2 * (needed - 10)
