"""Whole `surefoot backtest` commands, at their defaults: `python -m benchmarks.back_tests FOLDER [NAME...]`.

FOLDER holds the tasks that `TASKS` names, with their public data; docs/results.md says what that is. The name `groups`
needs no data, and shows how time and memory grow with the number of groups.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measuring import Process, print_header, print_row, run_python
from benchmarks.scripts import SCRIPTS
from examples.make_data import HERE
from surefoot.backtests.baselines import TITLES

TASKS = {
    "dispatch": ("power/dispatch.yaml", "2012-11-01"),
    "battery": ("power/battery.yaml", "2013-01-01"),
    "bakery": ("bakery/task.yaml", "2018-05-01"),
    "commitment": ("power/commitment.yaml", "2012-11-01"),
    "kitchen": ("kitchen/dated.yaml", "2014-10-04"),
}


def back_test(task: Path, start: str) -> tuple[Process, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as output:
        options = [f"--task={task}", f"--start={start}", "--risk=0.1", f"--output={output}"]
        process = run_python(Path(output), "-m", "surefoot", "backtest", *options)
        return process, json.loads(Path(output, "result.json").read_text())


def on_real_data(folder: Path, name: str) -> None:
    task, start = folder / TASKS[name][0], TASKS[name][1]
    process, result = back_test(task, start)
    rows = [(f"Surefoot: {result['forecaster']}", result, f"{process.seconds:.0f}")]
    if name in SCRIPTS:
        with tempfile.TemporaryDirectory() as scratch:
            script = run_python(Path(scratch), "-m", "benchmarks.scripts", name, task.parent, start)
        figures = json.loads(script.output.splitlines()[-1])
        # A script skips a day with any blank outcome, where we score it if few are blank.
        assert 0 <= result["instances"] - figures["instances"] <= 1
        rows.append(("A script", figures, f"{script.seconds:.0f}"))
    rows += [(TITLES[key], each, "") for key, each in result["baselines"].items()]
    shares = {"gap_to_optimum": "Worse than foresight"}
    if "risk" in result:
        shares |= {"infeasibility": "Plans that failed", "worst_infeasibility": "In the worst 90 days"}
    print_header(f"{name}, {result['instances']} instances", *shares.values(), "Seconds")
    for title, figures, seconds in rows:
        print_row(title, *(f"{figures[key]:.1%}" for key in shares), seconds)


def groups() -> None:
    """A year of the cafe example, with many noisy copies of one cafe. The last two months are decided."""
    history, rng = pd.read_csv(HERE / "cafe" / "history.csv"), np.random.default_rng(0)
    one = history.query("cafe == 'Park' and date < '2025'")
    print_header("Groups", "Instances decided", "Seconds", "Peak memory, MB")
    for count in (10, 100):
        with tempfile.TemporaryDirectory() as scratch:
            cafes = [
                one.assign(cafe=f"Cafe {number}", demand=rng.poisson(one["demand"] * rng.uniform(0.5, 1.5)))
                for number in range(count)
            ]
            pd.concat(cafes).to_csv(Path(scratch, "history.csv"), index=False)
            for name in ("task.yaml", "cafe.lp"):
                Path(scratch, name).write_bytes((HERE / "cafe" / name).read_bytes())
            process, result = back_test(Path(scratch, "task.yaml"), "2024-11-01")
        print_row(count, result["instances"], f"{process.seconds:.0f}", f"{process.megabytes:.0f}")


if __name__ == "__main__":
    for chosen in sys.argv[2:] or [*TASKS, "groups"]:
        groups() if chosen == "groups" else on_real_data(Path(sys.argv[1]), chosen)
