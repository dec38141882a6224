"""Whole commands, when they must compile their kernels and afterwards: `python -m benchmarks.start_up FOLDER`.

The folder holds `tsplib/pr1002.tsp`.
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import print_header, print_row, run_python


def main(folder: str) -> None:
    commands = {
        "`surefoot route` on pr1002": ["route", f"--input={folder}/tsplib/pr1002.tsp", "--output={}/tour.json"],
        "`surefoot fit` on the reorder example": [
            "fit",
            "--config=configs/table.yaml",
            "--data.task=examples/reorder/task.yaml",
            "--trainer.default_root_dir={}/run",
        ],
    }
    print_header("Command", "The first time, s", "Afterwards, s")
    for title, words in commands.items():
        with tempfile.TemporaryDirectory() as kernels:
            os.environ["NUMBA_CACHE_DIR"] = kernels
            print_row(title, *(f"{seconds(words):.1f}" for _ in range(2)))


def seconds(words: list[str]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        return run_python(Path(scratch), "-m", "surefoot", *(word.replace("{}", scratch) for word in words)).seconds


if __name__ == "__main__":
    main(*sys.argv[1:])
