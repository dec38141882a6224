"""One HTML page that needs no network and runs no script. Whatever users named stays text, in figures too."""

import base64
import io
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from jinja2 import Environment, StrictUndefined
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from surefoot_base.files import write_text

COLOURS = ("#0b6fb8", "#d9730d", "#2a9171", "#c2403d", "#8560a8", "#6b7280", "#b58b00", "#3aa6c9")
"""The colours of `new_figure`'s lines and bars, in order."""

_TEXT_AS_TYPED: Any = {"text.parse_math": False, "text.usetex": False, "axes.formatter.use_mathtext": False}
_STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3af",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
}
_NUMBER = re.compile(r"[^\w]{0,3}(\d.*)?")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


class Table(NamedTuple):
    """Rows of text under a header. Columns of numbers are aligned to the right."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Section(NamedTuple):
    """A heading, and below it paragraphs (strings), tables and figures in their order."""

    title: str
    parts: Sequence[str | Table | Figure]


class _LiteralFigure(Figure):
    """A figure in which `$` is a dollar sign, whenever its texts were made. Ticks are made only while drawing."""

    def draw(self, renderer: RendererBase) -> None:
        with matplotlib.rc_context(_TEXT_AS_TYPED):
            for text in self.findobj(Text):
                text.set_parse_math(False)
            super().draw(renderer)


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (9, 3.4), **options: Any
) -> tuple[Figure, Any]:
    """A figure of `size` inches and its axes, as from `pyplot.subplots`, in which `$` never starts a formula.

    A logarithmic axis writes its ticks as formulas, so give it a plain formatter.
    """
    with matplotlib.rc_context(_STYLE | _TEXT_AS_TYPED):
        figure = _LiteralFigure(figsize=size, layout="constrained")
        return figure, figure.subplots(rows, columns, **options)


def write_page(path: str | Path, title: str, sections: Sequence[Section], opening: Sequence[str] = ()) -> None:
    """Write the page. `opening` holds the paragraphs between the title and the first section."""
    write_text(path, _PAGE.render(title=title, opening=opening, sections=sections))


def _image(figure: Figure) -> str:
    """The figure as an SVG address. The browser sets its text, so names in any script show."""
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "surefoot"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(_NOT_IN_XML.sub("", svg.getvalue()).encode()).decode()


def _alignments(table: Table) -> list[str]:
    """A class for each column: `number` if most of its cells are numbers. The first names the rows."""
    counts = [sum(bool(_NUMBER.fullmatch(str(row[at]))) for row in table.rows) for at in range(len(table.header))]
    return ["number" if at and 2 * count > len(table.rows) else "text" for at, count in enumerate(counts)]


_TEMPLATES = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
_TEMPLATES.filters.update(image=_image, alignments=_alignments)
_TEMPLATES.tests["figure"] = lambda part: isinstance(part, Figure)
_PAGE = _TEMPLATES.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
