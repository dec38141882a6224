"""Numbers as spreadsheets display them: with a decimal point or comma, thousands separators, percent or a currency."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from datamodules.readers.cells import MISSING, CellError

NO_NUMBER = MISSING | {"none"}
"""`None` is a gap among numbers, though among words it is a category."""
UNSURE_MARK = (
    "may have a decimal mark or a thousands separator. Save the numbers without thousands separators, or with other "
    "than three decimals"
)

_TRUTHS = {"true": 1.0, "false": 0.0}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '") | {
    code + 0xFEE0: code for code in range(ord("!"), ord("~"))
}
"""Typeset minus signs, spaces and apostrophes, and the full-width forms of East Asian keyboards."""
_DIGITS = {
    mark: re.compile(
        rf"(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}(?!,))"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d{{1,9}})?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_UNIT = (
    r"%|(?:US|AU?|CA?|NZ|HK|MX|R|S)?\$|[¢£¥￥\u20a0-\u20bf฿]|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?"
    r"|EUR|USD|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
)
_DISPLAY = re.compile(
    rf"(?P<before>[(+-]? ?(?:(?P<prefix>{_UNIT}) *)?[(+-]?)(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?(?:[eE][+-]?\d+)?)"
    rf"(?P<after>[)-]?(?: *(?P<suffix>{_UNIT}))?\)?)",
    re.ASCII,
)
_ACCOUNTING_ZERO = re.compile(rf"(?:{_UNIT}) *-|- *(?:{_UNIT})")
_SIGNS = {("", ""): "", ("+", ""): "", ("-", ""): "-", ("", "-"): "-", ("(", ")"): "-"}
_PLAIN = dict.fromkeys(b"0123456789.eE+-")


class Amount(NamedTuple):
    """A cell that is a number."""

    sign: str
    digits: str
    unit: str
    marks: str
    """The decimal marks under which it is one: both for `12` and `1.234`, only the comma for `1,5`."""

    def value(self, mark: str) -> float:
        digits, _, exponent = self.digits.lower().partition("e")
        plain = re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".")
        # Moving the exponent gives the float nearest to 0.254 for 25.4%, which dividing by 100 does not.
        return float(f"{self.sign}{plain}e{int(exponent or 0) - 2 * (self.unit == '%')}")


def amount(cell: str) -> Amount | None:
    """A cell's parts, or None if it is no number."""
    cell = cell if cell.isascii() else cell.translate(_TYPOGRAPHY)
    parts = _DISPLAY.fullmatch(cell)
    if parts is None:
        return Amount("", "0", "", ".,") if _ACCOUNTING_ZERO.fullmatch(cell) else None
    before, prefix, digits, after, suffix = parts.groups("")
    sign = _SIGNS.get((before.replace(prefix, "").strip(), after.replace(suffix, "").strip()))
    marks = "".join(mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits))
    if sign is None or not marks or (prefix and suffix):
        return None
    if "." in marks and "," in digits and prefix in ("$", "£", "¥"):
        marks = "."
    return Amount(sign, digits, prefix or suffix, marks)


def is_word(cell: str) -> bool:
    """Whether a cell is a word or a sign, such as `-` or `#DIV/0!`, that a column of numbers cannot have."""
    known = cell.casefold() in NO_NUMBER or cell.casefold() in _TRUTHS or amount(cell)
    return not known and (cell.startswith("#") or not any(map(str.isdigit, cell)))


def sure_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that leaves no doubt about it."""
    return next((found.marks for _, found in _with_separators(cells) if len(found.marks) == 1), None)


def _with_separators(cells: Iterable[str]) -> Iterator[tuple[str, Amount]]:
    """The numbers that hold a point or a comma, each after its cell."""
    for cell in cells:
        if not cell.isdecimal() and (found := amount(cell)) and {".", ","} & set(found.digits):
            yield cell, found


def count_numbers(cells: list[str]) -> tuple[int, int]:
    """How many cells are numbers, and how many are not missing."""
    if (values := _plain_numbers(cells)) is not None:
        count = int((~np.isnan(values)).sum())
        return count, count
    numeric = {cell: amount(cell) is not None for cell in set(cells) if cell.casefold() not in NO_NUMBER}
    present = [numeric[cell] for cell in cells if cell in numeric]
    return sum(present), len(present)


def read_numbers(cells: list[str], settle: Callable[[str], str]) -> np.ndarray:
    """A column as float64, with NaN for missing cells.

    The column's own cells decide its decimal mark. Where they cannot, `settle` gives it for a doubtful cell.
    """
    if (plain := _plain_numbers(cells)) is not None and "." not in "".join(cells):
        return plain
    mark = sure_mark(cells)
    if mark is None:
        doubtful = next((cell for cell, _ in _with_separators(cells)), None)
        mark = settle(doubtful) if doubtful else "."
    if mark == "." and plain is not None:
        return plain
    present = [cell for cell in dict.fromkeys(cells) if cell.casefold() not in NO_NUMBER]
    if all(cell.casefold() in _TRUTHS for cell in present):
        values = {cell: _TRUTHS[cell.casefold()] for cell in present}
    else:
        values = _values(present, mark)
    return np.array([values.get(cell, np.nan) for cell in cells], dtype=np.float64)


def _plain_numbers(cells: list[str]) -> np.ndarray | None:
    """The quick way, for a column that holds only empty cells and numbers as programs write them."""
    if not "".join(cells).translate(_PLAIN):
        with suppress(ValueError):
            filled = cells if all(cells) else [cell or "nan" for cell in cells]
            return np.fromiter(map(float, filled), np.float64, len(cells))
    return None


def _values(cells: list[str], mark: str) -> dict[str, float]:
    values: dict[str, float] = {}
    units: dict[str, str] = {}
    for cell in cells:
        found = amount(cell)
        if found and mark not in found.marks:
            raise CellError(cell, f"mixes decimal marks with the column's {mark!r}")
        if not found or not math.isfinite(value := found.value(mark)):
            raise CellError(cell, "is not a finite number")
        values[cell] = value
        # A bare 0.3 among percentages is 30%, but a bare 30 may have lost its sign.
        if found.unit or abs(value) > 1:
            units.setdefault(found.unit, cell)
    if "%" not in units:
        units.pop("", None)
    if len(units) > 1:
        first, second, *_ = units.values()
        raise CellError(second, f"is not in the unit of {first!r}, in the same column. Write all in one unit")
    return values
