"""Planners' habits, from files to files: planning a day, taking in new days, and the back-test."""

import json
import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from datamodules.readers.dates import parse_time
from datamodules.readers.problems import read_costs, with_ends
from datamodules.readers.rows import Source
from datamodules.readers.stop_names import StopIndex
from datamodules.readers.stop_titles import names_coordinates
from datamodules.readers.stops import Reading, listed_stops, located_stops, read_stop_table
from datamodules.readers.table import Table
from datamodules.routes.log import MAX_DAY_STOPS, Job
from datamodules.routes.reading import read_log
from datamodules.routes.task import REFIT_EVERY, RoutingTask, read_routing_task
from dtsp.habits import Habits
from dtsp.habits.backtest import replay
from dtsp.habits.fitting import updated
from dtsp.habits.planning import familiar_plan
from solvers.effort import time_left
from solvers.fleet.plan import Plan
from solvers.fleet.planning import Terms
from solvers.fleet.vehicles import Fleet
from solvers.tsp import Instance
from surefoot.reports.habits import backtest_figures, write_habits_report
from surefoot.routing.tours import check_effort
from surefoot_base.checkpoints import read_checkpoint, rebuild, write_checkpoint
from surefoot_base.errors import InputError, require
from surefoot_base.files import locked, refuse_overwriting, refuse_overwriting_folder, write_text
from surefoot_base.spreadsheets import write_csv

__all__ = ["backtest_routes", "follow_habits", "load_habits", "update_habits"]

RESULT_VERSION = 1


def load_habits(path: str | Path) -> Habits:
    """The model of a checkpoint, on the CPU."""
    return rebuild(read_checkpoint(path, "habits"), Habits, path).eval()


def follow_habits(
    model: Habits,
    instance: Instance,
    date: object,
    vehicles: int = 1,
    capacity: float | None = None,
    *,
    familiarity: float = 1.0,
    seed: int = 0,
    time_limit: float | None = None,
) -> list[np.ndarray]:
    """Routes like the planners', as positions in the instance's `ids`. Stops are known by their names."""
    check_effort(seed, time_limit)
    terms = Terms([Fleet(vehicles, capacity)], seed=seed, time_limit=time_limit)
    return list(habit_plan(model, instance, _day(date, "--date", model.history.day_first), terms, familiarity).routes)


def habit_plan(model: Habits, instance: Instance, date: np.datetime64, terms: Terms, familiarity: float) -> Plan:
    """The plan for a day. Habits choose among the plans that keep to the `terms` and the windows."""
    began = time.perf_counter()
    vehicles = sum(fleet.vehicles for fleet in terms.fleets)
    require(vehicles >= 1, "vehicles", vehicles, "at least 1")
    if len(instance) > MAX_DAY_STOPS:
        raise InputError(f"{instance.name}: has {len(instance)} stops, and habits take up to {MAX_DAY_STOPS} a day.")
    # A log knows one kind of vehicle a day, so a mixed fleet counts as that many of its largest.
    largest = max(terms.fleets, key=lambda fleet: fleet.room)
    job = Job(date, instance, Fleet(vehicles, largest.capacity))
    _warn_of_doubts(model, job)
    chances = model.chances(job)
    return familiar_plan(instance, terms._replace(time_limit=time_left(terms.time_limit, began)), chances, familiarity)


def read_date(model: Habits, stops: Source, date: object) -> np.datetime64:
    """The day that `route` is given. The model's log settles the order of day and month, or else the list of stops."""
    day_first = model.history.day_first
    if day_first is None and (table := read_stop_table(stops)).has("date") and all(table.text("date")):
        day_first = table.day_first("date")
    return _day(date, "--date", day_first)


def read_day(
    model: Habits,
    stops: Source,
    reading: Reading,
    matrix: Source | None,
    depot: str | None,
    end: str | None,
    open: bool,
) -> Instance:
    """The stops that `route` is given. What the command leaves out, the costs and the depot, comes from the model."""
    known = model.history.places
    table = read_stop_table(stops)
    depot = str(known.ids[known.start]) if depot is None else depot
    places = known if matrix is None else read_costs(matrix)
    if matrix is None and known.weights is None and names_coordinates(table.header):
        places = _with_new_places(known, table, reading)
    return with_ends(listed_stops(table, places, {"--depot": depot, "--end": end}, reading), depot, end, open)


def update_habits(ckpt_path: str, task: str, output: str) -> str:
    """Take in the days of a task's log, write the model to `output`, and say what changed.

    A day that the model already has is replaced, so corrections count. Days that the log no longer has are kept.
    """
    stated = read_routing_task(task)
    refuse_overwriting(output, *stated.files, checkpoint=True)
    with locked(output):
        return _update(ckpt_path, stated, output)


def _update(ckpt_path: str, stated: RoutingTask, output: str) -> str:
    checkpoint = read_checkpoint(ckpt_path, "habits")
    model = rebuild(checkpoint, Habits, ckpt_path).eval()
    earlier = model.history
    log = read_log(stated, earlier.day_first)
    depot = earlier.places.ids[earlier.places.start]
    if StopIndex(log.places.ids).find(depot) != log.places.start:
        raise InputError(
            f"{stated.path}: the depot is {stated.depot!r}, but {ckpt_path} learned routes from {depot!r}."
        )
    new = {day.date for day in log.days} - {day.date for day in earlier.days}
    model.refit_every = stated.refit_every or model.refit_every
    latest = updated(model, log.with_days_of(earlier))
    # What only a run needs to resume, such as its optimiser, no longer fits.
    kept = ("pytorch-lightning_version", "hparams_name", "hyper_parameters", "epoch", "global_step")
    saved = {key: checkpoint[key] for key in kept if key in checkpoint} | {"state_dict": latest.state_dict()}
    latest.on_save_checkpoint(saved)
    write_checkpoint(output, saved)
    days, refit = latest.history.days, "" if latest is model else ", and refitted"
    taken = f"{len(new)} new day{'s' * (len(new) != 1)}"
    return f"Took in {taken}{refit}. The model knows {len(days)} days, up to {days[-1].date}. Wrote {output}."


def backtest_routes(task: str, start: str, output: str, refit_every: int | None = None) -> dict[str, Any]:
    """Plan each logged day from `start` on, knowing only the past. Writes three files, and returns the figures."""
    require(refit_every is None or refit_every >= 1, "refit_every", refit_every, "at least 1")
    stated, folder = read_routing_task(task), Path(output)
    refuse_overwriting_folder(folder, ["legs.csv", "result.json", "report.html"], *stated.files)
    log = read_log(stated)
    first = _day(start, "--start", log.day_first)
    if not 0 < (known := len(log.before(first).days)) < len(log.days):
        raise InputError(
            f"--start: {first} leaves no day to {'plan' if known else 'learn from'}. "
            f"{stated.log} runs from {log.days[0].date} to {log.days[-1].date}."
        )
    days = replay(log, first, refit_every or stated.refit_every or REFIT_EVERY)
    replays = list(tqdm(days, total=len(log.days) - known, unit=" days", delay=2, leave=False, disable=None))
    if over := [each.day.date for each in replays if not each.plan.fits]:
        warnings.warn(
            f"On {len(over)} of the days, first on {over[0]}, the orders do not fit in the fleet. Their plans exceed "
            "the capacity, and count as `overloaded_days`.",
            stacklevel=2,
        )
    figures, ids = backtest_figures(replays), log.places.ids
    legs = ([str(each.day.date), ids[a], ids[b]] for each in replays for a, b in each.plan.legs.tolist())
    write_csv(folder / "legs.csv", ["date", "from", "to"], legs)
    write_habits_report(folder / "report.html", task, log.places, replays, figures)
    write_text(folder / "result.json", json.dumps({"version": RESULT_VERSION} | figures, indent=1) + "\n")
    return figures


def _day(date: object, option: str, day_first: bool | None) -> np.datetime64:
    return parse_time(date, option, day_first).astype("datetime64[D]")


def _with_new_places(known: Instance, table: Table, reading: Reading) -> Instance:
    """The places of a table of coordinates, and those that only the model knows, such as its depot."""
    with warnings.catch_warnings(action="ignore"):
        listed = located_stops(table, reading)
    if listed.rule != known.rule:
        raise InputError(f"{table.path}: the model learned on {'latitudes' if known.on_globe else 'x and y'}.")
    index = StopIndex(listed.ids)
    others = known.among([place for place, name in enumerate(known.ids) if index.find(name) is None])
    assert listed.points is not None and others.points is not None
    return replace(others, ids=[*others.ids, *listed.ids], points=np.concatenate([others.points, listed.points]))


def _warn_of_doubts(model: Habits, job: Job) -> None:
    log, instance = model.history, job.instance
    if job.date <= model.fitted_until:
        warnings.warn(
            f"The model's weights learned from days up to {model.fitted_until}, so a plan for {job.date} is no fair "
            "test. `surefoot backtest` makes one.",
            stacklevel=3,
        )
    index, seen = StopIndex(log.places.ids), {place for day in log.before(job.date).days for place in day.legs.flat}
    if new := [name for name in instance.ids if index.find(name) not in seen]:
        names = ", ".join(map(repr, new[:5])) + (f" and {len(new) - 5} more" if new[5:] else "")
        warnings.warn(f"No earlier day of the log visits {names}. Such stops are placed by distance.", stacklevel=3)
    if job.fleet.vehicles == 1 and all(day.fleet.vehicles > 1 for day in log.days):
        warnings.warn("This plan has one vehicle, and each logged day had several. Give --vehicles.", stacklevel=3)
