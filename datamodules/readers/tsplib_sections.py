"""The layout of a TSPLIB file: `KEY : value` lines, and sections of numbers."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from datamodules.readers.numbers import quoted
from surefoot_base.errors import InputError, suggestion
from surefoot_base.files import read_text

KEYS = ("NAME", "TYPE", "COMMENT", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT")
IDLE_KEYS = ("NODE_COORD_TYPE", "DISPLAY_DATA_TYPE")
SECTIONS = ("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION", "FIXED_EDGES_SECTION", "TOUR_SECTION")

_KEYWORD = re.compile(r"([A-Za-z_]+)\s*([:=]?)\s*(.*)")


class Line(NamedTuple):
    """Some text, and its place as messages give it."""

    where: str
    text: str


@dataclass
class Sections:
    """Each key or section name with the rest of its line, and each section's lines."""

    path: Path
    entries: dict[str, Line] = field(default_factory=dict)
    bodies: dict[str, list[Line]] = field(default_factory=dict)

    def entry(self, key: str) -> Line:
        if key not in self.entries:
            raise InputError(f"{self.path}: there is no {key}.")
        return self.entries[key]

    def body(self, section: str) -> list[Line]:
        self.entry(section)
        return self.bodies[section]

    def words(self, section: str) -> list[Line]:
        """A section's words, one by one."""
        return [Line(where, word) for where, text in self.body(section) for word in text.split()]

    def choice(self, key: str, known: tuple[str, ...]) -> str:
        """The first word of a key's value, which must be known. Some files add a remark after it."""
        where, text = self.entry(key)
        word = (text.split() or [""])[0]
        if word.upper() not in known:
            raise InputError(f"{where}: {key} {quoted(word)} is not supported. It can be {', '.join(known)}.")
        return word.upper()


def read_sections(path: str | Path) -> Sections:
    """Cut a file up. Letter case, blank lines, `#` comments, a title and a missing `EOF` make no difference."""
    sections = Sections(Path(path))
    body: list[Line] | None = None
    ended = False
    for number, raw in enumerate(read_text(path).split("\n"), 1):
        where, text = f"{path}, line {number}", raw.strip()
        if not text or text.startswith("#"):
            continue
        key, colon, value = match.groups() if (match := _KEYWORD.fullmatch(text)) else ("", "", "")
        key = key.upper()
        if key == "EOF":
            ended = True
        elif ended:
            raise InputError(f"{where}: {quoted(text)} comes after EOF. A TSPLIB file holds one instance.")
        elif key in KEYS + IDLE_KEYS + SECTIONS:
            if key in sections.entries and key != "COMMENT":
                raise InputError(f"{where}: {key} is given a second time.")
            sections.entries[key] = Line(where, value)
            body = sections.bodies.setdefault(key, [Line(where, value)] if value else []) if key in SECTIONS else None
        elif key.endswith("_SECTION") or (colon and sections.entries):
            hint = suggestion(key, KEYS + IDLE_KEYS + SECTIONS)
            raise InputError(f"{where}: {quoted(key)} is not a keyword of a TSP or an ATSP.{hint}")
        elif body is not None:
            body.append(Line(where, text))
        elif sections.entries:
            raise InputError(f"{where}: {quoted(text)} is outside any section, such as NODE_COORD_SECTION.")
    return sections
