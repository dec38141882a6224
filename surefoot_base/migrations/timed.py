"""Checkpoints of tasks with time, from format 2 to format 3.

The history, the past forecasts, the margin and the fitted forecaster carry over. Format 2 kept no plans, so the record
starts with only whether each had failed.
"""

import hashlib
from typing import Any

import numpy as np

from surefoot_base.arrays import packed, unpacked
from surefoot_base.migrations.regressors import Stored

_STEP, _LEAST_MARGIN, _MOST_MARGIN = 0.1, -6.0, 12.0


def timed_to_3(checkpoint: dict[str, Any]) -> None:
    """A run that had not ended has nothing to keep, and starts again."""
    saved = checkpoint["odece"]
    weights, old = unpacked(checkpoint["state_dict"]), unpacked(saved["tracker"])
    checkpoint["odece"] = {"schema": saved["schema"], "source": saved["source"], "timed": None}
    checkpoint["state_dict"] = {}
    checkpoint |= {"optimizer_states": []} if "optimizer_states" in checkpoint else {}
    checkpoint.pop("loops", None)
    if not old:
        return
    layout, panel = saved["schema"]["layout"], old["panel"]
    last = max(old["forecasters"], default=None)
    # Groups now stand in the order in which a fit met them.
    fitted = [] if last is None else old["forecasters"][last]["encoding"]["groups"]
    groups = fitted + [group for group in panel["groups"] if group not in fitted]
    order = [panel["groups"].index(group) for group in groups]
    rows = {"groups": groups, "labels": groups, "first": panel["first"]} | {
        key: panel[key][order] for key in ("values", "present")
    }
    template = None if saved["template"] is None else Stored(saved["template"]).as_template()
    tracker = {
        "units": np.full(len(layout["unknown"]), np.nan),
        "method": old["candidate"] | {"extras": False, "template": template},
        "history": {"rows": rows, "estimates": {}, "stamps": {}},
        "forecasts": {"first": panel["first"], "table": old["forecasts"][order][:, :, None]},
        "first_fit": old["first_fit"],
        "tuning": {"dials": [old["first_margin"], 0.0, 1.0], "can_fail": False, "curve": []},
        "record": _record(old, saved["schema"]),
        "learned": {} if last is None else {last: _learned(old["forecasters"][last], layout, weights)},
    }
    identity = hashlib.sha256(old["forecasts"].tobytes()).hexdigest()
    checkpoint["odece"]["timed"] = packed({"tracker": tracker, "intake": None, "identity": identity})


def _record(old: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    failures, first, layout = old["failures"], old["panel"]["first"], schema["layout"]
    margins, margin = {}, old["first_margin"]
    for place in np.flatnonzero(~np.isnan(failures).all(0)).tolist():
        margin = float(
            np.clip(margin + _STEP * (np.nanmean(failures[:, place]) - old["risk"]), _LEAST_MARGIN, _MOST_MARGIN)
        )
        margins[first + place] = margin
    period, group = np.nonzero(~np.isnan(failures.T))
    problem, unknowns = schema["problem"].get("whole", schema["problem"]), len(layout["unknown"])
    shapes: dict[str, tuple[int, ...]] = {
        "x": (len(problem.get("variables", ())),),
        "state": (0,),
        "known": (len(layout["known"]),),
        "mean": (unknowns,),
    }
    shapes |= {"forecast": (1, unknowns), "realised": ()}
    columns: dict[str, Any] = {name: np.full((len(period), *shape), np.nan) for name, shape in shapes.items()}
    columns |= {name: np.full(len(period), name == "scored") for name in ("issued", "idle", "relaxed", "scored")}
    columns["failed"] = failures[group, period]
    entries = {
        "periods": (first + period).tolist(),
        "groups": [old["panel"]["groups"][each] for each in group],
        "columns": columns,
    }
    settings = {"risk": old["risk"], "first_margin": old["first_margin"], "least_margin": _LEAST_MARGIN}
    return {"settings": settings, "margins": margins, "entries": entries}


def _learned(old: dict[str, Any], layout: dict[str, Any], weights: dict[str, np.ndarray]) -> dict[str, Any]:
    """What training on decisions had added is kept until the next refit."""
    encoding = {name: value for name, value in old["encoding"].items() if name != "groups"}
    shape = *encoding["centre"].shape[:2], len(layout["unknown_columns"])
    features = len(layout["numeric"]) + sum(len(each["shares"]) for each in layout["categorical"])
    young = np.broadcast_to((np.arange(shape[0]) == shape[0] - 1)[:, None, None], shape)
    encoding |= {
        "wide": False,
        "last_year": False,
        "young": young,
        "closures": np.zeros((*shape, 2 * features + 8), bool),
    }
    states = old["states"]
    for number, learner in enumerate(old["candidate"]["learners"]):
        if learner["kind"] == "estimator":
            parts = Stored(states[number]["stored"])["estimators"].parts()
            if learner["name"] == "trees":
                states[number] = {"trees": [each.as_trees() for each in parts]}
            else:
                states[number] = {"stored": [each.as_fitted() for each in parts]}
    slopes, constants = weights["predictor.correction.weight"], weights["predictor.correction.bias"]
    if slopes.any() or constants.any():
        added = np.zeros((*shape[1:], slopes.shape[1] + 1))
        for parameter, constant in zip(layout["unknown"], constants, strict=True):
            added[parameter["cells"], parameter["column"]] = np.append(slopes[parameter["column"]], constant)
        # The forecast is the mean of all the states.
        states[0]["added"] = len(states) * added
    return {"encoding": encoding, "states": {layout["timing"]["lead"]: states}}
