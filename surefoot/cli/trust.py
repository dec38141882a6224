"""`--trust`, which every verb takes: a command that loads a checkpoint imports only what its caller has named."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from surefoot_base.classes import import_object, trusting
from surefoot_base.errors import InputError
from surefoot_base.files import read_text

_CLASS_PATH = re.compile(r"(?<![\w./\\])([A-Za-z_][\w.]*)[.:][A-Z]\w*")
_YAML_FILE = re.compile(r"[^\s\"']+\.ya?ml\b")
_DOTTED = re.compile(r"[^\W\d]\w*([.:]\w+)+")
_MAX_YAML_BYTES = 1 << 20


@contextmanager
def trusting_as_told(arguments: list[str], takes_settings: bool) -> Iterator[list[str]]:
    """Yield the arguments without `--trust`. A verb that `takes_settings` builds what a checkpoint's settings name."""
    named, others = _values_of("--trust", arguments)
    checkpoints = [path for path in _values_of("--ckpt_path", others)[0] if path != "null"]
    modules = [module for value in named for module in re.findall(r"[\w.]+", value)]
    if not checkpoints:
        yield others
        return
    configs = _values_of("--config", others)[0] + _values_of("-c", others)[0]
    given = [word.partition("=")[2] if word.startswith("--") else word for word in others]
    with trusting([*modules, *_modules_in([word for word in given if word not in checkpoints], 2)]):
        if takes_settings:
            _check_stored_settings(checkpoints[-1], with_config=not configs)
        yield others


def _values_of(option: str, arguments: list[str]) -> tuple[list[str], list[str]]:
    """The values that an option is given, and all other arguments."""
    values, others = [], []
    words = iter(arguments)
    for word in words:
        name, has_value, value = word.partition("=")
        if name != option:
            others.append(word)
            continue
        values.append(value if has_value else next(words, ""))
        if not values[-1] or values[-1].startswith("--"):
            raise InputError(f"{option} needs a value.")
    return values, others


def _modules_in(texts: list[str], depth: int) -> Iterator[str]:
    """The modules of the classes that the caller names: in an option, in a config, or in the task of that config."""
    for text in texts:
        if not text.lower().endswith((".yaml", ".yml")):
            yield from _CLASS_PATH.findall(text)
        elif depth and os.path.isfile(text):  # noqa: PTH113
            # Whoever reads the file in earnest will say what is wrong with it.
            with suppress(InputError):
                content = read_text(text, _MAX_YAML_BYTES)
                yield from _CLASS_PATH.findall(content)
                yield from _modules_in(list(set(_YAML_FILE.findall(content))), depth - 1)


def _check_stored_settings(path: str, with_config: bool) -> None:
    """Lightning's parser imports and builds whatever it is given, so this looks at what is stored before it does."""
    from datamodules.readers.mappings import read_mapping
    from surefoot.cli.run_files import folder_of
    from surefoot_base.checkpoints import read_checkpoint

    checkpoint = read_checkpoint(path)
    _check({"class_path": checkpoint["surefoot"]["class"], "init_args": checkpoint.get("hyper_parameters")}, path)
    if with_config and (folder := folder_of(Path(path))):
        _check(read_mapping(folder / "config.yaml"), folder / "config.yaml")


def _check(value: Any, where: str | Path) -> None:
    if isinstance(value, dict | list):
        if isinstance(value, dict) and "class_path" in value:
            _check_class(str(value["class_path"]), where)
        for item in value.values() if isinstance(value, dict) else value:
            _check(item, where)
    elif isinstance(value, str) and value != "${seed_everything}":
        # The parser would read such text as further settings.
        if "${" in value or "class_path" in value:
            raise InputError(f"{where}: holds the setting {value[:80]!r}, which may name any class. Give a --config.")
        if _DOTTED.fullmatch(value) and _may_import(re.split("[.:]", value)[0]):
            import_object(value)


def _may_import(name: str) -> bool:
    """Text such as `tours.txt` only looks like a class's path."""
    return name in sys.modules or find_spec(name) is not None


def _check_class(path: str, where: str | Path) -> None:
    from lightning import Callback, LightningDataModule
    from lightning.pytorch import accelerators, loggers, plugins, profilers, strategies
    from torch import nn

    of_trainers = (Callback, loggers.Logger, profilers.Profiler, strategies.Strategy, accelerators.Accelerator)
    of_plugins = (plugins.Precision, plugins.ClusterEnvironment, plugins.CheckpointIO, plugins.LayerSync)
    bases = (nn.Module, LightningDataModule, *of_trainers, *of_plugins)
    kind = import_object(path)
    if not (isinstance(kind, type) and issubclass(kind, bases)):
        # Only now, since it takes seconds.
        from sklearn.base import BaseEstimator

        if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
            raise InputError(
                f"{where}: names {path!r}, which is no module, DataModule, regressor or part of a Trainer."
            )
