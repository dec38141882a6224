"""Public holidays, by the `holidays` package. It is imported only by a task that names a region."""

from functools import cache
from typing import Any

import numpy as np

from surefoot_base.errors import InputError


def require_region(given: Any) -> str:
    """A country or region that the package knows, such as `US` or `DE-BY`."""
    # YAML reads Norway's NO as false.
    region = "NO" if given is False else str(given).strip().upper().replace("_", "-")
    try:
        _holidays_in(region, 2020)
    except NotImplementedError as error:
        raise InputError(
            f"`holidays` must be the code of a country or a region, such as US or DE-BY, not {given!r}."
        ) from error
    return region


def is_holiday(region: str, days: np.ndarray) -> np.ndarray:
    """Whether each of some `days`, counted from 1970, is a public holiday."""
    years = np.unique(days.astype("datetime64[D]").astype("datetime64[Y]").astype(int)) + 1970
    return np.isin(days, np.concatenate([_holidays_in(region, year) for year in years.tolist()]))


@cache
def _holidays_in(region: str, year: int) -> np.ndarray:
    import holidays

    country, _, part = region.partition("-")
    dates = holidays.country_holidays(country, subdiv=part or None, years=year)
    return np.array(list(dates), "datetime64[D]").astype(int)
