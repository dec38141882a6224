"""The report of a folder of runs: which sections it has, and its table with a line for each run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from surefoot.cli.run_files import spelt
from surefoot.reports.decisions import decision_sections
from surefoot.reports.document import write_report
from surefoot.reports.records import Record, grouped, read_records, varying
from surefoot.reports.results import plain_figures, results_table
from surefoot.reports.tasks import sort_into_tasks
from surefoot.reports.tours import tour_sections
from surefoot_base.errors import InputError, counted
from surefoot_base.spreadsheets import write_csv


def report_runs(folder: Path, target: Path) -> list[str]:
    """Write the report into the folder `target`, and return its opening lines."""
    records, unfinished = read_records(folder)
    if not records:
        raise InputError(f"{folder}: holds no finished run, which is a folder with a config.yaml and a result.json.")
    opening = [f"From {counted(len(records), 'finished run')}."]
    opening += sorted({record.result["notice"] for record in records if "notice" in record.result})
    if unfinished:
        more = f" and {len(unfinished) - 10} more" if len(unfinished) > 10 else ""
        opening.append(f"Failed or unfinished, and left out: {', '.join(unfinished[:10])}{more}.")
    by_subject = grouped(records, _subject)
    sections = [
        *decision_sections(by_subject.get("decisions", [])),
        *tour_sections(by_subject.get("tours", [])),
        *map(results_table, sort_into_tasks(by_subject.get("other", []))),
    ]
    write_report(target, opening, sections)
    _write_runs(target / "runs.csv", records)
    return opening


def _subject(record: Record) -> str:
    return "decisions" if "regret" in record.result else "tours" if "gap_percent" in record.result else "other"


def _write_runs(path: Path, records: Sequence[Record]) -> None:
    """Each run's settings, as far as they vary, then its test figures and those of its last validation."""
    differing = varying(record.settings for record in records)
    rows = [
        {"run": record.name, "seed": record.seed}
        | {name: _setting(record, name) for name in differing}
        | plain_figures(record)
        | _last_validation(record)
        for record in records
    ]
    header = list(dict.fromkeys(name for row in rows for name in row))
    write_csv(path, header, ([row.get(name) for name in header] for row in rows))


def _setting(record: Record, name: str) -> Any:
    value = record.settings.get(name)
    return spelt(value) if isinstance(value, list) else value


def _last_validation(record: Record) -> dict[str, Any]:
    figures = record.result.get("validation") or (record.result.get("history") or [{}])[-1]
    return {name.replace("/", "_"): value for name, value in figures.items() if name.startswith("val")}
