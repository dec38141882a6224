"""How stops are named, and found again by name."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence

from datamodules.readers.names import fold
from surefoot_base.errors import InputError, suggestion

_PLAIN_WHOLE = re.compile(r"0|[1-9][0-9]{0,14}")


def stop_ids(names: Sequence[str], where: Callable[[int], str]) -> list[int] | list[str]:
    """Distinct ids: numbers if all names are plain whole ones. A second Bakery becomes `Bakery (2)`, with a warning.

    `where` gives the place in the file of the name at a position.
    """
    ids, taken, renamed = [], set(names), []
    seen: Counter[str] = Counter()
    for position, name in enumerate(names):
        if not name:
            raise InputError(f"{where(position)}: the stop's name is empty.")
        seen[name] += 1
        if seen[name] > 1:
            while (numbered := f"{name} ({seen[name]})") in taken:
                seen[name] += 1
            renamed.append(position)
            name = numbered
        ids.append(name)
    if renamed:
        first, more = renamed[0], f" Likewise {len(renamed) - 1} more." if renamed[1:] else ""
        warnings.warn(
            f"{where(first)}: {names[first]!r} is repeated, so it is called {ids[first]!r}.{more}", stacklevel=2
        )
    return [int(name) for name in ids] if all(map(_PLAIN_WHOLE.fullmatch, ids)) else ids


class StopIndex:
    """Finds a stop as it is spelt, or else whatever its letter case and spacing, if only one stop fits."""

    def __init__(self, ids: Sequence[int | str]) -> None:
        self._exact = {str(name): position for position, name in enumerate(ids)}
        self._folded: dict[str, int | None] = {}
        for name, position in self._exact.items():
            self._folded[_loosely(name)] = None if _loosely(name) in self._folded else position

    def find(self, name: object) -> int | None:
        text = str(name)
        return self._exact[text] if text in self._exact else self._folded.get(_loosely(text))

    def require(self, name: object, where: str, among: object) -> int:
        """The position of a stop that must exist. `where` says who asks, and `among` names the list of stops."""
        if (position := self.find(name)) is None:
            raise InputError(f"{where}: there is no stop {str(name)!r} in {among}.{suggestion(str(name), self._exact)}")
        return position


def _loosely(name: str) -> str:
    """A spreadsheet turns 007 into 7, and pandas turns 7 into 7.0."""
    folded = fold(name)
    return whole[1] if (whole := re.fullmatch(r"0*([0-9]+)(?:\.0+)?", folded)) else folded
