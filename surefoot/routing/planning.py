"""Reads the options of `route`, and hands the stops to the search that they call for."""

import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from tqdm import tqdm

from datamodules.readers.dates import parse_time
from datamodules.readers.fleets import read_delays, read_fleets
from datamodules.readers.problems import read_problems
from datamodules.readers.rows import Source
from datamodules.readers.stops import Reading
from solvers.effort import Progress
from solvers.fleet.planning import Terms, fleet_plan
from solvers.fleet.vehicles import Fleet
from solvers.tsp import Instance
from surefoot.routing.formats import check_outputs
from surefoot.routing.result import Routes
from surefoot.routing.tours import TourOptions, check_effort, tour_plans
from surefoot_base.errors import InputError, require
from surefoot_base.files import refuse_overwriting

HOURS = {"minutes": 60, "seconds": 3600, "hours": 1}
"""How many of each unit make an hour."""
DEFAULT_RISK = 0.05


def route(
    stops: Source,
    matrix: Source | None = None,
    *,
    depot: str | int | None = None,
    end: str | int | None = None,
    open: bool = False,
    vehicles: int | None = None,
    capacity: float | None = None,
    fleet: Source | None = None,
    speed: float | None = None,
    unit: str = "minutes",
    drop: bool = False,
    delays: Source | None = None,
    risk: float | None = None,
    date: object = None,
    ckpt_path: str | Path | None = None,
    familiarity: float | None = None,
    method: str | None = None,
    candidates: int | None = None,
    polish: bool | None = None,
    device: str = "cpu",
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    output: str | Path | None = None,
    plot: str | Path | None = None,
) -> Routes:
    """Plan routes for the stops. Each table is a DataFrame or a path, and the options are those of `surefoot route`.

    Returns:
        The routes. `visits` is a DataFrame with a row for each visit, `length` is the sum of the legs' costs, and
        `dropped` lists the stops that were left out.
    """
    check_effort(seed, time_limit)
    require(unit in HOURS, "unit", unit, "minutes, seconds or hours")
    if risk is not None and delays is None:
        raise InputError("--risk goes with --delays, a log of `date, planned, actual` for past legs.")
    by_habit = ckpt_path is not None and date is not None
    if familiarity is not None and not by_habit:
        raise InputError("--familiarity goes with --date, and a model of habits as --ckpt_path.")
    sources = [Path(path) for path in (stops, matrix, fleet, delays, ckpt_path) if isinstance(path, str | PathLike)]
    for path in filter(None, (output, plot)):
        refuse_overwriting(path, *sources, checkpoint=False)
    options = TourOptions(method, ckpt_path, candidates, polish, device, threads)
    ends = None if depot is None else str(depot), None if end is None else str(end), open

    if by_habit:
        from surefoot.habits import habit_plan, load_habits, read_date, read_day

        options._replace(ckpt_path=None).refuse_beside("--date")
        model = load_habits(str(ckpt_path))
        day = read_date(model, stops, date)
        instances = [read_day(model, stops, Reading(HOURS[unit], day, model.history.day_first), matrix, *ends)]
    else:
        options.check_model()
        chosen = None if date is None else parse_time(date, "--date").astype("datetime64[D]")
        instances = read_problems(stops, matrix, *ends, Reading(HOURS[unit], chosen))
    stated, clock = _stated_fleets(instances[0], vehicles, capacity, fleet, HOURS[unit])
    terms = Terms(
        stated or [Fleet(1)],
        drop,
        None if delays is None else read_delays(delays),
        DEFAULT_RISK if risk is None else risk,
        seed,
        time_limit,
    )
    instances = [_in_time(instance, speed, HOURS[unit], clock) for instance in instances]
    has_limits = bool(stated) or terms.concern(instances[0])
    check_outputs(instances, bool(stated) or (drop and has_limits), has_limits, output, plot)
    _warn_of_idle_loads(instances[0], terms.fleets)

    began = time.perf_counter()
    with _progress_bar() as progress:
        terms = terms._replace(progress=progress)
        if by_habit:
            plans = [habit_plan(model, instances[0], day, terms, 1.0 if familiarity is None else familiarity)]
        elif has_limits:
            options.refuse_beside("--vehicles, --fleet, windows or service times")
            plans = [fleet_plan(instance, terms) for instance in instances]
        else:
            plans = tour_plans(instances, options, seed, time_limit, progress)
    by = f"habits for {day}" if by_habit else options.chosen
    result = Routes(plans, bool(stated), by, time.perf_counter() - began, unit if speed else "", sources, time_limit)
    if output:
        result.save(output)
    if plot:
        result.plot(plot)
    return result


def find_tours(
    instances: Sequence[Instance],
    method: str | None = None,
    *,
    ckpt_path: str | Path | None = None,
    candidates: int | None = None,
    polish: bool | None = None,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    device: str = "cpu",
) -> list[np.ndarray]:
    """A tour (N,) for each instance, as positions in its `ids`, from its start. The options are those of `route`."""
    check_effort(seed, time_limit)
    options = TourOptions(method, ckpt_path, candidates, polish, device, threads)
    if any(instance.times is not None for instance in instances):
        options.refuse_beside("windows or service times")
        return [find_routes(instance, 1, seed=seed, time_limit=time_limit)[0] for instance in instances]
    with _progress_bar() as progress:
        return [plan.routes[0] for plan in tour_plans(instances, options, seed, time_limit, progress)]


def find_routes(
    instance: Instance, vehicles: int, capacity: float | None = None, *, seed: int = 0, time_limit: float | None = None
) -> list[np.ndarray]:
    """At most `vehicles` routes that serve the instance's stops, each as positions in its `ids`, from its start."""
    check_effort(seed, time_limit)
    return list(fleet_plan(instance, Terms([Fleet(vehicles, capacity)], seed=seed, time_limit=time_limit)).routes)


def _stated_fleets(
    instance: Instance, vehicles: int | None, capacity: float | None, table: Source | None, hour: float
) -> tuple[list[Fleet], bool]:
    """The vehicles of the options, or else of the file, and whether their shifts are times of day."""
    if table is not None:
        if vehicles is not None or capacity is not None:
            raise InputError("--fleet states the vehicles, so it goes with neither --vehicles nor --capacity.")
        return read_fleets(table, hour)
    require(vehicles is None or vehicles == int(vehicles), "vehicles", vehicles, "a whole number")
    if vehicles is None and instance.fleet is None:
        if capacity is not None:
            raise InputError("--capacity goes with --vehicles. Say how many vehicles there are.")
        return [], False
    own = instance.fleet or Fleet(1)
    count = own.vehicles if vehicles is None else int(vehicles)
    return [own._replace(vehicles=count, capacity=own.capacity if capacity is None else capacity)], False


def _in_time(instance: Instance, speed: float | None, hour: float, clock: bool) -> Instance:
    """The instance with driving times for its costs if there is a speed, and with the fleet's times of day."""
    if clock:
        instance = replace(instance, hour=hour)
    if speed is not None:
        require(0 < speed < np.inf, "speed", speed, "a positive number of km/h")
        if instance.weights is not None:
            raise InputError(
                f"{instance.name}: --speed goes with coordinates. A table of costs is taken for the times."
            )
        instance = replace(instance, pace=hour / speed)
    return instance


def _warn_of_idle_loads(instance: Instance, fleets: Sequence[Fleet]) -> None:
    if instance.amounts.any() and all(fleet.capacity is None for fleet in fleets):
        column = "demand" if instance.amounts[0].any() else "pickup"
        warnings.warn(f"{instance.name}: the `{column}` column limits nothing without a capacity.", stacklevel=3)


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    """A bar that shows on a terminal, once a search has taken two seconds."""
    layout = "Searching {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=1.0, bar_format=layout, delay=2, leave=False, disable=None) as bar:
        yield lambda share: bar.update(share - bar.n)
