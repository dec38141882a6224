"""Libraries that are installed only with one of the package's extras."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from surefoot_base.errors import InputError


def import_extra(module: str, extra: str, path: str | Path) -> ModuleType:
    """The module that reading `path` needs, or a message that says how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.replace("_", "-")
        raise InputError(
            f"{path}: reading it needs Surefoot's extra {extra!r}. Run `pip install {package}`, or save it as CSV."
        ) from error
