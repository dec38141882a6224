"""A battery with little history: `python -m benchmarks.short_history FOLDER [FORECASTER...]`.

FOLDER holds `power/battery.yaml` with its public data; docs/results.md says what that is. Every 28 days of 2013 a new
policy is fitted to only the 42 days before, and then decides and learns day by day.
"""

import sys
import time
from pathlib import Path

import pandas as pd

import surefoot
from benchmarks.measuring import print_header, print_row

KNOWN = pd.Timedelta(days=42)
DECIDED = pd.Timedelta(days=28)


def measure(task: Path, forecaster: str) -> None:
    history = pd.read_csv(task.with_name("history.csv"), parse_dates=["time"])
    policy = surefoot.Policy(task, forecaster=forecaster)
    began = time.process_time()
    stretches = []
    for start in pd.date_range("2013-01-01", history["time"].max() - pd.Timedelta(days=1), freq=DECIDED):
        rows = history[history["time"].between(start - KNOWN, start + DECIDED, inclusive="left")]
        stretches.append(surefoot.backtest(policy, rows, start).figures)
    figures = pd.DataFrame(stretches)
    earned, possible = (figures[name] @ figures["instances"] for name in ("mean_objective", "mean_optimum"))
    seconds = time.process_time() - began
    print_row(forecaster, figures["instances"].sum(), f"{1 - earned / possible:.2%}", f"{seconds:.0f}")


if __name__ == "__main__":
    print_header("Forecaster", "Days", "Profit lost", "CPU seconds")
    for chosen in sys.argv[2:] or ["auto", "chronos"]:
        measure(Path(sys.argv[1], "power/battery.yaml"), chosen)
