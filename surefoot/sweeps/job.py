"""One run's folder within a sweep, and the process that fills it.

run.json     the run's label, and the signature of its settings
log.txt      all that it printed
version_0/   the run folder of `lightning fit`
"""

import json
import logging
import os
import shutil
import sys
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from surefoot.cli import main
from surefoot.sweeps.plan import Run
from surefoot_base.errors import InputError
from surefoot_base.files import read_versioned, write_text

FORMAT_VERSION = 1
RECORD = "run.json"


class Job(NamedTuple):
    """Plain data, so that it can travel to another process or machine."""

    folder: Path
    arguments: list[str]
    working_folder: Path

    @classmethod
    def of(cls, run: Run, output: Path) -> "Job":
        """Record a run. Results from other settings are neither reused nor overwritten."""
        job = cls(output.absolute() / run.name, run.arguments(), Path.cwd())
        record = {"version": FORMAT_VERSION, "label": run.label, "signature": run.signature()}
        before = read_record(job.folder)
        if before and before["signature"] != record["signature"] and (job.finished or job.checkpoint.exists()):
            raise InputError(f"{job.folder} was run with other settings. Delete it, or choose another --output.")
        if before != record:
            write_text(job.folder / RECORD, json.dumps(record) + "\n")
        return job

    @property
    def run_folder(self) -> Path:
        return self.folder / "version_0"

    @property
    def checkpoint(self) -> Path:
        return self.run_folder / "checkpoints" / "last.ckpt"

    @property
    def log(self) -> Path:
        return self.folder / "log.txt"

    @property
    def finished(self) -> bool:
        return (self.run_folder / "result.json").exists()

    def execute(self) -> None:
        """Train, or go on training. This takes over the process's output and working folder."""
        os.chdir(self.working_folder)
        # A run may outlive a sweep that was killed, and its successor must wait for it.
        with FileLock(self.folder / "run.lock"), self.log.open("a", encoding="utf-8") as log:
            if self.finished:
                return
            send_output_to(log.fileno())
            resumed = [f"--ckpt_path={self.checkpoint}"] if self.checkpoint.exists() else []
            if not resumed:
                shutil.rmtree(self.run_folder, ignore_errors=True)
            place = [f"--trainer.default_root_dir={self.folder}", "--trainer.enable_progress_bar=false"]
            # Lightning starts the other devices' processes by repeating what it takes for this one's command.
            sys.argv = ["surefoot", "fit", *self.arguments, *place, *resumed]
            sys.modules["__main__"] = import_module("surefoot.__main__")
            main()


def send_output_to(descriptor: int) -> None:
    """From now on, all that this process prints goes to an open file: from Python, from C and from its children."""
    for number, name in ((1, "stdout"), (2, "stderr")):
        if (old := getattr(sys, name)) is not None:
            old.flush()
        os.dup2(descriptor, number)
        # On Windows the old stream writes by a call that only a console accepts, and would fail on a file.
        new = open(number, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
        setattr(sys, name, new)
        # A handler that was made at import, as Lightning's is, holds on to the old stream.
        for logger in (logging.root, *logging.root.manager.loggerDict.values()):
            for handler in getattr(logger, "handlers", ()):
                if isinstance(handler, logging.StreamHandler) and old is not None and handler.stream is old:
                    handler.setStream(new)


def read_record(folder: Path) -> dict[str, str] | None:
    """What a sweep noted of the run in a folder, if it made that folder."""
    path = folder / RECORD
    return read_versioned(path, FORMAT_VERSION, "run the sweep again") if path.exists() else None


if __name__ == "__main__":
    Job(Path(sys.argv[1]), sys.argv[2:], Path.cwd()).execute()
