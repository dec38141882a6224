"""Where a sweep's jobs run: each in a process of its own, here or on a Dask cluster. Both yield jobs as they end."""

import multiprocessing
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from multiprocessing.connection import wait
from typing import Any

from surefoot.sweeps.job import Job
from surefoot_base.errors import InputError

_PRELOADED = [
    "surefoot.cli.lightning_cli",
    "datamodules.mdkp",
    "datamodules.alloy",
    "datamodules.costs",
    "dtsp",
    "torch._dynamo",
    "torch.utils.tensorboard",
]


def run_locally(jobs: Sequence[Job], workers: int, threads: int) -> Iterator[Job]:
    """Processes are forked from one that has made the imports, which take longer than a short run."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
    context: Any = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    context.set_forkserver_preload(_PRELOADED)
    waiting = list(reversed(jobs))
    running: dict[Any, tuple[Any, Job]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                job = waiting.pop()
                process = context.Process(target=job.execute)
                process.start()
                running[process.sentinel] = process, job
            for sentinel in wait(list(running)):
                process, job = running.pop(sentinel)
                process.join()
                yield job
    finally:
        for process, _ in running.values():
            process.kill()
            process.join()


def run_on_dask(jobs: Sequence[Job], scheduler: str, threads: int) -> Iterator[Job]:
    """The workers must have Surefoot installed, and see the same files."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'surefoot[dask]'.") from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"There is no Dask scheduler at {scheduler!r}: {error}") from error
    with client:
        futures = {client.submit(_in_subprocess, job, threads, pure=False): job for job in jobs}
        for future in as_completed(futures):
            if future.status != "finished":
                with futures[future].log.open("a", encoding="utf-8") as log:
                    print(f"The Dask worker failed: {future.exception()!r}", file=log)
            yield futures[future]


def _in_subprocess(job: Job, threads: int) -> None:
    """Dask's workers are daemons, which `multiprocessing` allows no children."""
    command = [sys.executable, "-P", "-m", "surefoot.sweeps.job", str(job.folder), *job.arguments]
    subprocess.run(command, cwd=job.working_folder, env=os.environ | {"OMP_NUM_THREADS": str(threads)}, check=False)
