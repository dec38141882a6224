"""The LP format of CPLEX, as modelling tools write it and people type it. Every word is read, or is an error."""

import math
import re
from collections import deque
from typing import NamedTuple, NoReturn

from solvers.problems.linear_model import Draft, Row

_SECTIONS = {
    "minimise": r"min(?:imi[sz]e|imum)?",
    "maximise": r"max(?:imi[sz]e|imum)?",
    "rows": r"subject\s+to|such\s+that|s\.t\.?|st\.?|lazy\s+constraints(?:\s+[1-3]$)?|user\s+cuts",
    "nonlinear": r"general\s+constraints|semi-continuous|semis?|sos|pwlobj",
    "bounds": r"bounds?",
    "integers": r"generals?|gen|integers?",
    "binaries": r"binary|binaries|bin",
    "end": r"end",
}
_LETTER = r"[^\s+\-*^<>=:\[\]\\\u2212\u2013\u2264\u2265]"
_KEYWORD = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _SECTIONS.items()), re.IGNORECASE)
_TOKEN = re.compile(
    rf"""(?P<keyword>(?:{"|".join(_SECTIONS.values())})(?!{_LETTER}|\[))
    |(?P<label>^[^\s:<>=+]+(?=\s*:))
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf(?:inity)?(?!{_LETTER}|\[))
    |(?P<name>{_LETTER}(?:\([^\s()]*\)|\[[^\[\]^*]*\]|{_LETTER})*)
    |(?P<sign>[+-])|(?P<comparison><=?|=<|>=?|=>|==?)|(?P<colon>:)|(?P<other>\S)""",
    re.IGNORECASE | re.VERBOSE,
)
_LP_SOLVE = re.compile(r";\s*(?://.*)?$|^\s*/[*/]")


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


def read_lp(text: str, draft: Draft) -> None:
    _Reader(_marked(_tokens(text, draft)), draft).read()


def _tokens(text: str, draft: Draft) -> list[_Token]:
    tokens = []
    for draft.line, whole in enumerate(text.split("\n"), 1):
        line = whole.partition("\\")[0].strip()
        if _LP_SOLVE.search(line):
            draft.fail(
                "this looks like lp_solve's LP format, which is not read. Convert it with "
                "`lp_solve -parse model.lp -wfmps model.mps`, and check that the MPS file keeps the sense."
            )
        tokens += [_Token(str(match.lastgroup), match[0], draft.line) for match in _TOKEN.finditer(line)]
    return tokens


def _marked(tokens: list[_Token]) -> deque[_Token]:
    """With `label` for what names a row, and a section's name for a keyword that stands where one can start."""
    marked: deque[_Token] = deque()
    padded = [*tokens, *[_Token("stop", "", 0)] * 2]
    for token, after, later in zip(tokens, padded[1:], padded[2:], strict=False):
        before = marked[-1] if marked else _Token("stop", "", 0)
        if token.kind == "colon" and (before.kind == "label" or before.kind in _SECTIONS):
            continue
        if token.kind == "keyword" and _starts_section(marked, token, after, later):
            token = token._replace(kind=_section(token))
        elif token.kind in ("name", "keyword") and after.kind == "colon":
            token = token._replace(kind="label")
        marked.append(token)
    marked.append(_Token("stop", "", tokens[-1].line if tokens else 1))
    return marked


def _section(keyword: _Token) -> str:
    match = _KEYWORD.fullmatch(keyword.text)
    assert match and match.lastgroup
    return match.lastgroup


def _starts_section(marked: deque[_Token], keyword: _Token, after: _Token, later: _Token) -> bool:
    """Otherwise the keyword is used as a name."""
    if not marked or len(keyword.text.split()) > 1:
        return True
    before, beside = marked[-1], after.line == keyword.line
    if after.kind == "colon":
        return later.line != keyword.line and before.kind not in ("minimise", "maximise")
    if before.kind in ("sign", "comparison") or after.kind == "comparison":
        return False
    if beside and after.kind == "sign" and _section(keyword) not in ("rows", "bounds"):
        return False
    if before.line < keyword.line or before.kind not in ("number", "label"):
        return True
    # In a model on one line, a section may follow the number that ends a row.
    earlier = (marked[-place].kind for place in range(2, len(marked) + 1))
    return before.kind == "number" and next((kind for kind in earlier if kind != "sign"), "") == "comparison"


class _Reader:
    def __init__(self, tokens: deque[_Token], draft: Draft) -> None:
        self.tokens, self.draft = tokens, draft
        self.binaries: list[int] = []

    def read(self) -> None:
        draft = self.draft
        if self.next not in _SECTIONS:
            self.unexpected("Minimize or Maximize, with which an LP file starts,")
        if not any(token.text.lower() == "end" for token in reversed(self.tokens)):
            draft.line = self.tokens[-1].line
            draft.fail("the file has no End, so it may have been cut short. If it is whole, add a last line `End`.")
        if self.next in ("minimise", "maximise"):
            draft.maximise = self.take().kind == "maximise"
            self.objective()
        while self.next not in ("end", "stop"):
            self.section(self.take())
        self.expect("end", "End")
        if self.next != "stop":
            draft.fail(f"{self.take().text[:80]!r} stands after End. Move it up, or make it a comment with \\.")
        for j in self.binaries:
            draft.lower[j], draft.upper[j] = max(draft.lower[j], 0), min(draft.upper[j], 1)

    def section(self, header: _Token) -> None:
        if header.kind in ("minimise", "maximise"):
            self.draft.fail(f"{header.text!r} is a keyword that starts the objective, of which there is one, on top.")
        while not self.at_section:
            if header.kind == "rows":
                self.row()
            elif header.kind == "bounds":
                self.bound()
            elif header.kind == "nonlinear":
                self.draft.refuse_nonlinear(f"the section {header.text!r}")
            else:
                j = self.draft.declared(self.name())
                self.draft.integer[j] = True
                self.binaries += [j] if header.kind == "binaries" else []

    def objective(self) -> None:
        draft = self.draft
        if self.tokens[0].text.lower() == "multi" and self.tokens[1].text == "-":
            draft.fail("the model has several objectives. Weigh them into one.")
        draft.objective_name = self.take().text if self.next == "label" else None
        draft.costs, draft.offset = self.sum("the objective")
        if not self.at_section:
            self.unexpected("+, - or Subject To")

    def row(self) -> None:
        name = self.take().text if self.next == "label" else f"row {len(self.draft.rows) + 1}"
        limits = [-math.inf, math.inf]
        entries, constant = self.sum(repr(name))
        if not entries and self.is_range():
            self.limit(limits, self.take().text, constant, reverse=True)
            entries, constant = self.sum(repr(name))
        if self.next != "comparison":
            self.unexpected(f"+, -, <=, >= or = in {name!r}")
        if constant:
            self.draft.fail(f"{name!r} has the number {constant:g} among its variables. Move it to the right.")
        self.limit(limits, self.take().text, self.number())
        if self.tokens[0].line == self.draft.line and self.next != "label" and not self.at_section:
            if [self.tokens[0].text, self.tokens[1].text] == ["-", ">"]:
                self.draft.refuse_nonlinear(f"the indicator {name!r}")
            self.unexpected(f"the end of {name!r}, whose right side must be one number,")
        self.draft.rows.append(Row(name, entries, *limits))

    def is_range(self) -> bool:
        """Whether variables and a second comparison follow the comparison that is next, as in `2 <= x + y <= 5`."""
        if self.next != "comparison":
            return False
        for place in range(1, len(self.tokens)):
            if self.tokens[place].kind not in ("sign", "number"):
                return self.tokens[place].kind == "name" and self.tokens[place].line == self.tokens[place - 1].line
        return False

    def bound(self) -> None:
        if self.next == "number" and self.tokens[0].text.isalpha() and not self.tokens[1].text.count(">"):
            self.refuse_keyword(self.take())
        first = (self.number(), self.comparison()) if self.next in ("sign", "number") else None
        j = self.draft.variable(self.name())
        limits = [self.draft.lower[j], self.draft.upper[j]]
        if first:
            self.limit(limits, first[1], first[0], reverse=True)
        if not first and self.tokens[0].text.lower() == "free":
            self.take()
            limits = [-math.inf, math.inf]
        elif not first or self.next == "comparison":
            self.limit(limits, self.comparison(), self.number())
        self.draft.lower[j], self.draft.upper[j] = limits

    @staticmethod
    def limit(limits: list[float], comparison: str, value: float, reverse: bool = False) -> None:
        """Set the lower limit, the upper or both. With `reverse`, the value stood on the left."""
        if ("<" if reverse else ">") not in comparison:
            limits[1] = value
        if (">" if reverse else "<") not in comparison:
            limits[0] = value

    def sum(self, owner: str) -> tuple[dict[int, float], float]:
        """Terms joined by signs, as the variables' coefficients and a constant."""
        entries: dict[int, float] = {}
        constant, more = 0.0, self.next in ("sign", "number", "name", "keyword", "other")
        while more:
            factor = self.sign()
            if numbered := self.next == "number":
                number = self.take()
                factor *= float(number.text)
                if self.tokens[0].text == "*":
                    self.take()
                    numbered = False
                elif number.text.isalpha() and self.next != "comparison":
                    self.refuse_keyword(number)
            if self.tokens[0].text == "[":
                self.take()
                self.draft.refuse_nonlinear(owner)
            if numbered and self.next not in ("name", "keyword"):
                constant += factor
            else:
                self.draft.add(entries, self.name(), factor)
            if self.tokens[0].text in ("*", "^"):
                self.draft.refuse_nonlinear(owner)
            more = self.next == "sign"
        return entries, constant

    def sign(self) -> float:
        sign = 1.0
        while self.next == "sign":
            sign *= -1 if self.take().text == "-" else 1
        return sign

    def number(self) -> float:
        return self.sign() * float(self.expect("number", "a number"))

    def name(self) -> str:
        return self.expect("name", "a variable")

    def comparison(self) -> str:
        return self.expect("comparison", "<=, >= or =")

    def expect(self, kind: str, what: str) -> str:
        if self.next != kind:
            self.unexpected(what)
        return self.take().text

    def unexpected(self, what: str) -> NoReturn:
        token = self.take()
        if token.kind == "keyword" or (token.kind == "number" and token.text.isalpha()):
            self.refuse_keyword(token)
        found = "the end of the file" if token.kind == "stop" else repr(token.text[:80])
        self.draft.fail(f"expected {what} but found {'the keyword ' if token.kind in _SECTIONS else ''}{found}.")

    def refuse_keyword(self, token: _Token) -> NoReturn:
        self.draft.fail(f"{token.text!r} is a keyword of the LP format, so it cannot name a variable. Rename it.")

    @property
    def next(self) -> str:
        return self.tokens[0].kind

    @property
    def at_section(self) -> bool:
        return self.next in _SECTIONS or self.next == "stop"

    def take(self) -> _Token:
        token = self.tokens[0] if self.next == "stop" else self.tokens.popleft()
        self.draft.line = token.line
        return token
