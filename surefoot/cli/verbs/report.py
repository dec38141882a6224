"""`surefoot report`."""

from pathlib import Path

from surefoot_base.errors import InputError
from surefoot_base.spreadsheets import write_csv

POSITIONAL = True
_FIGURES = (
    *("infeasibility", "regret", "no_solution", "post_hoc_regret", "matched_regret", "certified"),
    *("gap_percent", "heuristic_gap_percent", "instances", "steps", "notice", "normalised_regret"),
)
_LAST_VALIDATION = ("val/infeasibility", "val/regret")


def report(folder: str, output: str | None = None) -> None:
    """Turn run folders into tables and figures, ours beside the papers': as Markdown, CSV and one HTML page.

    Args:
        folder: A sweep's output, or any folder that holds runs.
        output: Where the report goes. By default, `report` in that folder.
    """
    from surefoot.reports.decisions import decision_parts
    from surefoot.reports.document import write_report
    from surefoot.reports.records import read_records
    from surefoot.reports.tours import tour_parts

    records, unfinished = read_records(Path(folder))
    if not records:
        raise InputError(f"{folder}: holds no finished run, which is a folder with a result.json.")
    opening = [f"From {len(records)} finished runs."]
    opening += sorted({record.result["notice"] for record in records if "notice" in record.result})
    if unfinished:
        more = f" and {len(unfinished) - 10} more" if len(unfinished) > 10 else ""
        opening.append(f"Failed or unfinished, and left out: {', '.join(unfinished[:10])}{more}.")
    decisions, tours = ([record for record in records if key in record.result] for key in ("regret", "gap_percent"))
    target = Path(output or Path(folder, "report"))
    write_report(target, opening, [*decision_parts(decisions), *tour_parts(tours)])
    rows = (
        [name, seed, *map(result.get, _FIGURES), *map((result["history"] or [{}])[-1].get, _LAST_VALIDATION)]
        for name, _, seed, _, result in records
    )
    write_csv(target / "runs.csv", ["run", "seed", *_FIGURES, "val_infeasibility", "val_regret"], rows)
    print("\n".join([*opening, f"Wrote report.html, report.md, tables.csv and runs.csv in {target}."]))
