import contextlib
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datamodules.table import TableDataModule
from datamodules.table.task import read_task
from solvers import InputError


@pytest.fixture
def edited(examples, tmp_path):
    """The blend example, with one replacement in one of its files."""
    shutil.copytree(examples / "blend", tmp_path, dirs_exist_ok=True)

    def data(name="task.yaml", old="", new="", **options):
        text = (tmp_path / name).read_text()
        assert old in text
        (tmp_path / name).write_text(text.replace(old, new, 1))
        return TableDataModule(tmp_path / "task.yaml", **options)

    return data


def orders(data, split):
    return data.instances(split).unknown[:, 0]


def test_chronological_splits_follow_the_rows(edited, tmp_path):
    parts = [orders(edited(), split) for split in ("train", "validation", "calibration", "test")]
    assert list(map(len, parts)) == [1200, 200, 300, 300]
    assert np.array_equal(
        np.concatenate(parts), np.loadtxt(tmp_path / "history.csv", usecols=-1, delimiter=",", skiprows=1)
    )


def test_random_splits_follow_the_seed(edited):
    first = edited(old="split: chronological", new="")
    assert np.array_equal(orders(first, "test"), orders(edited(), "test"))
    assert not np.array_equal(orders(first, "test"), orders(edited(seed=1), "test"))


def test_scaling_comes_from_the_training_rows_alone(edited, tmp_path):
    before = edited().instances("train").features
    last = (tmp_path / "history.csv").read_text().splitlines()[-1]
    after = edited("history.csv", last, ",".join(["Mon", "1e9", *last.split(",")[2:]]))
    assert np.array_equal(after.instances("train").features, before)
    # Five weekdays, two numbers, and three more that each have a flag for being missing.
    assert before.shape[1] == 13 and before[:, 5].mean() == pytest.approx(0, abs=1e-6) and before[:, 8].any()


def test_numbers_can_be_categories(edited):
    assert edited(old="split:", new="categories: [room]\nsplit:").schema.feature_shape == (13 + 9,)


@pytest.mark.parametrize("cell", ["", "-999"])
def test_a_row_with_no_value_for_a_parameter_is_left_out(edited, cell):
    whole = orders(edited(old="split:", new="missing: [-999]\nsplit:"), "train")
    rest = orders(edited("history.csv", ",25,11.54,", f",25,{cell},"), "train")
    assert np.array_equal(rest, whole[1:])


def test_history_without_a_solution_is_counted(edited):
    data = edited("history.csv", ",25,11.54,", ",-1,11.54,")
    with pytest.warns(UserWarning, match="1 of the 1200 instances in the train split have no optimum"):
        assert len(data.split("train").known) == 1199
    assert data.unsolvable == {"train": 1}


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "task.yaml",
            "{row: iron}",
            "{row: irn}",
            "task.yaml: 'order': the model has no row 'irn'. Did you mean 'iron'",
        ),
        ("task.yaml", "variable: ore_b}", "variable: oreb}", "no variable 'oreb'. Did you mean 'ore_b'"),
        ("task.yaml", "rain", "rian", "history.csv: there is no column 'rian'. Did you mean 'rain'"),
        ("task.yaml", "rain", "Order", "'order' is unknown at decision time, so it cannot also be a feature"),
        ("task.yaml", "room:", "order:", "cannot also be known"),
        ("task.yaml", "iron_b:", "iron_a:", "line 7: 'iron_a' is given twice"),
        ("task.yaml", "features", "feature", "no key 'feature'. Did you mean 'features'"),
        ("task.yaml", "{row: iron}", "{rwo: iron}", "no key 'rwo'"),
        ("task.yaml", "{row: iron}", "iron", "'order' needs a place"),
        ("task.yaml", "{row: iron}", "{row: iron", "task.yaml, line 6: this is not valid YAML"),
        ("task.yaml", "chronological", "weekly", "random or chronological, not 'weekly'"),
        ("task.yaml", "blend.lp", "mix.lp", "mix.lp: cannot be read"),
        ("task.yaml", "table: history.csv", "", "`table` is missing"),
        ("task.yaml", "history.csv", "next_week.csv", "no column 'order'"),
        ("blend.lp", ">= 200", "= 200", "unknown in the equality 'iron'"),
        ("history.csv", "Tue,1.9,", "Tue,heavy,", "line 3, column 'rain': 'heavy' is not a finite number"),
        ("history.csv", ",216.9", ",", "line 3, column 'order'"),
    ],
)
def test_faults_are_named(edited, name, old, new, message):
    with pytest.raises(InputError, match=message):
        edited(name, old, new).describe()


@given(
    st.integers(0, 400), st.integers(0, 12), st.sampled_from(["", ":", "[", "{}", "\n", "- ", "&a ", "*a", "no", "? "])
)
def test_any_edit_gives_a_task_or_a_clear_error(examples, tmp_path_factory, place, length, word):
    text = (examples / "blend/task.yaml").read_text()
    path = tmp_path_factory.mktemp("task") / "task.yaml"
    shutil.copy(examples / "blend/blend.lp", path.parent)
    path.write_text(text[:place] + word + text[place + length :])
    with contextlib.suppress(InputError):
        task = read_task(path)
        assert task.problem_with(task.known, task.unknown).variables


def test_the_kitchens_known_optima(public_data):
    data = TableDataModule(public_data / "kitchen/task.yaml")
    optima = np.concatenate([data.split(split).objective for split in ("train", "validation", "calibration", "test")])
    assert optima[:3].tolist() == [507, 497, 282] and (optima == 0).sum() == 5
    assert optima.mean() == pytest.approx(382.4797, abs=5e-5)
