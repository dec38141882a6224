"""Brings all that an earlier release stored up to the present format, as it is read. No other code knows old formats.

A migration turns plain data into plain data. It imports nothing that the data names.
"""

from typing import Any

from surefoot_base.migrations.certificates import risk_to_3
from surefoot_base.migrations.habits import habits_to_3
from surefoot_base.migrations.regressors import regressor_to_3
from surefoot_base.migrations.timed import timed_to_3
from surefoot_base.migrations.to_format_2 import decisions_to_2

FORMAT_VERSION = 3


def upgraded(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """The same checkpoint, changed in place if its format is an earlier one. Those of tours are as ever."""
    mark = checkpoint["surefoot"]
    if mark["family"] == "odece" and mark["version"] < 2:
        decisions_to_2(checkpoint)
    if mark["family"] == "odece" and mark["version"] < 3:
        if checkpoint["odece"]["schema"]["layout"]:
            timed_to_3(checkpoint)
        else:
            regressor_to_3(checkpoint)
            risk_to_3(checkpoint)
    if mark["family"] == "habits" and mark["version"] < 3:
        habits_to_3(checkpoint)
    mark["version"] = FORMAT_VERSION
    return checkpoint
