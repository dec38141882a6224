"""Checkpoints of decisions, from format 1 to format 2."""

from typing import Any

_MOVED = {
    "odece.module.": "odece.training.module.",
    "odece.method.": "odece.training.odece.",
    "odece.recipe.": "odece.training.recipe.",
    "odece.baselines.": "odece.training.baselines.",
    "odece.predictors.": "odece.forecasting.predictors.",
}
_ASSUMED_WIDTH = 4
"""Format 1 kept no range of a column, so this many deviations on either side of its mean stand in."""


def decisions_to_2(checkpoint: dict[str, Any]) -> None:
    """Classes moved, the recipe keeps its own best candidate, and models hold more of what they promise."""
    mark, settings, saved = checkpoint["surefoot"], checkpoint["hyper_parameters"], checkpoint["odece"]
    mark["class"], settings["predictor"] = _moved(mark["class"]), _moved(settings["predictor"])
    if mark["class"] == "odece.training.recipe.Recipe":
        # Such a run went through all of its epochs.
        settings["patience"] = None
    if kept := checkpoint.get("callbacks", {}).get("KeepModel"):
        checkpoint["candidates"] = {"waited": 1} | {name: kept[name] for name in ("least", "step", "weights")}
    saved |= {"refutation": None, "estimator": None, "errors": None, "costs_only_rank": False}
    saved["schema"] |= {"measure": "instances", "layout": None}
    if columns := saved["schema"]["columns"]:
        numeric = [feature for feature in columns["features"] if "mean" in feature]
        columns["ranges"] = {
            each["name"]: [each["mean"] + side * _ASSUMED_WIDTH * each["deviation"] for side in (-1, 1)]
            for each in numeric
        }
    if saved["source"].get("class") == "datamodules.table.datamodule.TableDataModule":
        # Its splits kept every row.
        saved["source"]["arguments"]["drop_outliers"] = False


def _moved(path: str) -> str:
    return next((new + path.removeprefix(old) for old, new in _MOVED.items() if path.startswith(old)), path)
