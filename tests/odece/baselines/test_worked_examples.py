"""Values from the methods' reference implementations, and for the barrier from an independent calculation."""

import numpy as np
import pytest
import torch
from scipy.optimize import linprog

from odece.training.baselines.comboptnet import decompose, mismatch, softmin
from odece.training.baselines.distances import HalfSpaces
from odece.training.baselines.negatives import binary_neighbours, integer_neighbours, projections, randomly_rounded
from odece.training.baselines.sfl import Balancer, rivals, terms
from odece.training.baselines.two_stage import barrier
from odece.training.post_hoc import corrected_cost, correction_box
from solvers import solve_linear

INF = float("inf")


def one(values, grad=False):
    """A batch of one instance."""
    return torch.tensor([values], dtype=torch.float64, requires_grad=grad)


def assert_near(actual, expected):
    np.testing.assert_allclose(actual.detach().numpy().squeeze(), expected, atol=1e-5, rtol=0)


C, G, OPTIMUM = [-3, -2, -1.5], [[1, 2, 2], [2, 1, 2]], [1, 0, 1]
LET_IN = [0.032922, -0.002058, 0.032922]


@pytest.mark.parametrize(
    ("h", "solution", "value", "by_G", "by_h", "by_c"),
    [
        (
            [4, 4.5],
            [1, 1, 0],
            0.101084,
            [[-0.023974, -0.026371, -0.004795], [-0.020614, -0.018037, -0.005153]],
            [0.021577, 0.015460],
            [0, -1 / 9, 1 / 9],
        ),
        ([2.5, 3.5], [1, 0, 0], 0.037037, [[0.034979, -0.004115, 0.032922], LET_IN], [-0.037037] * 2, [0] * 3),
        ([-1, 3.5], [0, 0, 0], 0.166667, [[0.020576, -0.032922, 0.004115], LET_IN], [-0.037037] * 2, [0] * 3),
    ],
)
def test_comboptnet(h, solution, value, by_G, by_h, by_c):
    y = torch.from_numpy(np.nan_to_num(solve_linear([C], [G], [h], [0] * 3, [1] * 3, [True] * 3).x))
    assert_near(y, solution)
    c, rows = one(C, True), HalfSpaces(one(G, True), one(h, True))
    total = mismatch(c, rows, y, (y - one(OPTIMUM)).sign() / 3, (torch.zeros(3), torch.ones(3)), 0.5) / 3
    assert_near(total, value)
    for gradient, expected in zip(torch.autograd.grad(total, [*rows, c]), (by_G, by_h, by_c), strict=True):
        assert_near(gradient, expected)


def test_comboptnet_decomposition():
    weights, directions = decompose(one([-0.5, 0.2, 0, -0.1]))
    assert_near(weights, [0.3, 0.1, 0.1])
    assert_near(directions, [[-1, 0, 0, 0], [-1, 1, 0, 0], [-1, 1, 0, -1]])


def test_comboptnet_clips_at_the_box():
    rows, y = HalfSpaces(one([[1, 1, 1, 1]]), one([0.5])), one([1, 0, 0, 1])
    bounds = torch.zeros(4), torch.ones(4)
    with_blocked, without = (
        mismatch(one([0] * 4), rows, y, one([0.5, -0.2, third, 0.1]), bounds, 0.5) for third in (0.7, 0)
    )
    assert with_blocked == without == pytest.approx(0.3 * 0.25 + 0.1 * 0.75 + 0.1 * 0.25)


def test_the_soft_minimum_of_far_rows_has_a_gradient():
    z = torch.tensor([400.0, 600.0], requires_grad=True)
    assert_near(torch.autograd.grad(softmin(z, 0.5), z)[0], [1, 0])
    assert softmin(z, 0) == 400


def test_sfl():
    rows = HalfSpaces(one(G, True), one([4, 3.5], True))
    samples = one([[0, 0, 1], [1, 1, 1], [1, 0, 0], [1, 1, 0], [1, 0, 1]])
    mask = rivals(one(C), one(OPTIMUM), samples)
    assert mask.tolist() == [[False, True, False, True, False]]
    values = terms(one(C), rows, one(OPTIMUM), samples, mask, 0.5)
    assert_near(values, [0.088333, 0.123119, 0.044176])
    loss = Balancer(3)(values)
    assert_near(loss, 0.085209)
    by_G, by_h = torch.autograd.grad(loss, rows)
    assert_near(by_G, [[-0.026700, -0.030009, -0.003022], [0.010117, -0.035840, 0.048387]])
    assert_near(by_h, [0.023191, -0.023191])
    assert_near(projections(one(OPTIMUM), rows), [[1.111111, 0.222222, 1.222222], [0.888889, -0.055556, 0.888889]])


def test_sfl_balancer():
    balancer = Balancer(3)
    losses = [balancer(one(values)[0]) for values in ([1, 2, 0.5], [0.5, 2, 0.4], [0.25, 1, 0.4])]
    assert_near(torch.stack(losses), [1.166667, 0.483131, 0.533078])


def test_sfl_samples():
    torch.manual_seed(0)
    optima = torch.randint(2, (32, 50)).double()
    samples = binary_neighbours(optima)
    flipped = (samples != optima[:, None]).sum(2)
    assert samples.shape[1] + 3 == 104 and set(samples.unique().tolist()) == {0, 1}
    assert (flipped[:, :50] == 1).all() and flipped[:, 50:60].max() == 3 and flipped[:, 60:70].max() == 4
    steps = (integer_neighbours(700 * optima) - 700 * optima[:, None]).abs().sum(2)
    assert steps.unique(dim=0).tolist() == [[1] * 100 + [2] * 50 + [3] * 50 + [4] * 50]


def test_random_rounding_is_unbiased_and_never_gives_the_optimum():
    torch.manual_seed(0)
    points, integer = one([[1.1, -0.3, 0.5]] * 4000), torch.tensor([True, True, False])
    rounded = randomly_rounded(points, one([9, 9, 9]), integer)
    np.testing.assert_allclose(rounded.mean((0, 1)), [1.1, -0.3, 0.5], atol=0.03)
    assert (randomly_rounded(points, one([1, 0, 0.5]), integer) != one([1, 0, 0.5])).any(2).all()


KNAPSACK = {"c": [-3, -2], "sign": 1, "guess": [1, 1], "truth": [2, 1.5], "side": 1.5, "upper": 1, "penalty": 1}
ALLOY = {"c": [2, 3], "sign": -1, "guess": [0.6, 0.5], "truth": [0.4, 0.5], "side": 1, "upper": INF, "penalty": 0.5}


@pytest.mark.parametrize(
    ("case", "mu", "x1", "x2", "cost", "gradient"),
    [
        (KNAPSACK, 0.1, [0.912234, 0.537011], [0.614509, 0.157772], -0.507419, [-2.013725, -1.090585]),
        (KNAPSACK, 1e-6, [1, 0.5], [0.75, 0], -0.5, [-2, -1]),
        (ALLOY, 0.1, [1.657992, 0.072275], [2.311962, 0.178530], 5.972863, [2.705023, 0.135017]),
        (ALLOY, 1e-6, [1.666667, 0], [2.5, 0], 5.833333, [2.777778, 0]),
    ],
)
def test_two_stage(case, mu, x1, x2, cost, gradient):
    c, guess, sign, penalty = one(case["c"]), one([case["guess"]], True), case["sign"], case["penalty"]
    h, bounds = one([sign * case["side"]]), (one([0, 0]), one([case["upper"]] * 2))
    first, _ = barrier(c, sign * guess, h, *bounds, mu)
    second, _ = barrier((1 + penalty) * c, sign * one([case["truth"]]), h, *correction_box(c, first, *bounds), mu)
    total = corrected_cost(c, first, second, penalty)
    for actual, expected in [(first, x1), (second, x2), (total, cost), (*torch.autograd.grad(total, guess), gradient)]:
        assert_near(actual, expected)


def test_the_barrier_of_one_variable():
    assert_near(barrier(one([1]), one([[1]]), one([1e9]), one([0]), one([1]), 0.1)[0], 0.090098)


def random_program(seed, m, n):
    """Its interior holds a point far from the origin, so that the search for a start is needed."""
    generator = torch.Generator().manual_seed(seed)
    c, G, inside = (torch.randn(2, *shape, generator=generator, dtype=torch.float64) for shape in [(n,), (m, n), (n,)])
    inside = 3 * inside
    return c, G, (G * inside[:, None]).sum(2) + 0.5, inside - 4, inside + 3


@pytest.mark.parametrize(("m", "n"), [(2, 5), (6, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_the_barriers_gradients_match_finite_differences(seed, m, n):
    program = [part.requires_grad_() for part in random_program(seed, m, n)]
    assert barrier(*program, 0.1)[1].all()
    assert torch.autograd.gradcheck(lambda *parts: barrier(*parts, 0.1)[0], program, eps=1e-4, atol=1e-3)


@pytest.mark.parametrize(("m", "n", "free"), [(3, 50, False), (12, 4, False), (30, 4, True)])
@pytest.mark.parametrize("seed", range(3))
def test_the_barriers_cost_is_within_its_bound_of_the_optimum(seed, m, n, free):
    c, G, h, lower, upper = random_program(seed, m, n)
    lower, upper = (lower - INF, upper + INF) if free else (lower, upper)
    x, solved = barrier(c, G, h, lower, upper, 1e-3)
    optimum = linprog(*(part[0].numpy() for part in (c, G, h)), bounds=torch.stack([lower, upper], 2)[0].numpy()).fun
    assert solved.all() and 0 < c[0] @ x[0] - optimum <= (m + 2 * n) * 1e-3


def test_a_program_without_an_interior_gets_no_gradient():
    h = torch.tensor([[-1.0], [1.0]], dtype=torch.float64, requires_grad=True)
    x, solved = barrier(-torch.ones_like(h), torch.ones(2, 1, 1).double(), h, one([0]), one([2]), 0.1)
    (gradient,) = torch.autograd.grad(x.sum(), h)
    assert solved.tolist() == [False, True] and gradient[0] == 0 < gradient[1]
