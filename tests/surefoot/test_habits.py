"""On the example of deliveries, whose planner has preferences that the table of minutes does not show."""

import csv
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from datamodules.readers.problems import read_problems
from datamodules.routes.log import Day, Log
from datamodules.routes.reading import read_log
from datamodules.routes.task import read_routing_task
from dtsp.habits import Habits, backtest
from dtsp.habits.fitting import fitted
from dtsp.habits.weighing import weighed_chances
from solvers.fleet.vehicles import Fleet
from solvers.tsp import Instance
from surefoot.cli import main
from surefoot.habits import backtest_routes, follow_habits, load_habits, update_habits
from surefoot_base.errors import InputError


@pytest.fixture(scope="module")
def deliveries(examples):
    return examples / "deliveries"


@pytest.fixture(scope="module")
def run(fit, deliveries):
    options = ["--model.steps=100", "--trainer.max_epochs=4", "--data.held_out=3"]
    return fit("--config=configs/habits.yaml", f"--data.task={deliveries / 'task.yaml'}", *options)


@pytest.fixture
def brief(monkeypatch):
    """Back-tests that train for a few steps."""
    monkeypatch.setattr(backtest, "fitted", lambda log, every: fitted(log, every, steps=5))


@pytest.fixture
def copy(deliveries, tmp_path):
    return shutil.copytree(deliveries, tmp_path / "copy")


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def planned(run, stops, folder, *options):
    words = ["route", f"--input={stops}", f"--ckpt_path={run / 'model.ckpt'}", f"--output={folder / 'plan.json'}"]
    main([*words, "--date=2025-05-05", "--vehicles=3", *options])
    return json.loads((folder / "plan.json").read_text())[0]


def test_hidden_preferences_are_recovered_and_familiarity_trades_them_for_length(run, deliveries, tmp_path):
    north = {name: float(y) > 0 for name, _, y in rows(deliveries / "stops.csv")}
    crates = {stop: int(demand) for stop, demand in rows(deliveries / "today.csv")}

    def offences(plan):
        """How often the river is crossed between customers, and how often the school or the clinic is not first."""
        legs = [leg for route in plan["routes"] for leg in pairwise(route[1:])]
        return sum(north[a] != north[b] for a, b in legs), sum(b in ("School", "Clinic") for _, b in legs)

    familiar, short = (
        planned(run, deliveries / "today.csv", tmp_path, "--capacity=24", f"--familiarity={share}") for share in (1, 0)
    )
    assert {"School", "Clinic"} <= set(crates) and offences(familiar)[1] == 0 < offences(short)[1]
    assert offences(familiar)[0] < offences(short)[0] and short["length"] < familiar["length"]
    assert len(familiar["routes"]) == 3
    assert sorted(stop for route in familiar["routes"] for stop in route[1:]) == sorted(crates)
    assert all(route[0] == "Bakery" and sum(map(crates.get, route[1:])) <= 24 for route in familiar["routes"])


def test_a_new_stop_is_placed_by_distance(run, deliveries):
    (known,) = read_problems(deliveries / "minutes.csv")
    hotel = known.ids.index("Hotel")
    day = replace(known.among([*range(len(known)), hotel]), ids=[*known.ids, "Annex"])
    with pytest.warns(UserWarning, match="No earlier day of the log visits 'Annex'"):
        routes = follow_habits(load_habits(run / "model.ckpt"), day, "2025-05-05", 3)
    assert {hotel, len(known)} in [set(leg) for route in routes for leg in pairwise(route)]


def test_a_run_reports_the_legs_missed(run):
    assert 0 <= json.loads((run / "result.json").read_text())["legs_missed"] < 0.6
    assert len(EventAccumulator(str(run)).Reload().Scalars("val/legs_missed")) == 2


def test_the_command_line_and_the_back_test_fit_one_model(fit, deliveries):
    options = ["--model.steps=25", "--trainer.max_epochs=1", "--data.held_out=0"]
    folder = fit("--config=configs/habits.yaml", f"--data.task={deliveries / 'last_week.yaml'}", *options)
    saved = load_habits(folder / "model.ckpt")
    own = fitted(read_log(read_routing_task(deliveries / "last_week.yaml")), 7, steps=25)
    assert all(torch.equal(weights, own.state_dict()[name]) for name, weights in saved.state_dict().items())


def test_a_plan_does_not_change_with_that_days_log_or_a_later_one(brief, copy, tmp_path, monkeypatch):
    # The chances would show a leak that is too small to change a plan.
    chances, compute = [], Habits.chances
    monkeypatch.setattr(Habits, "chances", lambda *given: chances.append(compute(*given)) or chances[-1])
    monkeypatch.setattr(backtest, "FAMILIARITIES", (0.0, 1.0))
    monkeypatch.setattr("surefoot.habits.backtest_figures", lambda _: {})
    monkeypatch.setattr("surefoot.habits.write_habits_report", lambda *_: None)

    def plans(changed_from):
        log = rows(copy / "log.csv")
        log = [row for row in log if row[0] < changed_from] + [row for row in log[::-1] if row[0] >= changed_from]
        (copy / "changed.csv").write_text("date,route,stop\n" + "\n".join(map(",".join, log)))
        # Without orders and a fleet, even the day's stops come from its log.
        (copy / "changed.yaml").write_text("log: changed.csv\nmatrix: minutes.csv\ndepot: Bakery\n")
        backtest_routes(str(copy / "changed.yaml"), "2025-04-23", str(tmp_path), refit_every=1)
        return [[leg for leg in rows(tmp_path / "legs.csv") if leg[0] == f"2025-04-{day}"] for day in (23, 24, 25)]

    plain, changed = plans("2026"), plans("2025-04-24")
    assert all(plain) and plain[:2] == changed[:2]
    assert list(map(np.array_equal, chances[:3], chances[3:])) == [True, True, False]


def test_the_back_tests_figures_follow_from_its_legs(brief, copy, tmp_path, capsys):
    (copy / "fleet.csv").write_text((copy / "fleet.csv").read_text().replace("04-25,3,24", "04-25,3,9"))
    with pytest.warns(UserWarning, match="do not fit"):
        main(["backtest", f"--task={copy / 'task.yaml'}", "--start=24 April 2025", f"--output={tmp_path / 'out'}"])
    figures, printed = json.loads((tmp_path / "out" / "result.json").read_text()), capsys.readouterr().out
    log, legs = read_log(read_routing_task(copy / "task.yaml")), rows(tmp_path / "out" / "legs.csv")
    ids, missed = log.places.ids, []
    for day in log.days[-2:]:
        missed.append(np.mean([[str(day.date), ids[a], ids[b]] not in legs for a, b in day.legs]))
    length = sum(log.places.weights[ids.index(a), ids.index(b)] for _, a, b in legs) / 2
    assert (figures["legs_missed"], figures["mean_length"]) == pytest.approx((np.mean(missed), length))
    assert (figures["days"], figures["overloaded_days"]) == (2, 1)
    for title, row in {"Habits": figures, "Weekday counts": figures["baselines"]["weekday_counts"]}.items():
        assert f"{title} {row['legs_missed']:.1%} {row['mean_length']:.1f}" in " ".join(printed.split())
    assert (tmp_path / "out" / "report.html").read_text(encoding="utf-8").count("<img") == 3


def test_update_takes_in_new_days_once_and_refits_when_due(run, copy, tmp_path, monkeypatch):
    monkeypatch.setattr("dtsp.habits.fitting.fitted", lambda log, every, *_, **__: fitted(log, every, Habits, steps=2))
    first, task, model = str(run / "model.ckpt"), str(copy / "last_week.yaml"), str(tmp_path / "new.ckpt")
    assert "Took in 0 new days. The model knows 40 days" in update_habits(first, str(copy / "task.yaml"), model)
    assert "5 new days, and refitted. The model knows 45 days, up to 2025-05-02" in update_habits(model, task, model)
    assert "Took in 0 new days. The model knows 45 days" in update_habits(model, task, model)
    assert str(load_habits(model).fitted_until) == "2025-05-02"


def test_two_updates_at_once_both_count(run, copy, tmp_path):
    model, days = str(shutil.copy(run / "model.ckpt", tmp_path)), rows(copy / "last_week.csv")
    for day in ("28", "29"):
        chosen = [",".join(row) for row in days if row[0].endswith(day)]
        (copy / f"{day}.csv").write_text("\n".join(["date,route,stop", *chosen]))
        (copy / f"{day}.yaml").write_text(f"log: {day}.csv\nmatrix: minutes.csv\ndepot: Bakery\nrefit_every: 99\n")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda day: update_habits(model, str(copy / f"{day}.yaml"), model), ("28", "29")))
    assert len(load_habits(model).history.days) == 42


@pytest.mark.parametrize("changed", [False, True])
def test_the_one_that_did_better_lately_gets_the_say(changed):
    """Planners go round one way, and after a change the other way. The network errs unless they change."""
    forth = np.array([[0, 1], [1, 2], [2, 3], [3, 0]])
    dates = np.datetime64("2025-01-01") + np.arange(29)
    legs = [forth[:, ::-1] if changed and number > 22 else forth for number in range(29)]
    days = [Day(date, np.arange(4), np.zeros(4), Fleet(1), driven) for date, driven in zip(dates, legs, strict=True)]
    log = Log(Instance("places", list("YABC"), weights=1 - np.eye(4)), days)
    network = 0.9 * np.roll(np.eye(4), -1, 1) + (0.89 * np.roll(np.eye(4), 1, 1))

    def believer(job):
        return network if not changed or job.date > dates[22] else network.T

    chances = weighed_chances(believer, log, log.job(days[-1]))
    assert chances == pytest.approx(network if changed else np.roll(np.eye(4), 1, 1), abs=1e-6)


def test_refusals(run, deliveries, tmp_path, refusal):
    words = ["route", f"--input={deliveries / 'today.csv'}", f"--ckpt_path={run / 'model.ckpt'}"]
    words += [f"--output={tmp_path / 'a.csv'}", "--vehicles=3", "--capacity=24"]
    assert "Give it as --date" in refusal(*words)
    assert "--date: 'soon'" in refusal(*words, "--date=soon")
    assert "familiarity must be between" in refusal(*words, "--date=2025-05-05", "--familiarity=2")
    words = ["backtest", f"--task={deliveries / 'task.yaml'}", "--start=2025-04-24", f"--output={tmp_path}"]
    assert "takes no --risk" in refusal(*words, "--risk=0.1")
    for start, message in (("2025-03-03", "no day to learn from"), ("2026-01-01", "no day to plan")):
        with pytest.raises(InputError, match=message):
            backtest_routes(str(deliveries / "task.yaml"), start, str(tmp_path))
