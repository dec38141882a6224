"""YAML files of settings, such as tasks and sweeps."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from datamodules.readers.names import fold
from surefoot_base.errors import InputError, suggestion
from surefoot_base.files import read_text

MAX_BYTES = 1 << 20
MAX_ENTRIES = 200_000
"""The most keys and values in a file, counting what an alias stands for each time that it is used."""
_QUOTE = ' A name with a bracket, a brace, a colon or a star needs quotation marks, as in "need[{step}]". So does "-".'


def read_mapping(path: str | Path, as_text: bool = False) -> dict[str, Any]:
    """A file of `key: value` lines, with no key given twice. `as_text` keeps names like `no` and `007` as typed."""
    text = read_text(path, MAX_BYTES)
    advice = " Indent with spaces alone." if "\n\t" in text else _QUOTE
    # Editors and web pages put in tabs and no-break spaces unseen, which YAML does not take for space.
    text = text.expandtabs(4).replace("\N{NO-BREAK SPACE}", " ")
    loader = yaml.BaseLoader if as_text else yaml.SafeLoader
    try:
        _checked_size(path, yaml.compose(text, loader), {})
        content = yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: this is not valid YAML: {error.problem}.{advice}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid YAML: {str(error).splitlines()[0]}.") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: the file must hold lines of the form `key: value`.")
    return content


def check_keys(where: str, given: Collection[str], allowed: Collection[str]) -> None:
    for key in given:
        if key not in allowed:
            hint = suggestion(str(key), allowed) or f" The keys are {', '.join(allowed)}."
            raise InputError(f"{where}: there is no key {key!r}.{hint}")


def folded(where: str, given: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    """A mapping whose keys are spelt as in `keys`, whatever their letter case."""
    spelt = {fold(key): key for key in keys}
    entries = {spelt.get(fold(str(key)), fold(str(key))): value for key, value in given.items()}
    if len(entries) < len(given):
        raise InputError(f"{where} gives a key twice, in different letter case.")
    check_keys(where, entries, keys)
    return entries


def _checked_size(path: str | Path, node: yaml.Node | None, sizes: dict[int, int]) -> int:
    """How many entries a node stands for. A repeated key is refused, since the loader would silently keep the last."""
    if not isinstance(node, yaml.CollectionNode):
        return 1
    if id(node) in sizes:
        return sizes[id(node)]
    sizes[id(node)] = MAX_ENTRIES  # A node that holds itself has no end.
    children = node.value
    if isinstance(node, yaml.MappingNode):
        children = [part for pair in node.value for part in pair]
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise InputError(f"{path}, line {key.start_mark.line + 1}: {key.value!r} is given twice.")
            seen.add(key.value)
    sizes[id(node)] = 1 + sum(_checked_size(path, child, sizes) for child in children)
    if sizes[id(node)] > MAX_ENTRIES:
        raise InputError(
            f"{path}, line {node.start_mark.line + 1}: with its aliases written out, the file has more than the limit "
            f"of {MAX_ENTRIES:,} entries."
        )
    return sizes[id(node)]
