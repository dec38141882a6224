"""Trains on one thread and writes the run's record: `python -m benchmarks.tsp_record RECORD.json OPTIONS...`.

The options are those of `lightning fit`, and the run's folder is `runs/RECORD`. With no options, those in the record
are used again. A run that was interrupted goes on from its last checkpoint, and its CPU time so far still counts.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from surefoot_base.files import write_text

RECORD_VERSION = 1


def cpu_seconds_of(arguments: list[str], ledger: Path) -> float:
    """Run a command to its end. The ledger keeps the CPU time of each attempt, and their sum is returned."""
    before = os.times()
    try:
        subprocess.run(arguments, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True)
    finally:
        after = os.times()
        spent = after.children_user + after.children_system - before.children_user - before.children_system
        with ledger.open("a") as file:
            print(spent, file=file)
    return sum(map(float, ledger.read_text().split()))


def main(path: str, *given: str) -> None:
    record = Path(path)
    options = list(given) or json.loads(record.read_text())["options"]
    root = Path("runs") / record.stem
    root.mkdir(parents=True, exist_ok=True)
    folder = root / "version_0"
    last = folder / "checkpoints" / "last.ckpt"
    if folder.exists() and not last.exists():
        sys.exit(f"{folder} has no checkpoint to go on from. Remove it.")
    command = [sys.executable, "-m", "surefoot", "fit", *options, f"--trainer.default_root_dir={root}"]
    command += ["--data.threads=1", "--trainer.enable_progress_bar=false", *[f"--ckpt_path={last}"] * last.exists()]
    seconds = cpu_seconds_of(command, root / "cpu_seconds.txt")
    config = yaml.safe_load((folder / "config.yaml").read_text())
    data = config["data"]["init_args"]
    content = {
        "version": RECORD_VERSION,
        "options": options,
        "seed": config["seed_everything"],
        "cpu_seconds": round(seconds, 1),
        "model": config["model"]["init_args"],
        "data": data | {"test_file": data["test_file"] and Path(data["test_file"]).name, "cache": None},
        "result": json.loads((folder / "result.json").read_text()),
    }
    write_text(record, json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
