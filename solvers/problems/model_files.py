"""Linear models from LP and MPS files, read by SCIP."""

import gzip
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pyscipopt import Model

from solvers.programs import Domain
from surefoot_base.errors import InputError
from surefoot_base.files import read_text

_OBJECTIVE_NAME = {
    ".lp": re.compile(r"^\s*(?:min|max)[a-z]*\s+([^\s:]+)\s*:", re.IGNORECASE | re.MULTILINE),
    ".mps": re.compile(r"^\s+N\s+(\S+)", re.MULTILINE),
}


class Row(NamedTuple):
    """`low <= sum(entries[j] * x[j]) <= high`"""

    name: str
    entries: dict[int, float]
    low: float
    high: float


class LinearModel(NamedTuple):
    """A model as its file states it, with the variables in the file's order."""

    variables: list[str]
    domain: Domain
    rows: list[Row]
    objective_name: str | None
    costs: dict[int, float]
    offset: float
    maximise: bool


def read_model(path: str | Path) -> LinearModel:
    """The model in an `.lp` or `.mps` file, which may be gzipped."""
    path = Path(path)
    if path.suffix.lower() != ".gz":
        return parse_model(read_text(path), path)
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as file:
            text = file.read()
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot be read: {error}.") from error
    return parse_model(text, path.with_suffix(""))


def parse_model(text: str, path: Path) -> LinearModel:
    """The model in the `text` of an `.lp` or `.mps` file."""
    suffix = path.suffix.lower()
    if suffix not in _OBJECTIVE_NAME:
        raise InputError(f"{path}: the model must be an .lp or an .mps file, not {path.suffix!r}.")
    model = _read(text, path, suffix)
    variables = sorted(model.getVars(), key=lambda variable: variable.getIndex())
    if not variables:
        raise InputError(f"{path}: the model has no variables. An LP file starts with Minimize or Maximize.")
    places = {variable.name: place for place, variable in enumerate(variables)}
    rows = []
    for number, constraint in enumerate(model.getConss(), 1):
        if (kind := constraint.getConshdlrName()) != "linear":
            raise InputError(
                f"{path}: {constraint.name!r} is not linear (SCIP takes it as {kind}). State the problem in Python."
            )
        entries: dict[int, float] = defaultdict(float)
        # A variable may occur several times in a row.
        terms = model.getConsVars(constraint) or [], model.getConsVals(constraint) or []
        for variable, value in zip(*terms, strict=True):
            entries[places[variable.name]] += value
        sides = _infinite([model.getLhs(constraint), model.getRhs(constraint)]).tolist()
        rows.append(Row(constraint.name or f"row {number}", dict(entries), *sides))
    lower, upper = _infinite([[variable.getLbOriginal(), variable.getUbOriginal()] for variable in variables]).T
    named = _OBJECTIVE_NAME[suffix].search(re.sub(r"\\.*", "", text))
    return LinearModel(
        list(places),
        Domain.of(lower, upper, [variable.vtype() != "CONTINUOUS" for variable in variables]),
        rows,
        named[1] if named else None,
        {place: variable.getObj() for place, variable in enumerate(variables) if variable.getObj()},
        model.getObjoffset(),
        model.getObjectiveSense() == "maximize",
    )


def _read(text: str, path: Path, suffix: str) -> Model:
    model = Model()
    model.hideOutput()
    with tempfile.TemporaryDirectory() as folder:
        copy, complaints = Path(folder, f"model{suffix}"), Path(folder, "errors")
        copy.write_text(text + "\n", encoding="utf-8")
        try:
            with _errors_into(complaints):
                model.readProblem(str(copy))
        except OSError as error:
            first = complaints.read_text(encoding="utf-8", errors="replace").partition("\n")[0]
            cause = first.rpartition("ERROR: ")[2].strip() or str(error)
            raise InputError(f"{path}: is not a valid {suffix[1:].upper()} file: {cause}") from error
    return model


@contextmanager
def _errors_into(path: Path) -> Iterator[None]:
    """SCIP names the line of a fault only on the process's standard error."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with path.open("wb") as file:
            os.dup2(file.fileno(), 2)
            yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def _infinite(values: list) -> np.ndarray:
    """SCIP writes infinity as 1e20."""
    return np.where(np.abs(values) >= 1e20, np.copysign(np.inf, values), values)
