"""The error for anything that a user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The command line prints only the message, so it names the file, place, value and cause."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a misspelt one, or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def require(holds: bool, name: str, value: object, expected: str) -> None:
    """Refuse a setting, as in `require(0 <= alpha <= 1, "alpha", alpha, "between 0 and 1")`."""
    if not holds:
        raise InputError(f"{name} must be {expected}, not {value!r}.")


def counted(count: int, noun: str) -> str:
    """Such as `1 plan` or `2 plans`, for a message."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
