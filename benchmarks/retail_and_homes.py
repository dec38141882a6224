"""Back-tests with state, or with awkward demand: `python -m benchmarks.retail_and_homes FOLDER [NAME...]`.

FOLDER holds the tasks that `CASES` names, with their public data; docs/results.md says what that is. Each is a whole
`surefoot backtest` command at its defaults. The name `products` shows how the stock task grows with their number.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.measuring import print_header, print_row, run_python
from surefoot.backtests.baselines import TITLES


def after_two_weeks(plans: pd.DataFrame, _: pd.DataFrame) -> float:
    """The total cost of the weeks that an order could reach."""
    return plans.groupby("week")["realised"].sum().iloc[2:].sum()


def against_demand(plans: pd.DataFrame, history: pd.DataFrame) -> float:
    """The mean cost at the true demand, which the policy never saw."""
    both = plans.merge(history, on=["week", "store", "brand"])
    short = both["demand"] - both["order"]
    return np.maximum(short, -0.25 * short).mean()


class Case(NamedTuple):
    task: str
    start: str
    end: str
    figure: Callable[[pd.DataFrame, pd.DataFrame], float]


CASES = {
    "stock": Case("stock/task.yaml", "2023-10-16", "2100", after_two_weeks),
    "truck": Case("stock/truck.yaml", "2023-10-16", "2100", after_two_weeks),
    "homes": Case("homes/task.yaml", "2017-05-01", "2017-07-30", lambda plans, _: 24 * plans["realised"].mean()),
    "juice": Case("juice/task.yaml", "1992-05-21", "1992-10-08", against_demand),
    "parts": Case("parts/task.yaml", "2001-04-01", "2002-04-01", lambda plans, _: plans["realised"].sum()),
}


def measure(folder: Path, title: str, case: Case, stride: int = 1) -> None:
    """With a `stride`, only every so many products of the stock task are kept."""
    with tempfile.TemporaryDirectory() as scratch:
        own = Path(shutil.copytree((folder / case.task).parent, Path(scratch, "data"), copy_function=shutil.copyfile))
        own.chmod(0o700)
        history, output = pd.read_csv(own / "history.csv"), Path(scratch, "output")
        history = history[history.iloc[:, 0] < case.end]
        options = [f"--task={own / Path(case.task).name}", f"--start={case.start}", f"--output={output}"]
        if (own / "start.csv").exists():
            state = pd.read_csv(own / "start.csv")[::stride]
            state.to_csv(own / "start.csv", index=False)
            history = history.merge(state[["store", "product"]])
            options.append(f"--state={own / 'start.csv'}")
        history.to_csv(own / "history.csv", index=False)
        process = run_python(Path(scratch), "-m", "surefoot", "backtest", *options)
        result, plans = json.loads((output / "result.json").read_text()), pd.read_csv(output / "decisions.csv")
    means = {"Surefoot": result} | {TITLES[name]: each for name, each in result["baselines"].items()}
    print_row(
        title,
        f"{case.figure(plans, history):,.3f}",
        "; ".join(f"{name} {each['mean_objective']:.4f}" for name, each in means.items()),
        result["forecaster"],
        result["set_aside"],
        *(f"{each:.0f}" for each in (process.seconds, process.cpu_seconds, process.megabytes)),
    )


if __name__ == "__main__":
    print_header("Task", "Figure", "Mean objectives", "Forecaster", "Set aside", "Seconds", "CPU seconds", "MB")
    for name in sys.argv[2:] or [*CASES, "products"]:
        if name == "products":
            measure(Path(sys.argv[1]), "stock, a tenth of the products", CASES["stock"], stride=10)
        else:
            measure(Path(sys.argv[1]), name, CASES[name])
