"""`surefoot report`."""

from pathlib import Path

POSITIONAL = True


def report(folder: str, output: str | None = None) -> None:
    """Turn run folders into tables and figures, beside a paper's on its own problems: as Markdown, CSV and HTML.

    Args:
        folder: A sweep's output, or any folder that holds runs.
        output: Where the report goes. By default, `report` in that folder.
    """
    from surefoot.reports.runs import report_runs

    target = Path(output or Path(folder, "report"))
    opening = report_runs(Path(folder), target)
    print("\n".join([*opening, f"Wrote report.html, report.md, tables.csv and runs.csv in {target}."]))
