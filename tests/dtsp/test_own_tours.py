"""`lightning test` on a user's own file."""

import numpy as np
import pytest
import torch
from lightning import Trainer

from datamodules.tsp import TSPDataModule
from dtsp import DecisionTransformer
from dtsp.offsets import best_offset
from solvers.tsp import distance_matrix, optimal_tour, tour_lengths
from surefoot_base.errors import InputError

POINTS = np.random.default_rng(0).random((6, 8, 2), dtype=np.float32)
POINTS[:, :2] = [[0, 0], [1, 1]]
IN_ORDER = np.tile(np.arange(8), (6, 1))
TOUR = " output 1 2 3 4 5 6 7 8 1"


@pytest.fixture
def files(tmp_path):
    for name, ending in (("tours", TOUR), ("bare", "")):
        (tmp_path / name).write_text("".join(" ".join(map(str, each.ravel())) + f"{ending}\n" for each in POINTS))
    return str(tmp_path / "tours"), str(tmp_path / "bare")


def run_test(**data):
    """The figures that are printed, and the lengths of the model's tours and of the optimal ones."""
    model = DecisionTransformer(nodes=8, width=16, heads=2)
    trainer = Trainer(logger=False, enable_progress_bar=False, accelerator="cpu")
    (printed,) = trainer.test(model, TSPDataModule(8, **data), verbose=False)
    optimal = np.stack([optimal_tour(distance_matrix(each)) for each in POINTS])
    return printed, tour_lengths(POINTS, model(torch.from_numpy(POINTS)).numpy()), tour_lengths(POINTS, optimal)


@pytest.mark.parametrize("learned_from_a_file", [False, True])
def test_the_gain_is_on_the_files_own_tours_and_the_gaps_are_to_the_true_optima(files, learned_from_a_file):
    printed, found, optima = run_test(file=files[0] if learned_from_a_file else None, test_file=files[0])
    own = tour_lengths(POINTS, IN_ORDER)
    assert printed["test/gain_percent"] == pytest.approx(100 * (1 - found / own).mean(), abs=1e-3)
    assert printed["test/gap_percent"] == pytest.approx(100 * (found / optima - 1).mean(), abs=1e-3)
    assert printed["test/heuristic_gap_percent"] == pytest.approx(100 * (own / optima - 1).mean(), abs=1e-3)


def test_a_file_with_no_tours_is_solved_and_no_heuristic_stands_in_for_the_users(files):
    printed, found, optima = run_test(file=files[0], test_file=files[1])
    assert printed["test/length"] == pytest.approx(found.mean())
    assert printed["test/gap_percent"] == pytest.approx(100 * (found / optima - 1).mean(), abs=1e-3)
    assert not {"test/gain_percent", "test/heuristic_gap_percent"} & set(printed)


def test_a_file_with_no_tours_cannot_be_said_to_have_optimal_ones(files):
    run_test(test_file=files[1])
    with pytest.raises(InputError, match="line 1: there is no tour"):
        run_test(test_file=files[1], optimal_test_tours=True)


def test_the_four_returns_are_printed(files):
    printed, *_ = run_test(test_file=files[0])
    for target in ("predicted", "offset", "zero", "mean"):
        assert {f"test/returns/{target}/length", f"test/returns/{target}/gap_percent"} <= set(printed)


@pytest.mark.parametrize(
    ("offsets", "ideal", "chosen"), [([0, 1, 2], 1.2, 1), ([0, 1, 2], 9, 8), ([0, 1, 2], -2.5, -2), ([3], 9, 3)]
)
def test_the_grid_of_offsets_widens_while_the_best_is_at_its_edge(offsets, ideal, chosen):
    assert best_offset(offsets, lambda offset: abs(offset - ideal)) == chosen


def test_an_offset_that_changes_nothing_is_not_chosen():
    assert best_offset([0, 1, 2], lambda offset: 1.0) == 0
