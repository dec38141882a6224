"""CPU time beside the last release: `python -m benchmarks.against_release FOLDER [NAME...]`, in a git clone.

FOLDER is as for `back_tests`, and only `dispatch` needs it. The other names are `rota`, `index` and `variables`.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.measuring import print_header, print_row, run_python

RELEASE = "2930626"
HOURS = 168
TIMED_FIT = """
import sys, time, surefoot
for task in sys.argv[1:]:
    began = time.process_time()
    surefoot.Policy(task).fit()
    print(time.process_time() - began)
"""


def write_task(folder: Path, costs: list[str], rows: list[str], history: pd.DataFrame, **keys: object) -> Path:
    folder.mkdir()
    lines = ["Minimize", *(f" + {cost}" for cost in costs), "Subject To", *(f" {row}" for row in rows), "End"]
    (folder / "model.lp").write_text("\n".join(lines) + "\n")
    history.round({"y": 1}).to_csv(folder / "history.csv", index=False)
    task = {"model": "model.lp", "table": "history.csv", "time": "time"} | keys
    (folder / "task.yaml").write_text(yaml.safe_dump(task))
    return folder / "task.yaml"


def rota(folder: Path) -> Path:
    """Shifts of eight hours must cover the calls of each hour of a week. There are three years of history."""
    rng, times = np.random.default_rng(0), pd.date_range("2022-01-03", periods=156 * HOURS, freq="h")
    shape = (1.2 - np.cos(2 * np.pi * times.hour / 24)) * np.where(times.day_of_week < 5, 1, 0.7)
    level = np.repeat(40 + np.cumsum(rng.normal(0, 0.8, 156)), HOURS)
    history = pd.DataFrame({"time": times, "y": rng.poisson(level * shape)})
    costs = [f"{10 if hour % 24 < 6 else 8} start_{hour}" for hour in range(HOURS)]
    on_duty = (" + ".join(f"start_{(hour - back) % HOURS}" for back in range(8)) for hour in range(HOURS))
    rows = [f"cover_{hour}: {staff} >= 1" for hour, staff in enumerate(on_duty)]
    return write_task(folder, costs, rows, history, period="week", unknown={"y": {"row": "cover_{step}"}})


def supply(folder: Path, items: int, sources: int) -> Path:
    """Each day, the demand for each item is met from sources of rising cost. There are 200 days of history."""
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=200)
    history = pd.MultiIndex.from_product([days, range(items)], names=["time", "item"]).to_frame(False)
    history["y"] = rng.normal(1, 0.1, len(history)) * (
        50 + history["item"] % 50 + 10 * (history.time.dt.day_of_week > 4)
    )
    costs = [f"{1 + source / sources} x_{item}_{source}" for item in range(items) for source in range(sources)]
    bought = (" + ".join(f"x_{item}_{source}" for source in range(sources)) for item in range(items))
    rows = [f"need_{item}: {total} >= 1" for item, total in enumerate(bought)]
    rows += [
        f"most_{s}: {' + '.join(f'x_{i}_{s}' for i in range(items))} <= {200 * items / sources}" for s in range(sources)
    ]
    return write_task(folder, costs, rows, history, index=["item"], unknown={"y": {"row": "need_{item}"}})


def back_tests(name: str, task: Path, start: str, trees: dict[str, Path], scratch: Path) -> None:
    """A short back-test comes first, so that no kernel is compiled in the one that is timed."""
    print_header(name, "CPU seconds", "Share of the release's", "Worse than foresight", "Plans that failed")
    warming, seconds = supply(scratch / f"before-{name}", 2, 2), []
    for title, tree in trees.items():
        for number, (own, first) in enumerate([(warming, "2024-07-10"), (task, start)]):
            output = scratch / f"{name}-{title}-{number}"
            options = [f"--task={own}", f"--start={first}", "--risk=0.1", f"--output={output}"]
            process = run_python(scratch, "-m", "surefoot", "backtest", *options, folder=tree)
        seconds.append(process.cpu_seconds)
        result = json.loads((output / "result.json").read_text())
        shares = (f"{result[key]:.1%}" for key in ("gap_to_optimum", "infeasibility"))
        print_row(title, f"{seconds[-1]:.1f}", f"{seconds[-1] / seconds[0]:.2f}", *shares)


def growth(name: str, sizes: list[tuple[int, int]], trees: dict[str, Path], scratch: Path) -> None:
    """Start-up is left out, since it would hide the growth."""
    tasks = [supply(scratch / f"{name}-{number}", *size) for number, size in enumerate([(12, 2), *sizes])]
    print_header(name, *(f"{items} items, {items * sources} variables" for items, sources in sizes), "Ratio")
    for title, tree in trees.items():
        lines = run_python(
            scratch, "-c", "import os; os.environ['TQDM_DISABLE'] = '1'" + TIMED_FIT, *tasks, folder=tree
        )
        small, large = map(float, lines.output.split()[-2:])
        print_row(title, f"{small:.1f}", f"{large:.1f}", f"{large / small:.1f}")


def main(folder: Path, names: list[str], scratch: Path) -> None:
    trees = {"The release": scratch / "release", "Now": Path(__file__).parents[1]}
    trees["The release"].mkdir()
    archive = subprocess.run(["git", "archive", RELEASE], cwd=trees["Now"], capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x"], cwd=trees["The release"], input=archive, check=True)
    if "dispatch" in names:
        back_tests("dispatch", folder.resolve() / "power/dispatch.yaml", "2012-11-01", trees, scratch)
    if "rota" in names:
        back_tests("rota", rota(scratch / "rota"), "2024-01-01", trees, scratch)
    if "index" in names:
        growth("index", [(50, 2), (500, 2)], trees, scratch)
    if "variables" in names:
        growth("variables", [(24, 50), (24, 500)], trees, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), sys.argv[2:] or ["dispatch", "rota", "index", "variables"], Path(temporary))
