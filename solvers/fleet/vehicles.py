"""The vehicles that a plan may use."""

import math
from typing import NamedTuple


class Fleet(NamedTuple):
    """Some vehicles that are alike. A mixed fleet is a list of these.

    Attributes:
        vehicles: How many there are. A plan need not use them all.
        capacity: The most that each carries, on any leg.
        name: What the plan calls this kind of vehicle.
        earliest: When their shift starts, if that is later than the depot opens.
        latest: When they must have finished, if that is before the depot closes.
        max_duration: The longest that each may be out, counted from the start of its shift.
        fixed_cost: What it costs to send one out, in the unit of the legs' costs.
    """

    vehicles: int
    capacity: float | None = None
    name: str = ""
    earliest: float = -math.inf
    latest: float = math.inf
    max_duration: float = math.inf
    fixed_cost: float = 0.0

    @property
    def room(self) -> float:
        """The capacity, which is infinite if none is stated."""
        return math.inf if self.capacity is None else self.capacity

    @property
    def timed(self) -> bool:
        """Whether these vehicles have a shift of their own."""
        return any(map(math.isfinite, (self.earliest, self.latest, self.max_duration)))
