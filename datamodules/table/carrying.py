"""The keys of a task that tie its periods together: `state`, `horizon` and `measured`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from datamodules.readers.names import fold
from datamodules.table import entries
from solvers.problems.placement import Place
from surefoot_base.errors import InputError, suggestion

MAX_HORIZON = 336
"""The most periods that are planned together: two weeks of hours."""


class State(NamedTuple):
    """A column of the model that is not in the history: what the variable `next` was, `delay` periods before."""

    places: list[Place]
    next: str
    delay: int

    def columns(self, name: str) -> list[str]:
        """The columns that hold it. The first enters the period being decided."""
        return [name] if self.delay == 1 else [f"{name}_{number}" for number in range(1, self.delay + 1)]


def read_state(given: Any, read_places: Callable[[str, Any], list[Place]]) -> dict[str, State]:
    """The entries under `state`. One with several places is a list, and any one of them has `next` and `delay`."""
    state = {}
    for name, value in entries.mapping("state", given).items():
        own: dict[str, Any] = {}
        places = []
        for entry in value if isinstance(value, list | tuple) else [value]:
            if not isinstance(entry, Mapping):
                raise InputError(f"the state {name!r} needs a place such as {{row: R, next: V}}, not {entry!r}.")
            own |= {fold(str(key)): item for key, item in entry.items() if fold(str(key)) in ("next", "delay")}
            places.append({key: item for key, item in entry.items() if fold(str(key)) not in ("next", "delay")})
        if "next" not in own:
            raise InputError(f"the state {name!r} needs `next`, the variable whose value it takes in the next period.")
        delay = entries.count("delay", own.get("delay", 1))
        if delay >= MAX_HORIZON:
            raise InputError(f"the `delay` of {name!r} is {delay}, and the limit is {MAX_HORIZON - 1} periods.")
        state[name] = State(read_places(name, places), entries.text("next", own["next"]), delay)
    return state


def read_horizon(given: Any, state: Mapping[str, State]) -> int | None:
    """The stated horizon. It must outlast each delay, or a decision would never be seen to have its effect."""
    if given is None:
        return None
    horizon = entries.count("horizon", given)
    if horizon > MAX_HORIZON:
        raise InputError(f"`horizon` is {horizon}, and the limit is {MAX_HORIZON} periods.")
    if not state and horizon > 1:
        raise InputError("`horizon` needs `state`: without it, each period stands alone.")
    for name, each in state.items():
        if horizon <= each.delay:
            raise InputError(
                f"`horizon` is {horizon}, which ends before {each.next!r} arrives as {name!r}. "
                f"Make it at least {each.delay + 1}, or leave it out."
            )
    return horizon


def among_unknowns(key: str, name: str, unknown: Sequence[str]) -> str:
    """The unknown column that a key names, as `unknown` spells it."""
    spelt = {fold(column): column for column in unknown}
    if fold(name) not in spelt:
        raise InputError(f"`{key}` names {name!r}, which is not under `unknown`.{suggestion(name, unknown)}")
    return spelt[fold(name)]
