"""Classes by their import paths, which is how configs and checkpoints name a user's own.

Importing a module runs its code. What the caller names may do that, and what a checkpoint names needs their trust.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module, metadata
from typing import Any

from surefoot_base.errors import InputError
from surefoot_base.shadowing import PACKAGES, require_reachable

OWN_PACKAGES = ("surefoot", "surefoot_base", *PACKAGES)
_DEPENDENCIES = ("lightning", "numpy", "scipy", "sklearn", "torch", "torchmetrics")
_OPTIONAL_DEPENDENCIES = ("lightgbm", "xgboost")

_trusted: ContextVar[tuple[str, ...] | None] = ContextVar("trusted", default=None)
"""The modules that the caller has named, or None while no checkpoint is in use."""


@contextmanager
def trusting(modules: Iterable[str] | str | None = None) -> Iterator[None]:
    """Within the block, import only our modules, our dependencies', those already imported, and the named ones.

    A package's name covers its modules, and a block within another also trusts what the outer one does.
    """
    named = [modules] if isinstance(modules, str) else list(modules or ())
    if wrong := [each for each in named if not isinstance(each, str)]:
        raise InputError(f"trust must list the names of modules, such as ['my_module'], not {wrong[0]!r}.")
    token = _trusted.set((*trusted_modules(), *(each.removesuffix(".py") for each in named)))
    try:
        yield
    finally:
        _trusted.reset(token)


def trusted_modules() -> tuple[str, ...]:
    """What the enclosing `trusting` blocks name. A loaded object keeps this, to trust the same when it refits."""
    return _trusted.get() or ()


def path_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def import_class(path: str, base: type | tuple[type, ...]) -> Any:
    """The subclass of `base` that a path such as `my_module.MyClass` names."""
    kind = import_object(path)
    if not (isinstance(kind, type) and issubclass(kind, base)):
        bases = " or ".join(each.__name__ for each in (base if isinstance(base, tuple) else [base]))
        raise InputError(f"{path!r} is not a subclass of {bases}.")
    if missing := sorted(getattr(kind, "__abstractmethods__", ())):
        raise InputError(f"{path!r} lacks the method {missing[0]!r}.")
    return kind


def import_object(path: str) -> Any:
    """Whatever a path names. The caller must check what it is before calling it."""
    walked, *names = str(path).replace(":", ".").split(".")
    try:
        found = _import(walked, path)
        for name in names:
            walked = f"{walked}.{name}"
            is_module = walked in sys.modules or (hasattr(found, "__path__") and not hasattr(found, name))
            found = _import(walked, path) if is_module else getattr(found, name)
    except InputError:
        raise
    except (ImportError, AttributeError, ValueError, SyntaxError, NameError) as error:
        require_reachable(path)
        raise InputError(f"The class {path!r} cannot be imported: {error}. {_remedy(path)}") from error
    return found


def _import(module: str, path: str) -> Any:
    if _trusted.get() is not None and module not in sys.modules and not _is_trusted(module):
        whole = path.rpartition(".")[0] or path
        raise InputError(
            f"The checkpoint names {path!r}, and importing that would run the code of {whole!r}. If you trust it, give "
            f'--trust {whole}, or in Python trust=["{whole}"], or import it first.'
        )
    return import_module(module)


def _is_trusted(module: str) -> bool:
    if any(f"{module}.".startswith(f"{named}.") or named.startswith(f"{module}.") for named in trusted_modules()):
        return True
    # Importing a package's `__main__` would start its program.
    return _is_library(module) and not module.endswith("__main__")


def _is_library(path: str) -> bool:
    package = path.partition(".")[0]
    if package in _OPTIONAL_DEPENDENCIES:
        # Where it is not installed, a file of that name could pass for it.
        return any(metadata.distributions(name=package))
    return package in (*OWN_PACKAGES, *_DEPENDENCIES)


def _remedy(path: str) -> str:
    if _is_library(path):
        return f"The installed version of {path.partition('.')[0]} has no such class."
    return "Is its package installed, or its file in the working folder?"
