"""`surefoot backtest`."""

from pathlib import Path

from surefoot_base.errors import InputError
from surefoot_base.files import refuse_overwriting_folder

RISK = 0.05


def back_test(
    task: str,
    start: str,
    output: str,
    risk: float = RISK,
    refit_every: int | None = None,
    forecaster: str | None = None,
    state: str | None = None,
    group: str | None = None,
) -> None:
    """Decide each instance from a date on, knowing only the past, and compare with foresight and with baselines.

    Args:
        task: A task file with `time`, or a routing task with a `log`.
        start: The first date to decide.
        output: The folder for the decisions, result.json and report.html.
        risk: The share of plans that may break a constraint.
        refit_every: Periods between refits. By default, as the task says.
        forecaster: `linear`, `trees`, `mlp`, `chronos`, or a class's import path. By default the first three compete.
        state: A table of the group and index columns and the state's, at the start. By default all is zero.
        group: The group that the report follows: its cells, with commas between. By default, the one that lost most.
    """
    from datamodules.routes.task import ROUTING_TASK, read_task_file

    keys = read_task_file(task, f"a task file with `time`, or {ROUTING_TASK}")
    if "log" in (key.strip().lower() for key in keys):
        if forecaster is not None or risk != RISK or state is not None or group is not None:
            raise InputError(f"{task}: is a routing task, which takes no --risk, --forecaster, --state or --group.")
        from surefoot.habits import backtest_routes
        from surefoot.reports import habits

        figures = backtest_routes(task, start, output, refit_every)
        days = [day["date"] for day in figures["by_day"]]
        _print_table(f"Days planned: {len(days)}, from {days[0]} to {days[-1]}.", *habits.comparison(figures))
    else:
        import surefoot
        from surefoot.backtests.running import FILES
        from surefoot.backtests.summary import comparison, scope

        policy = surefoot.Policy(task, risk, forecaster=forecaster)
        refuse_overwriting_folder(output, FILES, state, *policy._files())
        result = surefoot.backtest(policy, None, start, refit_every, state)
        result.write(output, group)
        _print_table(scope(result.figures), *comparison(result.figures))
    print(f"\nReport: {Path(output, 'report.html')}")


def _print_table(caption: str, header: list[str], rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print(f"{caption}\n")
    for title, *cells in (header, *rows):
        print("  ".join([title.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip())


# The parser looks a function's own name up in `surefoot`, where `backtest` would import torch just to print the help.
backtest = back_test
