"""Prepares the sheets of an `.xlsx` file for calamine, which reads them.

Calamine sets memory aside for every cell up to the furthest, and gives a formula with no saved value as an empty cell.
"""

import io
import re
import zipfile
import zlib
from collections import Counter
from pathlib import Path

from surefoot_base.errors import InputError
from surefoot_base.files import MAX_BYTES

MAX_CELLS = 20_000_000
"""The most cells between a sheet's first and its furthest."""
UNSAVED = "a formula with no saved value"
"""What such a cell holds once it is prepared."""

_FAR_ROWS, _FAR_COLUMNS = 1_000, 100
_FEW = 100
"""Up to this many cells are notes, and no part of the table, if they lie beyond that many empty rows or columns."""
_CELL = re.compile(
    rb'<(?P<space>(?:\w+:)?)c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>.*?</(?P=space)c>', re.DOTALL
)
_NO_VALUE = re.compile(rb"<(?:\w+:)?f\b(?:[^<>]*/>|[^<>]*>[^<>]*</[\w:]+>)\s*(?:<(?:\w+:)?v ?(?:/>|></[\w:]+>)\s*)?</")
_ROWS_MERGED = re.compile(rb'number-rows-spanned="(?!1")')
"""OpenDocument's mark of a merged cell. Calamine would give its other rows as empty."""


def prepared(path: str | Path, content: bytes) -> bytes:
    """A workbook without its far notes, and with `UNSAVED` for each formula that has no value."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path}: unpacks to more than the limit of {MAX_BYTES >> 20} MB. Save it as CSV.")
            members = {name: archive.read(name) for name in archive.namelist()}
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        return content  # Calamine reads an older format, or says what is wrong.
    if _ROWS_MERGED.search(members.get("content.xml", b"")):
        raise InputError(f"{path}: cells that are merged over rows cannot be read from .ods. Save it as .xlsx.")
    sheets = {name: _sheet(path, xml) for name, xml in members.items() if re.search(r"worksheets/[^/]*\.xml$", name)}
    if all(xml == members[name] for name, xml in sheets.items()):
        return content
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, member in (members | sheets).items():
            archive.writestr(name, member)
    return packed.getvalue()


def require_room(path: str | Path, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{path}: a sheet reaches to row {rows:,} and column {columns:,}, which is past the limit of "
            f"{MAX_CELLS:,} cells. Delete what lies outside the table, or save the table as CSV."
        )


def _sheet(path: str | Path, xml: bytes) -> bytes:
    cells = _CELL.findall(xml)
    rows = Counter(int(row) for _, _, row in cells)
    columns = Counter({_number(letters): count for letters, count in Counter(cell[1] for cell in cells).items()})
    last_row, last_column = _last_near(rows, _FAR_ROWS), _last_near(columns, _FAR_COLUMNS)
    require_room(path, last_row, last_column)

    def mended(cell: re.Match[bytes]) -> bytes:
        space, letters, row = cell.groups()
        if int(row) > last_row or _number(letters) > last_column:
            return b""
        # A formula whose value is the empty text has the type `str`.
        if not _NO_VALUE.search(cell[0]) or b't="str"' in cell[0]:
            return cell[0]
        return b'<%bc r="%b%b" t="str"><%bv>%b</%bv></%bc>' % (
            space,
            letters,
            row,
            space,
            UNSAVED.encode(),
            space,
            space,
        )

    has_notes = (last_row, last_column) != (max(rows, default=0), max(columns, default=0))
    return _CELL.sub(mended, xml) if has_notes or _NO_VALUE.search(xml) else xml


def _last_near(counts: Counter[int], far: int) -> int:
    """The last row or column that is not just of far notes, given how many cells each has."""
    last, beyond = 0, counts.total()
    for place in sorted(counts):
        if last and place - last > far and beyond <= _FEW:
            break
        last = place
        beyond -= counts[place]
    return last


def _number(letters: bytes) -> int:
    """The number of a column: 1 for A, and 27 for AA."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
