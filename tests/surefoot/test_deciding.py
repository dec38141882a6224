import csv
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch

import odece
from surefoot.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures" / "v1"
QUICK = ["--config", "configs/table.yaml", "--trainer.max_epochs=1", "--model.regression_steps=150"]


@pytest.fixture(scope="module")
def blend(fit, examples):
    return fit(*QUICK, "--data.task", examples / "blend/task.yaml")


@pytest.fixture
def decide(blend, tmp_path):
    def rows(text, model=blend / "model.ckpt"):
        (tmp_path / "in.csv").write_text(text, encoding="utf-8", newline="")
        main(["decide", "--ckpt_path", str(model), "--input", f"{tmp_path}/in.csv", "--output", f"{tmp_path}/out.csv"])
        return list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))

    return rows


@pytest.fixture(scope="module")
def week(examples):
    return (examples / "blend/next_week.csv").read_text()


def calibrate(model, output, *options):
    return ["calibrate", "--ckpt_path", str(model), "--output", str(output), "--max_infeasibility", *map(str, options)]


def test_each_row_gets_a_decision_that_meets_the_known_rows(decide, week):
    header, *rows = decide(week)
    assert header == ["status", "objective", "ore_a", "ore_b", "ore_c", "scrap"] and len(rows) == 5
    for given, (status, objective, *x) in zip(csv.DictReader(week.splitlines()), rows, strict=True):
        prices = [float(given[f"price_{ore}"]) for ore in "abc"] + [45]
        assert status == "optimal" and sum(map(int, x[:3])) <= int(given["room"])
        assert float(objective) == pytest.approx(np.dot(prices, list(map(float, x))))


def test_a_spreadsheets_table_gives_the_same_decisions(decide, week):
    rows = [
        " ; ".join(reversed(line.replace(".", "#").split(","))).replace("#", ",") for line in week.upper().splitlines()
    ]
    assert decide("\ufeffNext week;;\r\n\r\n" + "\r\n;;\r\n".join(rows)) == decide(week)


def test_a_row_without_a_solution_says_so(decide, week, tmp_path):
    with pytest.raises(SystemExit, match="3"):
        decide(week.replace(",204,26", ",204,-1"))
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows[1] == ["infeasible", "", "", "", "", ""] and rows[2:] == decide(week)[2:]


def test_a_new_category_gets_a_warning_and_a_decision(decide, week):
    with pytest.warns(UserWarning, match="line 2: the category 'Sun' of 'weekday'"):
        assert decide(week.replace("Mon", "Sun"))[1][0] == "optimal"


def test_bad_input_leaves_the_output_alone(blend, refusal, week, tmp_path):
    table, output = tmp_path / "in.csv", tmp_path / "out.csv"
    output.write_text("precious")
    command = ["decide", "--ckpt_path", blend / "model.ckpt", "--input", table, "--output"]
    table.write_text(week.replace("room", "rooms"))
    assert "no column 'room'" in refusal(*command, output)
    table.write_text(week.replace(",327,", ",1e30,"))
    assert "1e+30" in refusal(*command, output)
    assert "would be overwritten" in refusal(*command, table)
    assert "a model of tours" in refusal(*command, output, "--ckpt_path", FIXTURES / "tsp.ckpt")
    assert output.read_text() == "precious"


def test_a_stricter_target_costs_more(blend, decide, week, tmp_path, capsys):
    costs = []
    for target in (0.2, 0.03):
        main(calibrate(blend / "model.ckpt", tmp_path / "safe.ckpt", target))
        certificate = odece.load(tmp_path / "safe.ckpt").certificate
        assert certificate.instances == 300 and 0 < certificate.failures < 300 * target
        costs.append(sum(float(row[1]) for row in decide(week, tmp_path / "safe.ckpt")[1:]))
    assert costs[0] < costs[1] and (tmp_path / "safe.ckpt.png").exists()
    assert "future instances resemble those tested" in capsys.readouterr().out


def test_calibration_takes_only_unseen_history(blend, examples, refusal, tmp_path):
    model, output, history = blend / "model.ckpt", tmp_path / "safe.ckpt", examples / "blend/history.csv"
    assert "1400 of its 2000 rows were used" in refusal(*calibrate(model, output, 0.1, "--input", history))
    assert "would take 2995 instances" in refusal(*calibrate(model, output, 0.001))
    assert "such as 0.05, not 5" in refusal(*calibrate(model, output, 5))
    assert not output.exists()
    lines = history.read_text().splitlines()
    (tmp_path / "new.csv").write_text("\n".join([lines[0], *lines[-250:]]))
    main(calibrate(model, output, 0.1, "--input", tmp_path / "new.csv"))
    assert odece.load(output).certificate.instances == 250


@pytest.mark.parametrize("method", ["mse", "sfl", "comboptnet", "two_stage"])
@pytest.mark.parametrize("file", ["model.ckpt", "checkpoints/last.ckpt"])
def test_any_methods_checkpoint_can_be_calibrated(fit, small_knapsack, tmp_path, method, file):
    run = fit(*small_knapsack, "--config", f"configs/odece/{method}.yaml")
    certificate = odece.calibrate(run / file, tmp_path / "safe.ckpt", 0.2).certificate
    assert odece.load(tmp_path / "safe.ckpt").rule.margin.size == certificate.margin
    assert certificate.instances == 200 and 10 < certificate.failures < 40


def rescaled(examples, folder, factors, replacements):
    shutil.copytree(examples / "blend", folder)
    rows = list(csv.DictReader((folder / "history.csv").read_text().splitlines()))
    rows = [row | {name: f"{float(row[name]) * 1000:.10g}" for name in factors} for row in rows]
    (folder / "history.csv").write_text("\n".join([",".join(rows[0]), *(",".join(row.values()) for row in rows)]))
    model = (folder / "blend.lp").read_text()
    for old, new in replacements.items():
        model = model.replace(old, new)
    (folder / "blend.lp").write_text(model)
    return folder / "task.yaml"


@pytest.mark.parametrize(
    ("columns", "replacements"),
    [
        (["order", "iron_a", "iron_b", "iron_c"], {"0.9 scrap": "900 scrap"}),
        (["rain"], {}),
        (["price_a", "price_b", "price_c"], {"45 scrap": "45000 scrap"}),
    ],
    ids=["row", "feature", "objective"],
)
def test_units_do_not_matter(blend, fit, figures, examples, tmp_path, columns, replacements):
    scaled = figures(fit(*QUICK, "--data.task", rescaled(examples, tmp_path / "task", columns, replacements)))
    for name in ("infeasibility", "regret", "matched_regret"):
        assert scaled[name] == pytest.approx(figures(blend)[name], rel=1e-3)


def test_a_checkpoint_decides_alone_but_calibrates_only_on_its_own_data(fit, examples, decide, week, refusal, tmp_path):
    task = rescaled(examples, tmp_path / "task", [], {"scrap": "@scrap"})
    model = fit(*QUICK, "--trainer.max_epochs=0", "--data.task", task) / "model.ckpt"
    history = task.with_name("history.csv")
    history.write_text(history.read_text() + "\n" + "\n".join(history.read_text().splitlines()[1:200]))
    assert "data has changed" in refusal(*calibrate(model, tmp_path / "safe.ckpt", 0.1))
    shutil.rmtree(task.parent)
    assert "--input" in refusal(*calibrate(model, tmp_path / "safe.ckpt", 0.1))
    assert decide(week, model)[0][-1] == "'@scrap"


def test_a_full_disk_is_no_traceback(blend, refusal, tmp_path):
    with patch("os.fsync", side_effect=OSError(28, "No space left on device")):
        assert "No space left" in refusal(*calibrate(blend / "model.ckpt", tmp_path / "safe.ckpt", 0.1))
    assert not list(tmp_path.iterdir())


def flip_a_weight(path):
    """Leaves the archive's layout whole."""
    weights = max(torch.load(path)["state_dict"].values(), key=torch.numel).numpy().tobytes()
    path.write_bytes(path.read_bytes().replace(weights, bytes([weights[0] ^ 1]) + weights[1:]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:3000]), "truncated"),
        (flip_a_weight, "damaged"),
        (lambda path: torch.save({"state_dict": {}}, path), "not a Surefoot checkpoint"),
        (lambda path: torch.save(torch.load(path) | {"surefoot": {"version": 99}}, path), "format version 99"),
    ],
)
def test_unusable_checkpoints_are_named(refusal, tmp_path, spoil, message):
    spoil(path := Path(shutil.copy(FIXTURES / "blend.ckpt", tmp_path)))
    assert message in refusal(*calibrate(path, tmp_path / "safe.ckpt", 0.1))


@pytest.fixture
def stock(fit, tmp_path):
    """Fits the least stock that covers a demand."""

    def model(demand, row="x", bounds="", feature=None):
        feature = np.zeros(len(demand)) if feature is None else feature
        (tmp_path / "m.lp").write_text(
            f"Minimize\n x + 1000 y\nSubject To\n need: {row} >= 0\n{bounds}\nBinary\n y\nEnd"
        )
        np.savetxt(tmp_path / "h.csv", np.c_[feature, -feature, demand], "%g", ",", header="a,b,d", comments="")
        (tmp_path / "t.yaml").write_text(
            "model: m.lp\ntable: h.csv\nfeatures: [a]\nunknown: {d: {row: need}}\nrecourse: []"
        )
        return fit(*QUICK, "--trainer.max_epochs=0", "--data.task", tmp_path / "t.yaml") / "model.ckpt"

    return model


@pytest.mark.filterwarnings("ignore:.*no optimum")
def test_days_on_which_nothing_is_feasible_count_against_the_certificate(stock, refusal, tmp_path):
    rng = np.random.default_rng(0)
    model = stock(np.where(rng.random(1000) < 0.15, 400, rng.normal(100, 5, 1000)), bounds="Bounds\n x <= 200")
    assert "More instances will not help" in refusal(*calibrate(model, tmp_path / "safe.ckpt", 0.05))


def test_a_big_m_coefficient_does_not_hide_shortfalls(stock, tmp_path):
    model = stock(np.random.default_rng(0).normal(100, 5, 200), row="x + 1e8 y")
    odece.calibrate(model, tmp_path / "safe.ckpt", 0.2)
    assert 104 < odece.load(tmp_path / "safe.ckpt").decide_arrays([[0]]).x[0, 0] < 115


def test_changed_features_and_repeated_discrete_history_are_noticed(stock, refusal, decide, tmp_path):
    rng = np.random.default_rng(0)
    model, output = stock(rng.poisson(9, 600), feature=rng.integers(2, size=600)), tmp_path / "safe.ckpt"
    assert "were used to train" in refusal(*calibrate(model, output, 0.1, "--input", tmp_path / "h.csv"))
    np.savetxt(
        tmp_path / "new.csv",
        np.c_[rng.integers(2, size=600), rng.poisson(9, 600)],
        "%g",
        ",",
        header="a,d",
        comments="",
    )
    main(calibrate(model, output, 0.1, "--input", tmp_path / "new.csv"))
    (tmp_path / "t.yaml").write_text((tmp_path / "t.yaml").read_text().replace("[a]", "[b]"))
    assert "data has changed" in refusal(*calibrate(model, output, 0.1))
    with pytest.warns(UserWarning, match="line 3: 'a' is missing"):
        assert len(decide("a,b\n1,0\n,\n0,0", model)) == 4
