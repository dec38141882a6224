"""`surefoot backtest`."""

from pathlib import Path

from surefoot_base.errors import InputError


def backtest(
    task: str,
    start: str,
    output: str,
    risk: float = 0.05,
    refit_every: int | None = None,
    forecaster: str | None = None,
) -> None:
    """Decide each instance from a date on, knowing only the past, and compare with foresight and with baselines.

    Args:
        task: A task file with `time`, or a routing task with a `log`.
        start: The first date to decide.
        output: The folder for the decisions, result.json and report.html.
        risk: The share of plans that may break a constraint.
        refit_every: Periods between refits. By default, as the task says.
        forecaster: `linear`, `trees`, `mlp` or a regressor's import path. By default they compete.
    """
    from datamodules.readers.mappings import read_mapping
    from surefoot.cli.run_files import print_figures

    if any(path.is_file() for path in (Path(output), *Path(output).parents)):
        raise InputError(f"{output}: must be a folder, but a file is in the way.")
    if "log" in (key.strip().lower() for key in read_mapping(task, as_text=True)):
        from surefoot.habits import backtest_routes

        print_figures(backtest_routes(task, start, output, refit_every))
    else:
        import surefoot
        from surefoot.backtests.summary import comparison, scope

        result = surefoot.backtest(surefoot.Policy(task, risk, forecaster=forecaster), None, start, refit_every)
        result.write(output)
        header, rows = comparison(result.figures)
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        print(f"{scope(result.figures)}\n")
        for title, *cells in (header, *rows):
            print("  ".join([title.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip())
    print(f"\nReport: {Path(output, 'report.html')}")
