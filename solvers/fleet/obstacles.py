"""Why a day cannot be served, in words that name the stops at fault."""

from collections.abc import Mapping, Sequence

import numpy as np

from solvers.fleet.delays import Judge
from solvers.fleet.plan import Plan, Unservable, exceeds, shift, timetable
from solvers.fleet.vehicles import Fleet
from solvers.tsp.distances import MAX_MAGNITUDE
from solvers.tsp.instance import Instance
from surefoot_base.errors import counted

MOST_NAMED = 3
OR_DROP = "or give --drop true to plan the rest"


def refusal(instance: Instance, reasons: Mapping[int, str], opening: str, advice: str) -> Unservable:
    """The error for some stops, given by position, each with the reason why it is not served."""
    named = [f"{instance.ids[stop]!r} {reason}" for stop, reason in reasons.items()]
    more = f"; and {len(named) - MOST_NAMED} more" if len(named) > MOST_NAMED else ""
    return Unservable(f"{instance.name}: {opening}: {'; '.join(named[:MOST_NAMED])}{more}. {advice}")


def refuse_cut_off_stops(instance: Instance) -> None:
    if reasons := _cut_off_stops(instance):
        raise refusal(instance, reasons, "not all stops can be served", f"Correct that, {OR_DROP}.")


def _cut_off_stops(instance: Instance) -> dict[int, str]:
    """The stops that closed roads part from the depot."""
    if instance.no_road == np.inf:
        return {}
    there, back = _least_drives(instance, instance.distances())
    reasons = dict.fromkeys(np.flatnonzero(np.isinf(back)).tolist(), "has no road that leads back from it")
    reasons |= dict.fromkeys(np.flatnonzero(np.isinf(there)).tolist(), "has no road that leads to it")
    return {stop: reason + _no_road_remark(instance) for stop, reason in reasons.items()}


def _no_road_remark(instance: Instance) -> str:
    return f", since a cost of {instance.no_road:.15g} means none" if instance.no_road < MAX_MAGNITUDE else ""


def hopeless_stops(
    instance: Instance, fleets: Sequence[Fleet], distances: np.ndarray, judge: Judge | None
) -> dict[int, str]:
    """The stops that no vehicle could serve even if it had nothing else to do, each with the reason."""
    stops = np.array(instance.customers, int)
    largest = max(fleet.room for fleet in fleets)
    reasons = {}
    for noun, amounts in zip(("demand", "pickup"), instance.amounts, strict=True):
        for stop in stops[exceeds(amounts[stops], largest)].tolist():
            reasons[stop] = f"has a {noun} of {amounts[stop]:g}, above the capacity of {largest:g}"
    if instance.times is not None or any(fleet.timed for fleet in fleets):
        there, back = _least_drives(instance, distances)
        reasons = _out_of_time(instance, fleets, there, back) | reasons
        if judge is not None:
            reasons = _too_risky(instance, fleets, there, back, judge) | reasons
    return dict(sorted((reasons | _cut_off_stops(instance)).items()))


def _out_of_time(instance: Instance, fleets: Sequence[Fleet], there: np.ndarray, back: np.ndarray) -> dict[int, str]:
    """The stops for which each vehicle that is large enough would come too late, or finish too late."""
    earliest, latest, service = instance.hours
    leaves, finishes = np.array([shift(instance, fleet) for fleet in fleets]).T[..., None]
    if instance.end is not None:
        finishes = np.minimum(finishes - service[instance.end], latest[instance.end])
    # These have a row for each kind of vehicle, and a column for each stop.
    fits = ~exceeds(instance.amounts.max(0), np.array([[fleet.room] for fleet in fleets]))
    arrivals = leaves + there
    returns = np.maximum(arrivals, earliest) + service + back
    in_time = fits & ~exceeds(arrivals, latest)
    served = (in_time & ~exceeds(returns, finishes)).any(0)
    shown = instance.shown_time
    reasons = {}
    for stop in instance.customers:
        if served[stop] or not fits[:, stop].any() or np.isinf(there[stop] + back[stop]):
            continue
        if in_time[:, stop].any():
            kind = np.where(in_time[:, stop], returns[:, stop] - finishes[:, 0], np.inf).argmin()
            ends = shown(finishes[kind, 0])
            reasons[stop] = f"keeps a vehicle out until {shown(returns[kind, stop])}, but the shift ends at {ends}"
        else:
            first = shown(arrivals[fits[:, stop], stop].min())
            reasons[stop] = f"closes at {shown(latest[stop])}, but no vehicle can be there before {first}"
    return reasons


def _too_risky(
    instance: Instance, fleets: Sequence[Fleet], there: np.ndarray, back: np.ndarray, judge: Judge
) -> dict[int, str]:
    """The stops at which, or after which, a vehicle would be late too often even if it drove straight there."""
    finish = [] if instance.end is None else [instance.end]
    reasons = {}
    for stop in instance.customers:
        route = np.array([instance.start, stop, *finish])
        drives = np.array([0, there[stop], back[stop]])[: len(instance.visits(route))]
        least = 1.0
        for fleet in fleets:
            if least > judge.limit and not exceeds(instance.amounts[:, stop].max(), fleet.room):
                least = min(least, judge.chances(timetable(instance, route, fleet)._replace(drives=drives)).max())
        if least > judge.limit:
            beside = "above" if least > judge.risk else "too near"
            reasons[stop] = f"makes a vehicle late on {least:.1%} of days even on its own, which is {beside} the risk"
    return reasons


def _least_drives(instance: Instance, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least cost (N,) from the start to each stop, and from it to the finish. A way round may beat a direct leg."""
    roads = np.where(distances < instance.no_road, distances, np.inf)
    there = _shortest_paths(roads, instance.start)
    if instance.open:
        return there, np.zeros(len(instance))
    return there, _shortest_paths(roads.T, instance.start if instance.end is None else instance.end)


def _shortest_paths(roads: np.ndarray, source: int) -> np.ndarray:
    """Bellman and Ford's method. On road times it ends after a few rounds."""
    least = roads[source].copy()
    changed = np.isfinite(least)
    for _ in range(len(roads)):
        offers = (least[changed, None] + roads[changed]).min(0, initial=np.inf)
        changed = offers < least
        least = np.minimum(least, offers)
        if not changed.any():
            break
    return least


def shortage(instance: Instance, fleets: Sequence[Fleet], stops: Sequence[int]) -> str | None:
    """What to say if the stops' loads add up to more than all vehicles carry."""
    room = sum(fleet.vehicles * fleet.room for fleet in fleets)
    for noun, total in zip(("demands", "pickups"), instance.amounts[:, stops].sum(1), strict=True):
        if not exceeds(total, room):
            continue
        if len(fleets) > 1:
            return f"the {noun} add up to {total:g}, but all vehicles together carry {room:g}"
        (fleet,) = fleets
        return (
            f"the {noun} add up to {total:g}, but {counted(fleet.vehicles, 'vehicle')} of capacity {fleet.room:g} can "
            f"carry {room:g}. It takes at least {np.ceil(total / fleet.room):.0f} vehicles"
        )
    return None


def why_left_out(plan: Plan, fleets: Sequence[Fleet], stop: int) -> str:
    """What keeps a stop out of a plan, where it could be served if it were alone."""
    instance = plan.instance
    used = list(plan.fleets or ())
    carried = [instance.amounts[:, route[1:]].sum(1) for route in plan.routes]
    rooms = [fleet.room - load for fleet, load in zip(used, carried, strict=True)]
    rooms += [np.full(2, fleet.room) for fleet in fleets if used.count(fleet) < fleet.vehicles]
    has_room = any((instance.amounts[:, stop] <= room).all() for room in rooms)
    if has_room and (instance.times is not None or any(fleet.timed for fleet in fleets)):
        latest = instance.hours.latest[stop]
        deadline = f"by {instance.shown_time(latest)} and within a shift" if np.isfinite(latest) else "within a shift"
        surely = "" if plan.late_chances is None else " at this risk"
        return f"cannot be served {deadline}{surely}, beside the other stops"
    if has_room and instance.no_road < np.inf:
        return "would take a leg with no road" + _no_road_remark(instance)
    return "finds no vehicle with room left"
