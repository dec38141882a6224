"""The MPS format, free or in fixed columns. Every line is read, or is an error."""

import math
import re

from solvers.problems.linear_model import Draft, Row
from surefoot_base.errors import suggestion

_SENSE = re.compile(r"(max|min)(?:imi[sz]e|imum)?", re.IGNORECASE)
_SENSE_COMMENT = re.compile(r"\*\s*(?:OBJ)?SENSE\s*:?\s*((?:max|min)(?:imi[sz]e|imum)?)\s*", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[ed][+-]?[0-9]+)?|inf(?:inity)?)", re.IGNORECASE)
_NONLINEAR = (
    "SOS",
    "SETS",
    "QUADOBJ",
    "QMATRIX",
    "QSECTION",
    "QCMATRIX",
    "CSECTION",
    "INDICATORS",
    "GENCONS",
    "PWLOBJ",
)
_FIXED_FIELDS = ((1, 3), (4, 12), (14, 22), (24, 36), (39, 47), (49, None))
_FIXED_GAPS = ((3, 4), (12, 14), (22, 24), (36, 39), (47, 49))


def read_mps(text: str, draft: Draft, fixed: bool = False) -> None:
    """Only in `fixed` columns may a name hold spaces, which become underscores."""
    reader = _Reader(draft)
    for draft.line, line in enumerate(text.split("\n"), 1):
        if stated := _SENSE_COMMENT.fullmatch(line):
            reader.sense([stated[1]])
        elif line.strip() and not line.lstrip().startswith("*"):
            reader.read(line, fixed and line[0] == " ")
    reader.finish()


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.section = draft, ""
        self.kinds: dict[str, str] = {}
        self.entries: dict[str, dict[int, float]] = {}
        self.numbers: dict[str, dict[str, float]] = {"RHS": {}, "RANGES": {}}
        self.set_names: dict[str, str] = {}
        self.sense_given = self.in_integers = False
        self.unbounded_integers: set[int] = set()
        self.entry_lines: dict[tuple[str, str], int] = {}
        self.readers = {
            "OBJSENSE": self.sense,
            "OBJSENS": self.sense,
            "OBJNAME": self.objective_name,
            "ROWS": self.row,
            "LAZYCONS": self.row,
            "USERCUTS": self.row,
            "COLUMNS": self.column,
            "RHS": self.sides,
            "RANGES": self.sides,
            "BOUNDS": self.bound,
        }

    def read(self, line: str, fixed: bool) -> None:
        words = line.split()
        first = words[0].upper()
        if self.section == "ENDATA":
            self.draft.fail(f"{words[0][:80]!r} stands after ENDATA. Move it up, or make it a comment with *.")
        known = first in self.readers or first in ("NAME", "ENDATA", *_NONLINEAR)
        # Data lines should be indented, but need not be, and a set of sides is often called RHS.
        heading = len(words) == 1 or self.section in ("", "NAME") or first.startswith("OBJS") or first in _NONLINEAR
        # PuLP names the model after giving its sense, and Gurobi gives lazy constraints a level.
        labelled = (first == "NAME" and not self.kinds) or (first == "LAZYCONS" and len(words) == 2)
        if known and (heading or labelled) and (not line[0].isspace() or len(words) == 1):
            self.section, words = first, [] if labelled else words[1:]
        elif fixed and not "".join(line[start:end] for start, end in _FIXED_GAPS).strip():
            words = [field.replace(" ", "_") for start, end in _FIXED_FIELDS if (field := line[start:end].strip())]
        if not words:
            return
        if self.section in _NONLINEAR:
            self.draft.refuse_nonlinear(f"the section {self.section}")
        if self.section not in self.readers or (len(words) == 1 and not self.section.startswith("OBJ")):
            self.draft.fail(f"expected a section, such as ROWS, or a line of one, but found {line.strip()[:80]!r}.")
        # A field from the third on that starts with $ begins a comment, unless it names a row or a variable.
        for place in range(2, len(words)):
            if words[place][0] == "$" and words[place] not in self.kinds and words[place] not in self.draft.places:
                del words[place:]
                break
        self.readers[self.section](words)

    def sense(self, words: list[str]) -> None:
        if not (stated := _SENSE.fullmatch(" ".join(words))):
            self.draft.fail(f"the sense must be MAX or MIN, not {' '.join(words)[:80]!r}.")
        maximise = stated[1].lower() == "max"
        if self.sense_given and maximise != self.draft.maximise:
            self.draft.fail("the file says both to maximise and to minimise.")
        self.sense_given, self.draft.maximise = True, maximise

    def objective_name(self, words: list[str]) -> None:
        self.draft.objective_name = words[0]

    def row(self, words: list[str]) -> None:
        kind, name = words[0].upper(), words[1]
        if kind == "N" and len(words) == 6:
            self.draft.fail("the model has several objectives. Weigh them into one.")
        if len(words) != 2 or kind not in ("N", "L", "G", "E"):
            self.draft.fail(f"a row is N, L, G or E and then a name, not {' '.join(words)[:80]!r}.")
        if name in self.kinds:
            self.draft.fail(f"there are two rows called {name!r}.")
        self.kinds[name], self.entries[name] = kind, {}
        if kind == "N" and self.draft.objective_name is None:
            self.draft.objective_name = name

    def column(self, words: list[str]) -> None:
        if len(words) == 3 and words[1].upper() == "'MARKER'":
            if words[2].upper() not in ("'INTORG'", "'INTEND'"):
                self.draft.refuse_nonlinear(f"the marker {words[2]}")
            self.in_integers = words[2].upper() == "'INTORG'"
            return
        for row, value in self.pairs(words[1:]):
            if (words[0], row) in self.entry_lines:
                self.draft.fail(
                    f"{words[0]!r} has an entry in {row!r} on line {self.entry_lines[words[0], row]} already, and "
                    "solvers differ on what that means. Keep one, or write their sum."
                )
            self.entry_lines[words[0], row] = self.draft.line
            self.draft.add(self.entries[row], words[0], value)
        if self.in_integers:
            self.draft.integer[self.draft.places[words[0]]] = True
            self.unbounded_integers.add(self.draft.places[words[0]])

    def sides(self, words: list[str]) -> None:
        if len(words) % 2:
            self.one_set(words.pop(0))
        for row, value in self.pairs(words):
            if self.numbers[self.section].setdefault(row, value) != value:
                self.draft.fail(f"{self.section} gives the row {row!r} two values.")

    def bound(self, words: list[str]) -> None:
        draft, kind, rest = self.draft, words[0].upper(), words[1:]
        if kind in ("SC", "SI"):
            draft.refuse_nonlinear("a semi-continuous variable")
        valued = kind in ("LO", "UP", "FX", "LI", "UI")
        if not (valued or kind in ("FR", "MI", "PL", "BV")) or not 1 + valued <= len(rest) <= 3:
            draft.fail(f"expected a bound, such as 'UP BND x 5', but found {' '.join(words)[:80]!r}.")
        # The set's name may be missing, and a bound that needs no value may have one.
        has_value = valued or len(rest) == 3 or [word in draft.places for word in rest] == [True, False]
        value = self.number(rest.pop()) if has_value else 0.0
        if len(rest) == 2:
            self.one_set(rest[0])
        j = draft.declared(rest[-1])
        self.unbounded_integers.discard(j)
        lows = {"LO": value, "LI": value, "FX": value, "FR": -math.inf, "MI": -math.inf}
        highs = {"UP": value, "UI": value, "FX": value, "FR": math.inf, "PL": math.inf}
        # A binary keeps the tighter bounds that it was given before, which is how Gurobi fixes one.
        lows["BV"] = max(draft.lower[j], 0.0)
        highs["BV"] = min(draft.upper[j], 1.0)
        draft.lower[j], draft.upper[j] = lows.get(kind, draft.lower[j]), highs.get(kind, draft.upper[j])
        draft.integer[j] |= kind in ("LI", "UI", "BV")

    def one_set(self, name: str) -> None:
        if (first := self.set_names.setdefault(self.section, name)) != name:
            self.draft.fail(f"{self.section} has two sets, {first!r} and {name!r}. Give all its lines one name.")

    def pairs(self, words: list[str]) -> list[tuple[str, float]]:
        if len(words) % 2:
            self.draft.fail(f"expected pairs of a row and a number, but found {' '.join(words)[:80]!r}.")
        for row in words[::2]:
            if row not in self.kinds:
                self.draft.fail(f"ROWS has no row {row[:80]!r}.{suggestion(row, self.kinds)}")
        return [(row, self.number(word)) for row, word in zip(words[::2], words[1::2], strict=True)]

    def number(self, word: str) -> float:
        if not _NUMBER.fullmatch(word):
            self.draft.fail(f"expected a number but found {word[:80]!r}.")
        return float(word.lower().replace("d", "e"))

    def finish(self) -> None:
        draft, (sides, ranges) = self.draft, self.numbers.values()
        if self.section != "ENDATA":
            draft.fail("the file ends without ENDATA, so it may have been cut short.")
        if draft.objective_name is not None and self.kinds.get(draft.objective_name) != "N":
            draft.fail(f"OBJNAME is {draft.objective_name!r}, but ROWS has no N row of that name.")
        # By the format's convention, an integer with no bound at all is binary.
        for j in self.unbounded_integers:
            draft.upper[j] = 1.0
        for name, kind in self.kinds.items():
            side = sides.get(name, 0.0)
            if name == draft.objective_name:
                draft.costs, draft.offset = self.entries[name], 0.0 - side
            elif kind != "N":  # Any other N row is free, and constrains nothing.
                width = ranges.get(name, 0.0 if kind == "E" else math.inf)
                below, above = (abs(width), 0.0) if kind == "L" or (kind == "E" and width < 0) else (0.0, abs(width))
                low, high = (-math.inf if below == math.inf else side - below), side + above
                draft.rows.append(Row(name, self.entries[name], low, math.inf if above == math.inf else high))
