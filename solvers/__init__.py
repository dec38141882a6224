"""What is optimised, and how. The names load on first use, so that importing one part does not cost them all."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from surefoot_base.errors import InputError

if TYPE_CHECKING:
    from solvers.linear import solve_linear
    from solvers.solutions import Solutions, Status

__all__ = ["InputError", "Solutions", "Status", "solve_linear"]
_HOMES = {"Solutions": "solutions", "Status": "solutions", "solve_linear": "linear"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'solvers' has no attribute {name!r}")
    return getattr(import_module(f"solvers.{_HOMES[name]}"), name)
