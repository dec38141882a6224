"""`surefoot route`."""


def route_stops(
    input: str,
    output: str,
    matrix: str | None = None,
    depot: str | None = None,
    end: str | None = None,
    open: bool = False,
    vehicles: int | None = None,
    capacity: float | None = None,
    fleet: str | None = None,
    speed: float | None = None,
    unit: str = "minutes",
    drop: bool = False,
    delays: str | None = None,
    risk: float | None = None,
    plot: str | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    date: str | None = None,
    ckpt_path: str | None = None,
    familiarity: float | None = None,
    method: str | None = None,
    candidates: int | None = None,
    polish: bool | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> None:
    """Plan routes that are short and on time, or those that your planners would choose.

    Args:
        input: The stops: a table, which may have demand, pickup, earliest, latest and service; a table of costs; a
            list of points; a TSPLIB or VRPLIB file; or the line format.
        output: Where the routes go: .json, .csv (a row for each visit), .tour (TSPLIB) or .txt (the line format).
        matrix: The costs or driving times for the stops that --input lists: a square, or a row for each pair.
        depot: The stop to start from. By default, the first.
        end: The stop to finish at. By default, routes return to the depot.
        open: Finish anywhere.
        vehicles: Plan at most this many routes.
        capacity: What a vehicle carries, in the units of the input's `demand` and `pickup` columns.
        fleet: A table with a row for each kind of vehicle: name, vehicles, capacity, and perhaps earliest, latest,
            max_duration and fixed_cost.
        speed: Turns coordinates into driving times, in km/h. x and y then count as kilometres.
        unit: The unit of driving times, beside times of day such as 08:30: minutes, seconds or hours.
        drop: If not all stops can be served, leave out as few as possible, and list them.
        delays: A table of past legs, with date, planned and actual, from which traffic is simulated.
        risk: With --delays, the most that any stop's chance of being late may be. By default 0.05.
        plot: Also draw the routes and their schedule, in this .png, .svg or .pdf file.
        time_limit: How many seconds to search, for each instance. Without it the effort depends only on the size,
            and a seed repeats the result.
        seed: Seeds the search.
        date: The day to plan. It picks the rows of an input with dates, and the habits of --ckpt_path.
        ckpt_path: With --date, a model of habits. Without, a model of tours to use in place of the shipped one.
        familiarity: From 0, the shortest plan, to 1, the plan most like the planners', which is the default.
        method: For a plain tour: auto, the default; exact, with a proof; model, which a --ckpt_path implies; ils
            (iterated local search); nn (nearest neighbour); ni or fi (nearest or farthest insertion); or sa
            (simulated annealing).
        candidates: Keep the best of this many tours. By default one, and up to 64 for a model.
        polish: Improve each candidate by 2-opt and Or-opt. By default, only a model's.
        threads: How many instances are solved at once. By default, one for each core.
        device: Where a model of tours runs, such as cpu or cuda.
    """
    options = dict(locals())
    from surefoot import routing

    result = routing.route(options.pop("input"), **options)
    written = f"{output} and {plot}" if plot else output
    print(f"{result.size()}{result.quality()}, by {result.method} in {result.seconds:.2f} s. Wrote {written}.")
    for remark in result.remarks():
        print(remark)


# The parser looks a function's own name up in `surefoot`, where `route` would import numpy just to print the help.
route = route_stops
