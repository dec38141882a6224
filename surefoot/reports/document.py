"""A report's parts, and writing them as Markdown, CSV and one HTML page."""

import base64
import io
import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment
from matplotlib.figure import Figure

from surefoot_base.files import replacing, write_text
from surefoot_base.spreadsheets import write_csv

NOT_RUN, NONE = "not run", "\N{EN DASH}"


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


class Table(NamedTuple):
    """The first cell names the row."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


class Picture(NamedTuple):
    title: str
    note: str
    file: str
    figure: Figure


Part = Table | Picture

_PAGE = Environment(autoescape=True, trim_blocks=True).from_string("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Surefoot report</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 78rem; margin: 2rem auto; padding: 0 1rem; }
section { overflow-x: auto; } img { max-width: 100%; } table { border-collapse: collapse; }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: left; white-space: nowrap; }
</style>
<h1>Surefoot report</h1>
{% for line in opening %}<p>{{ line }}</p>
{% endfor %}
{% for part in parts %}
<section><h2>{{ part.title }}</h2><p>{{ part.note }}</p>
{% if part.file %}<img alt="{{ part.title }}" src="data:image/png;base64,{{ images[part.file] }}">
{% else %}<table><tr>{% for title in part.header %}<th>{{ title }}</th>{% endfor %}</tr>
{% for row in part.rows %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}</table>
{% endif %}</section>
{% endfor %}
</html>
""")


def write_report(folder: Path, opening: Sequence[str], parts: Sequence[Part]) -> None:
    """Write `report.md` with its pictures, `report.html` and `tables.csv`."""
    images = {}
    for picture in (part for part in parts if isinstance(part, Picture)):
        picture.figure.savefig(image := io.BytesIO(), format="png", dpi=100)
        images[picture.file] = base64.b64encode(image.getvalue()).decode()
        with replacing(folder / picture.file) as temporary:
            temporary.write_bytes(image.getvalue())
    write_text(folder / "report.html", _PAGE.render(opening=opening, parts=parts, images=images))
    blocks = ["# Surefoot report", *map(_escaped, opening), *(block for part in parts for block in _markdown(part))]
    write_text(folder / "report.md", "\n\n".join(filter(None, blocks)) + "\n")
    cells = (cell for part in parts if isinstance(part, Table) for cell in _cells(part))
    write_csv(folder / "tables.csv", ["table", "row", "column", "value", "deviation", "remark"], cells)


def _markdown(part: Part) -> list[str]:
    if isinstance(part, Picture):
        body = f"![{_escaped(part.title)}]({part.file})"
    else:
        rows = [part.header, ["---"] * len(part.header), *part.rows]
        body = "\n".join("| " + " | ".join(_escaped(str(cell)) for cell in row) + " |" for row in rows)
    return [f"## {_escaped(part.title)}", _escaped(part.note), body]


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(text.split()))


def _cells(table: Table) -> Iterator[list[object]]:
    for name, *cells in table.rows:
        for column, cell in zip(table.header[1:], cells, strict=True):
            content = [cell.value, cell.deviation, cell.remark] if isinstance(cell, Number) else [None, None, cell]
            yield [table.title, str(name), column, *content]
