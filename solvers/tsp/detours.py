"""Walks along known tours that now and then take a tempting wrong move, so that a model also sees how to recover.

The bound of what is left says what is tempting, and local search plans the rest anew. No model takes part.
"""

from typing import Any, NamedTuple

import numpy as np

from solvers.compiled import kernel
from solvers.threads import spread
from solvers.tsp.local_search import NEIGHBOURS, _improve, _neighbours, cycle_length
from solvers.tsp.replanning import FARTHEST, NEXT, OUTLOOK_ROWS, replan
from solvers.tsp.splitmix import draw


class Walks(NamedTuple):
    """B walks of T = N - 1 moves. The arrays may also be tensors."""

    tours: Any
    """(B, N) where they went"""
    advice: Any
    """(B, T) each step's next node in the best plan that was known there"""
    outlooks: Any
    """(B, T, OUTLOOK_ROWS, N) what the bound of the rest said before each move"""


def walk(distances: np.ndarray, prices: np.ndarray, tours: np.ndarray, steps: int, rate: float, seed: int) -> Walks:
    """Follow `tours` (B, N), but take the bound's likeliest other move with `rate` times the share that it gives it."""
    batch, nodes = tours.shape
    outlooks = np.zeros((batch, nodes - 1, OUTLOOK_ROWS, nodes), np.float32)
    walks = Walks(np.array(tours, np.int64, order="C"), np.empty((batch, nodes - 1), np.int64), outlooks)
    states = np.random.SeedSequence(seed).generate_state(batch, np.uint64)

    def work(row: int, _: int) -> None:
        _walk(distances[row], prices[row].copy(), steps, rate, states[row], *(part[row] for part in walks))

    spread(work, batch)
    return walks


@kernel
def _walk(
    distances: np.ndarray,
    prices: np.ndarray,
    steps: int,
    rate: float,
    random: np.uint64,
    plan: np.ndarray,
    advice: np.ndarray,
    outlooks: np.ndarray,
) -> None:
    for place in range(len(advice)):
        # In order of their numbers, the nodes left give away nothing of the plan when costs tie.
        replan(distances, prices, plan[place], plan[0], np.sort(plan[place + 1 :]), steps, outlooks[place])
        advice[place], shares = plan[place + 1], outlooks[place, NEXT]
        if len(plan) - place > 3:
            tempting = place + 2 + shares[plan[place + 2 :]].argmax()
            random, bits = draw(random)
            if bits / 2.0**64 < rate * shares[plan[tempting]]:
                detour = _repaired(distances, plan, place + 1, tempting, bits)
                if cycle_length(distances, detour) < cycle_length(distances, plan) - 1e-4:
                    advice[place] = detour[place + 1]
                for later in range(place + 1, len(plan)):
                    plan[later] = detour[later]


@kernel
def _repaired(distances: np.ndarray, plan: np.ndarray, place: int, moved: int, random: np.uint64) -> np.ndarray:
    """The plan with its node at `moved` brought forward to `place`, and a short path from there to its first node."""
    rest = np.concatenate((plan[place : moved + 1][::-1], plan[moved + 1 :], plan[:1]))
    count, detour = len(rest), plan.copy()
    among = np.empty((count, count))
    for a in range(count):
        for b in range(count):
            among[a, b] = distances[rest[a], rest[b]]
    # No move gives up so cheap an edge between the path's ends, so the cycle stays that path.
    among[0, -1] = among[-1, 0] = -FARTHEST * count
    cycle = np.arange(count).reshape(1, count)
    _improve(among, _neighbours(among, min(NEIGHBOURS, count - 1)), cycle, count // 2, random)
    start = cycle[0].argmin()
    way = 1 if cycle[0, start - 1] == count - 1 else -1
    for step in range(count - 1):
        detour[place + step] = rest[cycle[0, (start + way * step) % count]]
    return detour
