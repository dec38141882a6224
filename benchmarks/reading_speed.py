"""How the time to read a task grows with its size: ten times the index values, and so ten times the variables.

Run `python benchmarks/reading_speed.py`. Times are CPU seconds, the least of three runs.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from datamodules.table.layouts import read_history
from datamodules.table.task import own_table, read_task

STEPS = 24
DAYS = 25


def written(folder: Path, products: int, place: str) -> dict[str, object]:
    """A task with a variable and a priced row for each product and hour."""
    cells = [f"p{product}_{step}" for product in range(products) for step in range(STEPS)]
    costs = "\n".join(f" + make_{cell}" for cell in cells)
    rows = "\n".join(f" need_{cell}_: make_{cell} >= 1" for cell in cells)
    (folder / "model.lp").write_text(f"Minimize\n{costs}\nSubject To\n{rows}\nEnd\n")
    times = pd.date_range("2024-01-01", periods=DAYS * STEPS, freq="h")
    names = [f"p{product}" for product in range(products)]
    history = pd.MultiIndex.from_product([times, names], names=["time", "product"]).to_frame(index=False)
    history["demand"] = np.random.default_rng(0).poisson(20, len(history))
    history.to_csv(folder / "history.csv", index=False)
    return {
        "model": folder / "model.lp",
        "table": folder / "history.csv",
        "time": "time",
        "period": "day",
        "index": ["product"],
        "unknown": {"demand": {"row": place}},
        "shortfall": {"need_*": 3},
    }


def seconds(keys: dict[str, object]) -> float:
    start = time.process_time()
    task = read_task(keys)
    read_history(task, own_table(task))
    return time.process_time() - start


def main() -> None:
    for place in ("need_{product}_{step}_", "*_{product}_{step}_"):
        least = []
        for products in (50, 500):
            with tempfile.TemporaryDirectory() as folder:
                keys = written(Path(folder), products, place)
                least.append(min(seconds(keys) for _ in range(3)))
        print(f"{place}: {least[0]:.2f} s for 50 products, {least[1]:.2f} s for 500, ratio {least[1] / least[0]:.1f}")


if __name__ == "__main__":
    main()
