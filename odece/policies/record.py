"""The plans that a policy issued, how each turned out, and where that has moved the margin."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from datamodules.series.panel import Group
from odece.risk.tracking import moved_margin

_IDLE_FOR = 7
"""Once the margin has had no say in a group's plans for this many periods, their success no longer narrows it."""


@dataclass
class Entry:
    """One instance's plan."""

    x: np.ndarray
    state: np.ndarray
    known: np.ndarray
    mean: np.ndarray
    """(U,) what the plan expected"""
    forecast: np.ndarray
    """(H, U) the forecaster's own, with NaN where something was missing that it usually has"""
    issued: bool = True
    """False for what the policy would have decided, had it been asked."""
    idle: bool = False
    relaxed: bool = False
    failed: float = np.nan
    realised: float = np.nan
    """As minimised."""
    scored: bool = False


class Record:
    def __init__(self, risk: float, first_margin: float, least_margin: float) -> None:
        self.risk, self.first_margin, self.least_margin = risk, first_margin, least_margin
        self.entries: dict[int, dict[Group, Entry]] = {}
        self.margins: dict[int, float] = {}
        """After each period that has been scored, in their order."""
        self.beginnings: dict[Group, int] = {}
        """The period of each group's first plan."""

    def add(self, period: int, group: Group, entry: Entry) -> None:
        self.entries.setdefault(period, {})[group] = entry
        self.beginnings[group] = min(period, self.beginnings.get(group, period))

    def get(self, period: int, group: Group) -> Entry | None:
        return self.entries.get(period, {}).get(group)

    def margin_after(self, last: float = np.inf) -> float:
        return next((self.margins[period] for period in reversed(self.margins) if period <= last), self.first_margin)

    def track(self, period: int, usual_count: float) -> None:
        """Move the margin by a period's plans, where it had a say. Each weighs one in the `usual_count` of a period."""
        counted = [
            entry.failed
            for group, entry in self.entries.get(period, {}).items()
            if not np.isnan(entry.failed) and self._had_a_say(period, group, entry)
        ]
        pull = (sum(counted) - self.risk * len(counted)) / usual_count
        self.margins[period] = max(moved_margin(self.margin_after(period - 1), pull), self.least_margin)

    def _had_a_say(self, period: int, group: Group, entry: Entry) -> bool:
        """A margin that wound up through a long crisis, or down through a long lull, would be wrong afterwards."""
        if entry.failed > self.risk:
            before = self.get(period - 1, group)
            return not (entry.relaxed and before is not None and before.relaxed and before.failed > self.risk)
        earlier = (self.get(period - back, group) for back in range(_IDLE_FOR + 1))
        return any(each is not None and not each.idle for each in earlier)

    def rewound(self, first: int) -> "Record":
        """A copy in which no period from `first` on is scored, and only its issued plans are left."""
        copy = Record(self.risk, self.first_margin, self.least_margin)
        copy.margins = {period: margin for period, margin in self.margins.items() if period < first}
        copy.beginnings = dict(self.beginnings)
        for period, entries in self.entries.items():
            issued = (
                (group, replace(entry, failed=np.nan, realised=np.nan, scored=False))
                for group, entry in entries.items()
                if entry.issued
            )
            copy.entries[period] = dict(entries if period < first else issued)
        return copy

    def listed(self) -> list[tuple[int, Group, Entry]]:
        return [(period, *item) for period in sorted(self.entries) for item in self.entries[period].items()]

    def to_data(self) -> dict[str, Any]:
        settings = {"risk": self.risk, "first_margin": self.first_margin, "least_margin": self.least_margin}
        return {"settings": settings, "margins": self.margins, "entries": entries_to_data(self.listed())}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Record":
        record = cls(**data["settings"])
        record.margins = data["margins"]
        for each in entries_from_data(data["entries"]):
            record.add(*each)
        return record


def entries_to_data(listed: list[tuple[int, Group, Entry]]) -> dict[str, Any]:
    columns = {each.name: np.array([getattr(entry, each.name) for *_, entry in listed]) for each in fields(Entry)}
    return {"periods": [each[0] for each in listed], "groups": [each[1] for each in listed], "columns": columns}


def entries_from_data(data: dict[str, Any]) -> list[tuple[int, Group, Entry]]:
    entries = map(Entry, *(data["columns"][each.name] for each in fields(Entry)))
    return list(zip(data["periods"], map(tuple, data["groups"]), entries, strict=True))
