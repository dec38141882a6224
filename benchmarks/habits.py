"""Habits on a real firm's log: `python -m benchmarks.habits FOLDER [OUTPUT]`.

The folder holds `planners/task.yaml`, for the data of Mandi, Canoy, Bucarey and Guns (CP 2021). The back-test's own
files go to OUTPUT.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measuring import print_header, print_row
from surefoot.habits import backtest_routes

START, PAPER_START = "2018-05-29", "2018-06-27"
LEFT_OUT = ("2018-06-29", "2018-06-30", "2018-07-01")
"""The paper does not test on these days."""
PUBLISHED = {"their network": 18.0, "weekday counts": 18.6, "the shortest plan": 73.1}
"""The percentage of legs missed on the paper's test days."""


def main(folder: str, output: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        figures = backtest_routes(str(Path(folder, "planners", "task.yaml")), START, output or scratch)
    days = [day for day in figures["by_day"] if day["date"] not in LEFT_OUT]
    parts = [[day for day in days if (day["date"] >= PAPER_START) == later] for later in (False, True)] + [days]
    print_header("Legs missed, % (standard error)", *(f"{len(part)} days from {part[0]['date']}" for part in parts))
    for key in [key for key in days[0] if key.endswith("legs_missed")]:
        shares = [100 * np.array([day[key] for day in part]) for part in parts]
        cells = (f"{each.mean():.1f} ({each.std(ddof=1) / len(each) ** 0.5:.1f})" for each in shares)
        print_row(key.removesuffix("legs_missed").rstrip("_") or "habits", *cells)
    print("\nPublished for the later days:", ", ".join(f"{share} by {way}" for way, share in PUBLISHED.items()))
    print_header(f"Familiarity, all {figures['days']} days", "Legs missed, %", "km")
    for point in figures["curve"]:
        print_row(point["familiarity"], f"{100 * point['legs_missed']:.1f}", f"{point['mean_length']:.0f}")
    print(f"\nThe planners drove {figures['logged_length']:.0f} km. Overloaded days: {figures['overloaded_days']}.")
    print(f"{time.process_time():.0f} CPU seconds.")


if __name__ == "__main__":
    main(*sys.argv[1:])
