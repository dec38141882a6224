"""The recipe on slow, large and long problems: `python -m benchmarks.own_problems [pool] [large] [rows]`."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import fit, print_header, print_row
from examples.make_data import HERE, blend, write

TABLE = "--config=configs/table.yaml"


def pool(scratch: Path) -> None:
    """The portfolio, which only SCIP can take. A first run fills the cache of true optima."""
    task = f"--data.task={HERE / 'portfolio' / 'task.yaml'}"
    fit(scratch, TABLE, task, "--trainer.max_epochs=0")
    print_header("Share solved", "Training, s", "Whole run, s", "Regret at 5%", "Step kept")
    for share in (1, 0.05):
        run = fit(scratch, TABLE, task, f"--solver.share={share}")
        figures = f"{run.result['seconds']:.1f}", f"{run.seconds:.1f}", f"{run.result['matched_regret']:.4f}"
        print_row(share, *figures, run.result["kept_step"])


def large(scratch: Path, variables: int = 2000, rows: int = 1000, unknowns: int = 50, history: int = 200) -> None:
    """A banded covering program, as from a plan over time, with some demands unknown."""
    rng = np.random.default_rng(0)

    def total(columns: np.ndarray) -> str:
        return " + ".join(f"{rng.uniform(1, 2):.2f} x{column}" for column in columns)

    covers = [f" r{row}: {total((2 * row + rng.choice(20, 8, replace=False)) % variables)} >= 1" for row in range(rows)]
    lines = ["Minimize", f" cost: {total(np.arange(variables))}", "Subject To", *covers, "End"]
    (scratch / "large.lp").write_text("\n".join(lines))
    features = rng.normal(size=(history, 4))
    demands = 10 * rng.lognormal(features @ rng.normal(0, 0.2, (4, unknowns)), 0.05)
    columns = {f"f{j}": values for j, values in enumerate(features.T)}
    write(scratch / "large.csv", columns | {f"d{j}": values for j, values in enumerate(demands.T)})
    places = "".join(f"\n  d{j}: {{row: r{j * rows // unknowns}}}" for j in range(unknowns))
    (scratch / "large.yaml").write_text(
        f"model: large.lp\ntable: large.csv\nfeatures: [f0, f1, f2, f3]\nunknown:{places}"
    )
    run = fit(scratch, TABLE, f"--data.task={scratch / 'large.yaml'}", "--trainer.max_epochs=2")
    print_header("Model", "Seconds", "Peak memory, MB", "Steps", "Regret at 5%")
    figures = f"{run.seconds:.0f}", f"{run.megabytes:.0f}", run.result["steps"], f"{run.result['matched_regret']:.4f}"
    print_row(f"{variables:,} variables, {rows:,} rows, {unknowns} unknowns", *figures)


def rows(scratch: Path) -> None:
    """The blend example with longer histories."""
    print_header("Table rows", "Seconds", "Peak memory, MB", "Regret at 5%")
    shutil.copytree(HERE / "blend", scratch / "blend")
    for count in (10_000, 30_000, 100_000):
        write(scratch / "blend" / "history.csv", blend(count, np.random.default_rng(count)))
        run = fit(scratch, TABLE, f"--data.task={scratch / 'blend' / 'task.yaml'}")
        print_row(f"{count:,}", f"{run.seconds:.0f}", f"{run.megabytes:.0f}", f"{run.result['matched_regret']:.4f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pool, large, rows)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
