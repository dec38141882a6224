import shutil
from pathlib import Path

import numpy as np
import pytest

import odece
from datamodules.alloy import BrassAlloy
from datamodules.alloy.archive import Archive
from solvers import InputError
from solvers.problems.published import alloy
from solvers.solutions import Settings

pytestmark = pytest.mark.filterwarnings("ignore:Stand-in")
LAYOUTS = {"odece": {"train": 8, "val": 3, "test": 4}, "hu": {"train": 8, "test": 54}}


def write(folder, layout="odece", counts=None):
    rng, written = np.random.default_rng(0), {}
    for split, count in (counts or LAYOUTS[layout]).items():
        rows, ending = 20 * count, "_n" if (layout, split) == ("odece", "test") else ""
        arrays = {
            "features": rng.random((rows, 5)),
            "weights": rng.integers(15, 36, rows),
            "prices": 10 + rng.random(rows),
        }
        for kind, values in arrays.items():
            (place := folder / "brass" / f"{split}_{kind}").mkdir(parents=True)
            np.savetxt(place / f"{split}_{kind}(0){ending}.txt", values)
        written[split] = arrays
    return written


def zipped(folder):
    return Path(shutil.make_archive(folder / "brass", "zip", folder, "brass"))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("source", [zipped, lambda folder: folder, lambda folder: folder / "brass"])
def test_either_layout_as_a_zip_or_a_folder(tmp_path, layout, source):
    last = write(tmp_path, layout)["test"]
    data = BrassAlloy(archive=source(tmp_path))
    assert data.schema.feature_shape == (20, 5) and data.schema.notice is None
    assert len(data.split("validation").known) == (3 if layout == "odece" else 50)
    test, count = data.split("test"), LAYOUTS[layout]["test"]
    assert len(test.known) == 4
    np.testing.assert_allclose(test.features[-1], last["features"][-20:], rtol=1e-6)
    np.testing.assert_allclose(test.unknown[-1], last["weights"][-20:])
    np.testing.assert_allclose(test.known[-1], last["prices"][10 * count - 10 : 10 * count])


@pytest.mark.parametrize(("layout", "source"), [("odece", zipped), ("hu", lambda folder: folder)])
def test_a_batch_gets_its_own_penalties_at_the_level_asked_for(tmp_path, layout, source):
    write(tmp_path, layout)
    for split, count in LAYOUTS[layout].items():
        for level in (0.25, 1):
            (place := tmp_path / "brass" / f"{split}_penalty{level}").mkdir()
            np.savetxt(place / f"{split}_penalty(0).txt", level + np.arange(20 * count) / 1e5)
    data, last = BrassAlloy(archive=source(tmp_path)), LAYOUTS[layout]["test"] - 1
    prices = data.split("test").take([-1, -3]).known
    for level in (0.25, 1.0):
        expected = level + (10 * np.array([[last], [last - 2]]) + np.arange(10)) / 1e5
        np.testing.assert_allclose(data.penalties(prices, level), expected, rtol=1e-12)
    with pytest.warns(UserWarning, match=r"no penalty files for 0.5 \(its levels: 0.25, 1\)"):
        assert data.penalties(prices, 0.5) == 0.5
    assert BrassAlloy().penalties(prices, 0.25) == 0.25


@pytest.mark.parametrize(("values", "message"), [([1] * 7, "has 7 numbers"), ([-1] * 80, "penalty -1 is negative")])
def test_bad_penalties_are_named(tmp_path, values, message):
    write(tmp_path)
    (place := tmp_path / "brass/train_penalty1").mkdir()
    np.savetxt(place / "train_penalty(0).txt", values)
    with pytest.raises(InputError, match=message):
        Archive(tmp_path).penalties("train", 1)
    with pytest.raises(InputError, match="holds no file val_penalty1/val_penalty"):
        Archive(tmp_path).penalties("validation", 1)


@pytest.fixture(scope="module")
def archive_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    write(folder, counts={"train": 100, "val": 10, "test": 20})
    options = ["--data.integer=false", "--model.standardise=true", "--model.predictor_args.hidden=4"]
    return ["--config=configs/alloy.yaml", f"--data.archive={folder}", "--trainer.max_epochs=1", *options]


def test_a_model_trained_on_all_of_an_archive_calibrates_on_its_test_split(fit, figures, archive_run, tmp_path):
    run = fit(*archive_run)
    assert figures(run)["steps"] == 4
    with pytest.warns(UserWarning, match="the test split calibrates"):
        assert odece.calibrate(run / "model.ckpt", tmp_path / "safe.ckpt", 0.2).certificate.instances == 20


def test_a_run_certifies_on_instances_that_it_neither_trains_nor_tests_on(fit, figures, archive_run, tmp_path):
    run = fit(*archive_run, "--model.risk=0.2", "--model.confidence=0.9")
    assert (figures(run)["steps"], figures(run)["instances"], figures(run)["certified"]) == (3, 20, True)
    assert odece.calibrate(run / "model.ckpt", tmp_path / "safe.ckpt", 0.3).certificate.instances == 30
    data = BrassAlloy(archive=archive_run[1].partition("=")[2], held_out=0.3)
    prices = [data.instances(split).known for split in ("train", "calibration", "validation", "test")]
    assert len(np.unique(np.concatenate(prices), axis=0)) == sum(map(len, prices)) == 130
    # A run from before that setting trained on all instances, and does so again.
    (tmp_path / "old.yaml").write_text((run / "config.yaml").read_text().replace("    held_out: null\n", ""))
    with pytest.warns(UserWarning, match="Raise --data.held_out"):
        again = figures(fit("--config", tmp_path / "old.yaml"))
    assert (again["steps"], again["certified"]) == (4, False)


def test_the_text_is_parsed_once(tmp_path, monkeypatch):
    write(tmp_path)
    first = BrassAlloy(archive=tmp_path).instances("train")
    monkeypatch.delattr(np, "loadtxt")
    assert np.array_equal(BrassAlloy(archive=tmp_path).instances("train").features, first.features)


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data[:-6000] + bytes(50) + data[-5950:]]
)
def test_a_damaged_archive_is_named(tmp_path, damage):
    write(tmp_path)
    archive = zipped(tmp_path)
    archive.write_bytes(damage(archive.read_bytes()))
    with pytest.raises(InputError, match=r"brass\.zip.*truncated or damaged"):
        BrassAlloy(archive=archive).describe()


@pytest.mark.parametrize(
    ("kind", "edit", "message"),
    [
        (
            "features",
            lambda lines: lines[:-20],
            r"train_features\(0\).txt: has 140 rows, but train_weights\(0\).txt has 160",
        ),
        ("features", lambda lines: [*lines[:-1], "1 2"], r"train_features\(0\).txt: is not a whole table"),
        ("prices", lambda lines: lines[:-1], r"train_prices\(0\).txt: has 159 numbers"),
        ("weights", lambda lines: lines[:-1], r"train_weights\(0\).txt: has 159 numbers"),
        ("weights", lambda lines: ["nan", *lines[1:]], r"train_weights\(0\).txt, row 1: nan"),
        ("weights", lambda lines: [], r"train_weights\(0\).txt: the file is empty"),
    ],
)
def test_files_that_disagree_are_named(tmp_path, kind, edit, message):
    write(tmp_path)
    file = tmp_path / "brass" / f"train_{kind}" / f"train_{kind}(0).txt"
    file.write_text("\n".join(edit(file.read_text().splitlines())))
    with pytest.raises(InputError, match=message):
        BrassAlloy(archive=tmp_path).describe()


def test_the_stand_in_has_the_published_shapes_and_says_what_it_is(fit, figures, capsys):
    features, prices, contents = BrassAlloy().instances("validation")
    assert features.shape == (50, 20, 4096) and set(contents.ravel()) == set(range(15, 36))
    assert 10 <= prices.min() < 11 and 44 < prices.max() <= 45
    run = fit("--config", "configs/alloy.yaml", "--data.features=8", "--data.train=32", "--trainer.max_epochs=1")
    assert "Stand-in" in figures(run)["notice"] and "Stand-in" in capsys.readouterr().out


def test_whole_units_cost_a_little_more():
    whole, any_amount = (BrassAlloy(integer=integer, features=1).split("test") for integer in (True, False))
    assert (whole.solution % 1 == 0).all() and (any_amount.solution % 1 > 0).any()
    assert (whole.objective >= any_amount.objective - 1e-9).all() and (
        whole.objective < 1.1 * any_amount.objective
    ).all()


def test_the_published_mean_optimum(public_data):
    parts = [Archive(public_data / "brass").parameters(split) for split in ("validation", "test")]
    solutions = alloy(False).solve(*map(np.concatenate, zip(*parts, strict=True)), np.zeros(2), Settings())
    assert len(solutions.x) == 150 and not solutions.by_scip.any()
    assert solutions.objective.mean() == pytest.approx(318.5217, abs=5e-5)
