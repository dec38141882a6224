"""The report of runs as files: its sections as an HTML page, as Markdown with pictures, and as CSV."""

import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from surefoot.reports.page import Section, Table, write_page
from surefoot_base.files import replacing, write_text
from surefoot_base.spreadsheets import write_csv

NOT_RUN = "not run"
NONE = "\N{EN DASH}"
_TITLE = "Surefoot report"


class Number(NamedTuple):
    value: float
    deviation: float | None = None
    style: str = ".3f"
    remark: str = ""

    @classmethod
    def mean(cls, values: Sequence[float | None], style: str = ".3f") -> "Cell":
        """Over seeds, with a remark where some are undefined."""
        defined = [value for value in values if value is not None]
        if not defined:
            return "undefined" if values else NOT_RUN
        remark = f"{len(defined)} of {len(values)} seeds" if len(defined) < len(values) else ""
        return cls(statistics.fmean(defined), statistics.stdev(defined) if len(defined) > 1 else None, style, remark)

    def __str__(self) -> str:
        spread = "" if self.deviation is None else f" ± {self.deviation:{self.style}}"
        return f"{self.value:{self.style}}{spread}" + (f" ({self.remark})" if self.remark else "")


Cell = Number | str


def table_section(title: str, note: str, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> Section:
    """A table under its title and a note. The first cell of a row names it."""
    return Section(title, [note, Table(header, rows)])


def write_report(folder: Path, opening: Sequence[str], sections: Sequence[Section]) -> None:
    """Write `report.html`, `tables.csv` and `report.md`, whose pictures are named by their figures' labels."""
    write_page(folder / "report.html", _TITLE, sections, opening)
    blocks = [f"# {_TITLE}", *map(_escaped, opening)]
    cells: list[list[object]] = []
    for section in sections:
        blocks.append(f"## {_escaped(section.title)}")
        for part in section.parts:
            if isinstance(part, str):
                blocks.append(_escaped(part))
            elif isinstance(part, Table):
                blocks.append(_markdown(part))
                cells += _cells(section.title, part)
            else:
                picture = f"{part.get_label()}.png"
                with replacing(folder / picture) as temporary:
                    part.savefig(temporary, dpi=100)
                blocks.append(f"![{_escaped(section.title)}]({picture})")
    write_text(folder / "report.md", "\n\n".join(blocks) + "\n")
    write_csv(folder / "tables.csv", ["table", "row", "column", "value", "deviation", "remark"], cells)


def _markdown(table: Table) -> str:
    rows = [table.header, ["---"] * len(table.header), *table.rows]
    return "\n".join("| " + " | ".join(_escaped(str(cell)) for cell in row) + " |" for row in rows)


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(text.split()))


def _cells(title: str, table: Table) -> Iterator[list[object]]:
    for name, *cells in table.rows:
        for column, cell in zip(table.header[1:], cells, strict=True):
            content = [cell.value, cell.deviation, cell.remark] if isinstance(cell, Number) else [None, None, cell]
            yield [title, str(name), column, *content]
