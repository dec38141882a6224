"""Models of planners' habits."""

from typing import Any


def habits_to_3(checkpoint: dict[str, Any]) -> None:
    """Earlier models planned by their network alone. They go on so until they are updated."""
    checkpoint["habits"].setdefault("weighs_counts", False)
