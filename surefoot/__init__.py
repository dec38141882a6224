"""Surefoot's front door: `Policy`, `load` and `backtest`. They load on first use, so commands start quickly."""

from typing import TYPE_CHECKING, Any

from surefoot_base.errors import InputError
from surefoot_base.lazy import lazy_names
from surefoot_base.shadowing import require_own_packages

if TYPE_CHECKING:
    from surefoot.backtests.running import backtest
    from surefoot.policy import Policy, load

__all__ = ["InputError", "Policy", "backtest", "load"]
_find = lazy_names(__name__, {"Policy": "policy", "load": "policy", "backtest": "backtests.running"})


def __getattr__(name: str) -> Any:
    if name in __all__:
        require_own_packages()
    return _find(name)
