"""`surefoot route`."""

import time
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, cast

from surefoot_base.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from solvers.tsp import Instance


def route(
    input: str,
    output: str,
    method: str | None = None,
    ckpt_path: str | None = None,
    candidates: int | None = None,
    polish: bool | None = None,
    plot: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    matrix: str | None = None,
    depot: str | None = None,
    end: str | None = None,
    open: bool = False,
    vehicles: int | None = None,
    capacity: float | None = None,
    date: str | None = None,
    familiarity: float | None = None,
    device: str = "cpu",
) -> None:
    """Plan routes for one vehicle or several: the shortest, or those that your planners would choose.

    Args:
        input: The stops: a table of coordinates or of costs, a list of points, a TSPLIB file or the line format.
        output: Where the routes go: .json, .csv (a row for each visit), .tour (TSPLIB) or .txt (the line format).
        method: auto, the shortest tour that we can find; exact, with a proof; model; ils (iterated local search); nn
            (nearest neighbour); ni or fi (nearest or farthest insertion); or sa (simulated annealing). By default
            auto, but model if --ckpt_path, --candidates or --polish is given.
        ckpt_path: A model of tours, by default the shipped one; or with --date, a model of habits.
        candidates: Keep the best of this many tours. By default one, and up to 64 for a model.
        polish: Improve each candidate by 2-opt and Or-opt. By default, only a model's.
        plot: Also draw the routes, of up to nine instances, in this .png, .svg or .pdf file.
        seed: Seeds the search.
        threads: How many instances are solved at once. By default, one for each core.
        time_limit: How many seconds to search, for each instance. Without it the effort depends only on the size,
            and a seed repeats the result.
        matrix: A square table of costs, from row to column, for the stops that --input lists.
        depot: The stop to start from. By default, the first.
        end: The stop to finish at. By default, routes return to the depot.
        open: Finish anywhere.
        vehicles: Plan at most this many routes.
        capacity: What a vehicle carries, in the units of the input's `demand` column.
        date: The day to plan, by the habits in --ckpt_path.
        familiarity: From 0, the shortest plan, to 1, the plan most like the planners', which is the default.
        device: Where a model of tours runs, such as cpu or cuda.
    """
    from datamodules.readers.problems import read_problems
    from surefoot.cli.route_output import Plan, check_outputs, plot_plans, quality, summary, write_plans
    from surefoot.routing import Method, find_routes, search_tours

    fleet = vehicles is not None
    if capacity is not None and not fleet:
        raise InputError("--capacity goes with --vehicles. Say how many vehicles there are.")
    if familiarity is not None and date is None:
        raise InputError("--familiarity goes with --date, and a model of habits as --ckpt_path.")
    idle = {
        "--method": method not in (None, "auto"),
        "--candidates": candidates is not None,
        "--polish": polish is not None,
        "--device": device != "cpu",
    }
    if date is not None:
        _refuse(idle, "--date")
        if ckpt_path is None:
            raise InputError("--date goes with a model of habits. Give it as --ckpt_path.")
        from surefoot.habits import follow_habits, load_habits, read_date, read_day

        model = load_habits(ckpt_path)
        when = read_date(model, input, date)
        instances, method = [read_day(model, input, when, matrix, depot, end, open)], f"habits for {when}"
    else:
        if ckpt_path is not None and method in (None, "model"):
            _require_model_of_tours(ckpt_path)
        if fleet:
            _refuse(idle | {"--ckpt_path without --date": ckpt_path is not None}, "--vehicles")
        instances = read_problems(input, matrix, depot, end, open)
        method = method or ("auto" if ckpt_path is candidates is polish is None else "model")
    check_outputs([input, matrix, ckpt_path], instances, fleet, Path(output), Path(plot) if plot else None)
    _warn_of_idle_demands(input, instances, capacity)
    began = time.perf_counter()
    if date is not None:
        share, (day,) = 1.0 if familiarity is None else familiarity, instances
        count = 1 if vehicles is None else vehicles
        routes = follow_habits(model, day, when, count, capacity, familiarity=share, seed=seed, time_limit=time_limit)
        plans = [Plan(day, routes, fleet)]
    elif vehicles is not None:
        plans = [
            Plan(each, find_routes(each, vehicles, capacity, seed=seed, time_limit=time_limit), fleet)
            for each in instances
        ]
    else:
        chosen = cast(Method, method)
        found = search_tours(instances, chosen, ckpt_path, candidates, polish, seed, threads, time_limit, device)
        plans = [Plan(each, [tour.tour], optimal=tour.optimal) for each, tour in zip(instances, found, strict=True)]
    seconds = time.perf_counter() - began
    write_plans(Path(output), plans)
    if plot:
        plot_plans(Path(plot), plans)
    remark = quality(plans, seconds if method == "auto" else 0)
    written = f"{output} and {plot}" if plot else output
    print(f"{summary(plans)}{remark}, by {method} in {seconds:.2f} s. Wrote {written}.")


def _refuse(given: dict[str, bool], other: str) -> None:
    for option in filter(given.__getitem__, given):
        raise InputError(f"{option} is for the tour of one vehicle, and does not go with {other}.")


def _require_model_of_tours(path: str) -> None:
    """This comes before the stops are read, since a list of them means nothing without its model of habits."""
    from surefoot_base.checkpoints import read_checkpoint

    if read_checkpoint(path)["surefoot"]["family"] == "habits":
        raise InputError(f"{path}: holds planners' habits, which depend on the day. Give it as --date.")


def _warn_of_idle_demands(path: str, instances: "Sequence[Instance]", capacity: float | None) -> None:
    first = instances[0]
    if first.demands is None:
        return
    if capacity is None:
        warnings.warn(f"{path}: the `demand` column limits nothing without --vehicles and --capacity.", stacklevel=2)
        return
    for stop, role in ((first.start, "depot"), (first.end, "end")):
        if stop is not None and first.demands[stop] > 0:
            warnings.warn(
                f"{path}: {first.ids[stop]!r} is the {role}, so its demand of {first.demands[stop]:g} is not carried. "
                f"If it is a customer, give another --{role}.",
                stacklevel=2,
            )
