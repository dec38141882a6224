"""Surefoot's front door: `Policy` and its kin. They load on first use, so commands start quickly."""

from typing import TYPE_CHECKING, Any

from surefoot_base.errors import InputError
from surefoot_base.lazy import lazy_names
from surefoot_base.shadowing import require_own_packages

if TYPE_CHECKING:
    from odece.forecasting.forecaster import Forecaster
    from surefoot.backtests.running import backtest
    from surefoot.policy import Policy, load
    from surefoot.routing import route

__all__ = ["Forecaster", "InputError", "Policy", "backtest", "load", "route"]
_find = lazy_names(
    __name__,
    {"Forecaster": "policy", "Policy": "policy", "load": "policy", "backtest": "backtests.running", "route": "routing"},
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        require_own_packages()
    return _find(name)
