"""The default `fit` and `calibrate` on real-sized models: `python -m benchmarks.wide_dispatch FOLDER [NAME...]`.

FOLDER is as for `linear_speed`. Its hourly history is pivoted to a row for each whole day, with 24 unknown columns of
load less wind, so the task has no time and its risk is certified.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.measuring import fit, print_header, print_row, run_python

ROWS = {"dispatch": "demand", "commitment": "bal"}
"""How each model's uncertain rows begin."""


def write_task(folder: Path, name: str, scratch: Path) -> Path:
    hourly = pd.read_csv(folder / "history.csv", parse_dates=["time"]).eval("net = load - wind")
    hourly = hourly.assign(day=hourly["time"].dt.normalize(), hour=hourly["time"].dt.hour)
    wide = hourly.pivot_table(["net", "load_forecast", "wind_forecast"], "day", "hour")
    wide = wide[wide["net"].notna().all(axis=1)]
    wide.columns = [f"{column}_{hour}" for column, hour in wide.columns]
    wide.assign(weekday=wide.index.day_name()).to_csv(scratch / "wide.csv", index=False)
    task = {
        "model": str(folder.resolve() / f"{name}.lp"),
        "table": "wide.csv",
        "features": ["weekday", *(column for column in wide if "forecast" in column)],
        "unknown": {f"net_{hour}": {"row": f"{ROWS[name]}_{hour}"} for hour in range(24)},
    }
    (scratch / "wide.yaml").write_text(yaml.safe_dump(task))
    return scratch / "wide.yaml"


def main(folder: str, *names: str) -> None:
    print_header("Model", "`fit`, s", "`calibrate` for 10%, s", "Regret at 5%")
    for name in names or ROWS:
        with tempfile.TemporaryDirectory() as temporary:
            scratch = Path(temporary)
            run = fit(scratch, "--config=configs/table.yaml", f"--data.task={write_task(Path(folder), name, scratch)}")
            options = [
                f"--ckpt_path={run.folder}/model.ckpt",
                "--max_infeasibility=0.1",
                f"--output={scratch}/safe.ckpt",
            ]
            calibration = run_python(scratch, "-m", "surefoot", "calibrate", *options)
        print_row(name, f"{run.seconds:.1f}", f"{calibration.seconds:.1f}", f"{run.result['matched_regret']:.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
