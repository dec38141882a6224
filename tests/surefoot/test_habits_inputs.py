"""A small log with the day before the month, and the later inputs that lean on it."""

import pandas as pd
import pytest

from datamodules.routes.reading import read_log
from datamodules.routes.task import read_routing_task
from dtsp.habits import backtest
from dtsp.habits.fitting import fitted
from dtsp.habits.storage import packed, unpacked
from surefoot.cli import main
from surefoot.habits import backtest_routes, load_habits, update_habits
from surefoot.routing import route

STOPS = "Customer,lat,lon\nYard,48.10,11.50\nInn,48.15,11.62\nMill,48.19,11.55\n"


def task(folder, *dates):
    (folder / "stops.csv").write_text(STOPS)
    (folder / "log.csv").write_text("date,route,stop\n" + "".join(f"{day},1,Inn\n{day},1,Mill\n" for day in dates))
    (folder / "task.yaml").write_text("log: log.csv\nstops: stops.csv\ndepot: Yard\n")
    return str(folder / "task.yaml")


@pytest.fixture(scope="module")
def model(fit, tmp_path_factory):
    stated = task(tmp_path_factory.mktemp("log"), "27.03.2025", "28.03.2025")
    options = ["--model.steps=2", "--trainer.max_epochs=1", "--data.held_out=0"]
    return str(fit("--config=configs/habits.yaml", f"--data.task={stated}", *options) / "model.ckpt")


def test_updates_keep_the_logs_order_of_day_and_month(model, tmp_path):
    new = str(tmp_path / "new.ckpt")
    assert "up to 2025-04-01" in update_habits(model, task(tmp_path, "01.04.2025"), new)
    assert "up to 2025-04-02" in update_habits(new, task(tmp_path, "2025-04-02"), new)
    assert "up to 2025-04-03" in update_habits(new, task(tmp_path, "03.04.2025"), new)


def test_a_log_that_proves_the_other_order_is_read_so(tmp_path):
    log = read_log(read_routing_task(task(tmp_path, "04/01/2025", "04/13/2025")), day_first=True)
    assert (str(log.days[0].date), log.day_first) == ("2025-04-01", False)


def test_a_model_that_stored_no_order_opens(model):
    stored = packed(load_habits(model).history)
    assert stored.pop("day_first") is True and unpacked(stored).day_first is None


def test_route_reads_dates_as_the_log_did_and_refuses_a_new_stop_at_sea(model, tmp_path, capsys, refusal):
    (tmp_path / "day.csv").write_text("date,stop,lat,lon\n01.04.2025,Inn,48.15,11.62\n01.04.2025,New,0,0\n")
    words = ["route", f"--input={tmp_path / 'day.csv'}", f"--ckpt_path={model}", f"--output={tmp_path / 'plan.csv'}"]
    assert "line 3: the stop 'New' is at latitude" in refusal(*words, "--date=01.04.2025")
    (tmp_path / "day.csv").write_text("date,stop\n01.04.2025,Inn\n")
    main([*words, "--date=01.04.2025"])
    assert "by habits for 2025-04-01" in capsys.readouterr().out


def test_windows_go_before_habits(model):
    day = pd.DataFrame({"stop": ["Yard", "Inn", "Mill"], "earliest": ["08:00", "10:00", None]})
    day["latest"] = ["12:00", "11:00", "08:30"]
    plan = route(day, ckpt_path=model, date="2025-04-01", speed=40)
    assert plan.routes == [["Yard", "Mill", "Inn"]] and plan.visits.arrival[1] == "08:16"


def test_a_back_test_of_one_day_is_quiet(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(backtest, "fitted", lambda log, every: fitted(log, every, steps=2))
    figures = backtest_routes(task(tmp_path, "28.03.2025", "01.04.2025"), "01.04.2025", str(tmp_path / "out"))
    assert [day["date"] for day in figures["by_day"]] == ["2025-04-01"] and "Locator" not in caplog.text


@pytest.mark.parametrize("name", ["log.csv", "log.txt", "log.xlsx"])
def test_a_log_in_place_of_its_task_is_explained(model, tmp_path, refusal, name):
    log, output = tmp_path / name, f"--output={tmp_path / 'out'}"
    log.write_bytes(b"PK\0" if name == "log.xlsx" else b"date,route,stop\n2025-04-01,1,Inn\n")
    assert "a routing task file" in refusal("update", f"--ckpt_path={model}", f"--input={log}", output)
    assert "a routing task file" in refusal("backtest", f"--task={log}", "--start=2025-04-01", output)
