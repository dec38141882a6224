"""Our solvers beside HiGHS and SCIP at their defaults: `python -m benchmarks.linear_speed [FOLDER]`.

The families need no data. With a folder, a day of power dispatch is solved for many demands too. It must hold
`dispatch.lp` and `commitment.lp`, and `history.csv` with hourly `load` and `wind`.
"""

import sys
from pathlib import Path

import highspy
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from benchmarks import families
from benchmarks.measuring import fastest, print_header, print_row
from solvers import solve_linear
from solvers.linear import MOST_CELLS
from solvers.problems.model_files import read_model
from solvers.problems.placement import Place, parametrise
from solvers.solutions import Settings

SIZES = {
    families.lot_sizing: (12, 40, 140),
    families.facility_location: (5, 10, 16),
    families.crowded_facility_location: (12,),
    families.bin_packing: (3, 7, 12, 22),
    families.covering: (30, 100, 200),
    families.transport: (8, 25, 40),
    families.fixed_charge_flow: (10, 40, 100),
    families.sequencing: (5, 7),
}
SAMPLE = 9
HIGHS_SECONDS = 5.0


def new_highs() -> highspy.Highs:
    solver = highspy.Highs()
    solver.silent()
    solver.setOptionValue("threads", 1)
    return solver


def by_highs(case: families.Case) -> float:
    """The seconds to load and solve a program, from a matrix that is sparse already."""
    solver, A = new_highs(), csr_array(case.A)
    solver.setOptionValue("time_limit", HIGHS_SECONDS)
    (m, n), kinds = A.shape, case.integer.astype(np.int32)
    bounds = np.zeros(n), case.upper, np.full(m, -np.inf), case.b

    def solve() -> None:
        solver.passModel(n, m, A.nnz, 2, 1, 0.0, case.c, *bounds, A.indptr, A.indices, A.data, kinds)
        solver.run()

    return fastest(solve, 1 if case.integer.any() else 3)


def by_us(case: families.Case) -> float:
    objectives = []

    def solve() -> None:
        objectives.append(solve_linear(*case.arguments, threads=1).objective[0])

    seconds = fastest(solve, 1 if case.integer.any() else 3)
    np.testing.assert_allclose(np.nan_to_num(objectives, nan=np.inf), case.optimum, rtol=1e-7)
    return seconds


def compare_families() -> None:
    """A star marks a size too large for the compiled solver."""
    print_header("Family", "Variables", "Ours, ms", "Ours / HiGHS")
    by_us(families.lot_sizing(np.random.default_rng(0), 3, 0))
    for family, sizes in SIZES.items():
        figures = []
        for size in sizes:
            cases = [family(np.random.default_rng(seed), size, 0) for seed in range(SAMPLE)]
            ours, theirs = (1e3 * np.median([solve(case) for case in cases]) for solve in (by_us, by_highs))
            m, n = cases[0].A.shape
            figures.append((f"{n}{'' if (m + 1) * n <= MOST_CELLS else '*'}", f"{ours:.1f}", f"{ours / theirs:.2f}"))
        print_row(family.__name__.replace("_", " ").capitalize(), *map(", ".join, zip(*figures, strict=True)))


def compare_days(path: Path, row: str, demands: np.ndarray) -> None:
    """Only the demand rows change from day to day."""
    names = [f"{row}_{hour}" for hour in range(24)]
    problem = parametrise(read_model(path), {}, {name: [Place(name)] for name in names})
    solver, optima = new_highs(), np.empty(len(demands))
    solver.readModel(str(path))
    rows = [solver.getRowByName(name)[1] for name in names]

    def ours(days: np.ndarray, backend: str = "auto") -> np.ndarray:
        return problem.solve(np.zeros((len(days), 0)), days, np.zeros(24), Settings(backend, 1)).objective

    def cold() -> float:
        seconds = 0.0
        for k, day in enumerate(demands):
            for place, demand in zip(rows, day, strict=True):
                solver.changeRowBounds(place, demand, np.inf)
            solver.clearSolver()
            seconds += fastest(solver.run, 1)
            optima[k] = solver.getObjectiveValue()
        return seconds

    theirs = min(cold() for _ in range(3)) / len(demands)
    # HiGHS stops at a gap of 1e-4 by default.
    np.testing.assert_allclose(ours(demands), optima, rtol=1e-4)
    batch = fastest(lambda: ours(demands)) / len(demands)
    single = fastest(lambda: [ours(day[None]) for day in demands]) / len(demands)
    scip = fastest(lambda: ours(demands[:20], "scip"), 1) / 20
    times = (f"{1e3 * seconds:.2f}" for seconds in (batch, single, theirs, scip))
    size = solver.getNumCol(), solver.getNumRow()
    print_row(path.stem.capitalize(), len(demands), *size, *times, f"{theirs / batch:.1f}")


def compare_power(folder: Path) -> None:
    history = pd.read_csv(folder / "history.csv")
    days = (history["load"] - history["wind"]).to_numpy().reshape(-1, 24)
    days = days[np.isfinite(days).all(1)]
    times = "In a batch", "One a call", "Cold HiGHS", '`backend="scip"`'
    print_header("Model", "Days", "Variables", "Rows", *times, "HiGHS / batch")
    compare_days(folder / "dispatch.lp", "demand", days)
    compare_days(folder / "commitment.lp", "bal", days[::40])


if __name__ == "__main__":
    if len(sys.argv) > 1:
        compare_power(Path(sys.argv[1]))
    compare_families()
