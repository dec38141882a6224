"""`surefoot sweep`."""

from pathlib import Path

from solvers.threads import thread_count
from surefoot_base.errors import InputError, require


def sweep(
    config: str,
    output: str,
    workers: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    only: str = "",
    dry_run: bool = False,
) -> None:
    """Train a grid of settings times seeds. Finished runs are skipped, and broken ones resume.

    Args:
        config: The sweep file, such as configs/sweeps/smoke.yaml.
        output: The folder of the runs.
        workers: Local runs at a time. By default, one for each core.
        threads: Threads of each run. By default the cores are shared out, and on Dask each run has one.
        scheduler: The address of a Dask scheduler, to run there instead.
        only: Take just the runs whose folder name holds this text.
        dry_run: List what would be run.
    """
    from tqdm import tqdm

    from surefoot.sweeps.job import Job
    from surefoot.sweeps.plan import plan
    from surefoot.sweeps.workers import run_locally, run_on_dask

    for name, value in {"workers": workers, "threads": threads}.items():
        require(value is None or value >= 1, name, value, "at least 1")
    require(not (scheduler and workers), "workers", workers, "left to the cluster when there is a --scheduler")
    runs = [run for run in plan(config) if only in run.name]
    if not runs:
        raise InputError(f"{config}: no run has {only!r} in its name. List them with --dry_run true.")
    if dry_run:
        print("\n".join(run.name for run in runs))
        return
    pending = [(run, job) for run in runs if not (job := Job.of(run, Path(output))).finished]
    jobs, workers = [job for _, job in pending], workers or thread_count()
    estimates = [run.core_minutes or 0.0 for run, _ in pending]
    expected = ""
    if estimates and all(estimates):
        at_once = 1 if scheduler else min(workers, len(jobs))
        expected = f" Expect about {_duration(sum(estimates) / at_once)}, at {at_once} at a time."
    print(f"{len(runs)} runs: {len(runs) - len(jobs)} finished, {len(jobs)} to go.{expected}")
    if scheduler:
        ended = run_on_dask(jobs, scheduler, threads or 1)
    else:
        ended = run_locally(jobs, workers, threads or max(1, thread_count() // workers))
    failed = []
    for job in tqdm(ended, total=len(jobs), unit=" runs", disable=not jobs, smoothing=0):
        if not job.finished:
            failed.append(job)
            tqdm.write(f"Failed: {job.folder}")
    if failed:
        causes = "".join(f"\n  {job.log}: {_last_words(job.log)}" for job in failed)
        raise InputError(f"{len(failed)} of the {len(runs)} runs failed. The same command tries them again.{causes}")
    print(f"All runs are finished. For tables and figures: surefoot report {output}")


def _last_words(log: Path) -> str:
    lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines() if log.exists() else []
    return lines[-1][:300] if lines else "it ended without a message, perhaps for want of memory."


def _duration(minutes: float) -> str:
    if minutes < 120:
        return f"{max(2, round(minutes))} minutes"
    return f"{minutes / 60:.1f} hours" if minutes < 48 * 60 else f"{minutes / 1440:.0f} days"
