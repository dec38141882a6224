"""Classes by their import paths, which is how configs and checkpoints name a user's own."""

from pkgutil import resolve_name
from typing import Any

from surefoot_base.errors import InputError
from surefoot_base.shadowing import require_reachable


def path_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def import_class(path: str, base: type) -> Any:
    """The subclass of `base` that a path such as `my_module.MyClass` names."""
    try:
        kind = resolve_name(path)
    except (ImportError, AttributeError, ValueError, SyntaxError, NameError) as error:
        require_reachable(path)
        raise InputError(
            f"The class {path!r} cannot be imported: {error}. Is its file in the working folder?"
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise InputError(f"{path!r} is not a subclass of {base.__name__}.")
    if missing := sorted(getattr(kind, "__abstractmethods__", ())):
        raise InputError(f"{path!r} lacks the method {missing[0]!r}.")
    return kind
