"""What `route` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from solvers.fleet.plan import Plan
from surefoot.routing.formats import check_outputs, shown_length, visit_rows, write_plans
from surefoot.routing.tours import quick_bound
from surefoot_base.errors import counted
from surefoot_base.files import refuse_overwriting

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Routes:
    """The routes that `surefoot.route` found.

    Attributes:
        plans: A plan for each instance. Only the line format has more than one.
        has_fleet: Whether vehicles were stated. If not, each plan is one tour.
        method: What found the plans.
        seconds: How long the search took.
        unit: The unit of the lengths, if a speed made times of them.
        sources: The files that were read, which no output may replace.
        time_limit: The seconds that the search was given.
    """

    plans: Sequence[Plan]
    has_fleet: bool
    method: str
    seconds: float
    unit: str = ""
    sources: Sequence[Path] = ()
    time_limit: float | None = None

    @property
    def visits(self) -> "pd.DataFrame":
        """A row for each visit, as in a `.csv` output."""
        # pandas takes long to import, and the command does without it.
        import pandas as pd

        header, rows = visit_rows(self.plans)
        return pd.DataFrame(rows, columns=header)

    @property
    def routes(self) -> list[list[int | str]]:
        """Each route's stops by name, from the depot and without the return."""
        return [[plan.instance.ids[stop] for stop in route.tolist()] for plan in self.plans for route in plan.routes]

    @property
    def length(self) -> float:
        """The sum of all legs' costs, without the vehicles' fixed costs."""
        return sum(plan.length for plan in self.plans)

    @property
    def dropped(self) -> list[int | str]:
        """The stops that are left out."""
        return list(self.reasons)

    @property
    def reasons(self) -> dict[int | str, str]:
        """Why each of the `dropped` stops is left out."""
        return {plan.instance.ids[stop]: reason for plan in self.plans for stop, reason in plan.dropped.items()}

    def save(self, path: str | Path) -> None:
        """Write the routes as `.csv`, `.json`, `.tour` or `.txt`."""
        refuse_overwriting(path, *self.sources, checkpoint=False)
        check_outputs([plan.instance for plan in self.plans], self.has_fleet or bool(self.dropped), False, path, None)
        write_plans(Path(path), self.plans, self.has_fleet)

    def plot(self, path: str | Path) -> None:
        """Draw the map, with the schedule beside it if there is one, as `.png`, `.svg` or `.pdf`."""
        # matplotlib takes as long to import as a small search takes to run.
        from surefoot.routing.pictures import plot_plans

        refuse_overwriting(path, *self.sources, checkpoint=False)
        check_outputs([plan.instance for plan in self.plans], self.has_fleet, self.plans[0].timed, None, path)
        plot_plans(Path(path), self.plans)

    def __repr__(self) -> str:
        return "\n".join([f"{self.size()}.", *self.remarks()])

    def size(self) -> str:
        """The size of the plans, and their mean length."""
        first = self.plans[0]
        instance = first.instance
        routes = f" in {counted(len(first.routes), 'route')}" if self.has_fleet else ""
        found = f"{instance.name}: {len(instance) - len(first.dropped)} nodes{routes},"
        if len(self.plans) > 1:
            found = f"{len(self.plans)} instances, mean"
        unit = self.unit or ("km" if instance.weights is None and instance.on_globe else "")
        length = f"{shown_length(fmean(plan.length for plan in self.plans))} {unit}".rstrip()
        fixed = f" plus {shown_length(float(first.fixed_cost))} for the vehicles" if first.fixed_cost else ""
        return f"{found} length {length}{fixed}"

    def quality(self) -> str:
        """What is known of the optimum. A bound is given as a range, since it is no gap."""
        plan = self.plans[0]
        if all(each.optimal for each in self.plans):
            return ", optimal"
        if len(self.plans) > 1 or plan.fleets is not None or self.method != "auto":
            return ""
        bound = quick_bound(plan.instance, plan.length, self.seconds, self.time_limit)
        if bound >= plan.length - 1e-9 * abs(plan.length):
            return ", optimal"
        return f" (the optimum lies between {shown_length(bound)} and this)" if np.isfinite(bound) else ""

    def remarks(self) -> list[str]:
        """A line on the visit that is likeliest to be late, and one for each stop that is left out."""
        plan = self.plans[0]
        lines = []
        if plan.late_chances:
            number = int(np.argmax([chances.max() for chances in plan.late_chances]))
            chances = plan.late_chances[number]
            stop = plan.instance.ids[plan.instance.visits(plan.routes[number])[chances.argmax()]]
            where = f", at {stop!r} on route {number + 1}" if round(chances.max(), 3) else ""
            lines.append(f"The highest chance of being late is {chances.max():.1%}{where}.")
        return lines + [f"Left out: {stop!r} {reason}." for stop, reason in self.reasons.items()]
