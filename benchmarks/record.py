"""Run a benchmark and store what it prints: `python -m benchmarks.record NAME [FOLDER]`, on an idle machine.

The record is `docs/records/NAME.md`. A table of the manual that has the header of a recorded table is a copy of it, and
is replaced too. Figures in prose are left to you, and `tests/test_figures.py` names those that no longer hold.
"""

import os
import re
import subprocess
import sys
from datetime import date
from pathlib import Path

ROOT = Path(__file__).parents[1]
RECORDS = ROOT / "docs" / "records"
PAGES = [ROOT / "docs" / "results.md", ROOT / "docs" / "benchmarks.md"]
TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)


def header(table: str) -> str:
    return table.partition("\n")[0]


def refreshed(page: str, record: str) -> str:
    """The page, with the record's version of each table that they both have."""
    recorded = {header(table): table for table in TABLE.findall(record)}
    return TABLE.sub(lambda table: recorded.get(header(table[0]), table[0]), page)


def main(name: str, folder: str | None = None) -> None:
    command = [sys.executable, "-m", f"benchmarks.{name}", *([folder] if folder else [])]
    printed = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    title = f"# `python -m benchmarks.{name}{' FOLDER' if folder else ''}`"
    record = f"{title}\n\nPrinted on {date.today()}, with {os.cpu_count()} cores.\n\n{printed.strip()}\n"
    (RECORDS / f"{name}.md").write_text(record, encoding="utf-8")
    for page in PAGES:
        page.write_text(refreshed(page.read_text(encoding="utf-8"), record), encoding="utf-8")
    print(record)


if __name__ == "__main__":
    main(*sys.argv[1:])
