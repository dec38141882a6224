"""Linear models from LP and MPS files.

The readers are ours because SCIP's and HiGHS's pass over text that they do not know, which can lose the objective.
"""

from pathlib import Path

from solvers.problems.linear_model import Draft, LinearModel
from solvers.problems.lp_format import read_lp
from solvers.problems.mps_format import read_mps
from surefoot_base.errors import InputError
from surefoot_base.files import read_text

MAX_BYTES = 32 << 20
"""The limit on a model's text. It is enough for about a million coefficients, and takes about a gigabyte to read."""


def read_model(path: str | Path) -> LinearModel:
    """The model in an `.lp` or `.mps` file, which may be gzipped."""
    return parse_model(read_text(path, MAX_BYTES), Path(path))


def parse_model(text: str, path: Path) -> LinearModel:
    """The model in the `text` of a file, whose name gives the format."""
    suffix, draft = Path(path.name.lower().removesuffix(".gz")).suffix, Draft(path)
    if suffix == ".lp":
        read_lp(text, draft)
    elif suffix == ".mps":
        draft = _free_or_fixed(text, path)
    else:
        raise InputError(f"{path}: the model must be an .lp or an .mps file, perhaps with .gz, not {suffix!r}.")
    return draft.finish()


def _free_or_fixed(text: str, path: Path) -> Draft:
    """An MPS file does not say which it is. A fault is reported from the reading that got further."""
    free, fixed = Draft(path), Draft(path)
    try:
        read_mps(text, free)
    except InputError as error:
        try:
            read_mps(text, fixed, fixed=True)
        except InputError:
            if fixed.line > free.line:
                raise
            raise error from None
        return fixed
    return free
