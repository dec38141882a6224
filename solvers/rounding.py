"""What counts as a rounding error, for the compiled solver and the others alike."""

from typing import Any

import numpy as np

ROUNDING = 1e-13
"""The relative error that a short sum may carry."""


def without_noise(x: Any, largest: float) -> Any:
    """29.999999999999996 becomes 30, and 1e-15 becomes 0. `x` is a number or an array, from a point of that size."""
    short = np.rint(x * 1e6) / 1e6
    near = np.abs(x - short) <= 1e-12 * np.abs(x) + 1e-14 * min(largest, 1e5)
    return near * short + (1 - near) * x
