"""YAML files of settings, such as tasks and sweeps."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from surefoot_base.errors import InputError, suggestion
from surefoot_base.files import read_text


def read_mapping(path: str | Path, as_text: bool = False) -> dict[str, Any]:
    """A file of `key: value` lines, with no key given twice. `as_text` keeps names like `no` and `007` as typed."""
    text, loader = read_text(path), yaml.BaseLoader if as_text else yaml.SafeLoader
    try:
        _refuse_repeats(path, yaml.compose(text, loader), set())
        content = yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: this is not valid YAML: {error.problem}.") from error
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


def _refuse_repeats(path: str | Path, node: yaml.Node | None, visited: set[int]) -> None:
    """The loader would silently keep the last."""
    if not isinstance(node, yaml.CollectionNode) or id(node) in visited:
        return
    visited.add(id(node))
    children = node.value
    if isinstance(node, yaml.MappingNode):
        children, seen = [value for _, value in node.value], set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise InputError(f"{path}, line {key.start_mark.line + 1}: {key.value!r} is given twice.")
            seen.add(str(key.value))
    for child in children:
        _refuse_repeats(path, child, visited)
