"""The limits on a config's `${...}` references, which multiply where one leads to several others."""

import re
from collections.abc import Iterator
from typing import Any

from surefoot_base.errors import InputError

MAX_DEPTH = 10
MAX_REFERENCES = 1000
"""A reference counts each time that it is followed."""
MAX_CHARACTERS = 200_000
"""Of all that the references stand for."""

_REFERENCE = re.compile(r"\$\{\s*(\.*)([^${}]*)\}")
_TOO_DEEP = re.compile(r"(?:\$\{[^$}]*+)" + f"{{{MAX_DEPTH + 1}}}")

Place = tuple[str, ...]
"""The keys that lead to a setting."""


def require_few_references(config: dict[str, Any]) -> None:
    """Refuse a config that would take too long to resolve."""
    count = characters = 0
    for chain, value in _followed(config, (), config, ()):
        text = str(value)
        count, characters = count + text.count("${"), characters + len(text) * bool(chain[1:])
        if len(chain) > MAX_DEPTH + 1 or _TOO_DEEP.search(text):
            fault = f"is nested deeper than the limit of {MAX_DEPTH}"
        elif count > MAX_REFERENCES or characters > MAX_CHARACTERS:
            fault = f"leads past the limit of {MAX_REFERENCES:,} references, or {MAX_CHARACTERS:,} characters, in all"
        else:
            continue
        option = ".".join(key for key in chain[0][1:] if key != "init_args")
        raise InputError(f"The ${{...}} in the setting {option} {fault}.")


def _followed(
    config: Any, place: Place, value: Any, before: tuple[Place, ...]
) -> Iterator[tuple[tuple[Place, ...], Any]]:
    """Each plain value in or behind a `value`, with the chain of settings that refer to it, and its own place last."""
    if children := _children(value):
        for key, child in children.items():
            yield from _followed(config, (*place, key), child, before)
    elif place not in before:  # OmegaConf names a circle itself, as it does a setting that does not exist.
        yield (*before, place), value
        for dots, keys in _REFERENCE.findall(str(value)):
            target, found = (*place[: -len(dots)], *re.findall(r"[^.\[\]\s]+", keys)), config
            for key in target:
                found = _children(found).get(key) if isinstance(found, dict | list) else found
            yield from _followed(config, target, found, (*before, place))


def _children(value: Any) -> dict[str, Any]:
    pairs = value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ())
    return {str(key): child for key, child in pairs}
