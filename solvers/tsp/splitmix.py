"""SplitMix64, a generator whose whole state is one integer. It inlines into a kernel, and each instance has its own."""

import numpy as np

from solvers.compiled import inline


@inline
def draw(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The next state, and 64 random bits."""
    state = state + np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ (bits >> np.uint64(31))


@inline
def two_below(bits: np.uint64, count: int) -> tuple[np.int64, np.int64]:
    """Two whole numbers below `count`, one from each half of `bits`."""
    half, scale = np.uint64(32), np.uint64(count)
    return np.int64(((bits >> half) * scale) >> half), np.int64(((bits & np.uint64(0xFFFFFFFF)) * scale) >> half)
