"""Counts wrong answers on strained programs whose optima are known: `python -m benchmarks.right_answers [COUNT]`."""

import sys
import time
from collections import Counter

import numpy as np

from benchmarks.families import SMALL_SIZES, Case, strained
from benchmarks.measuring import print_header, print_row
from solvers import InputError, solve_linear
from solvers.solutions import Backend


def verdict(case: Case, backend: Backend = "auto") -> str:
    try:
        result = solve_linear(*case.arguments, backend)
    except InputError:
        return "refused"
    if case.optimum == np.inf:
        return "right" if result.status[0] == "infeasible" else "wrong"
    close = abs(result.objective[0] - case.optimum) <= 1e-7 * abs(case.optimum)
    return "right" if result.status[0] == "optimal" and close else "wrong"


def main(count: int = 20_000, first: int = 0) -> None:
    print_header("Family", "Programs", "Wrong", "Refused", "Mean, ms")
    total: Counter[str] = Counter()
    for place, family in enumerate(SMALL_SIZES):
        seeds, began = range(first + place, first + count, len(SMALL_SIZES)), time.process_time()
        verdicts = Counter(verdict(strained(family, seed)) for seed in seeds)
        milliseconds = 1e3 * (time.process_time() - began) / len(seeds)
        print_row(family.__name__, len(seeds), verdicts["wrong"], verdicts["refused"], f"{milliseconds:.1f}")
        total += verdicts
    print_row("All", f"{total.total():,}", total["wrong"], total["refused"], "")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
