"""A log as plain data and tensors, so that a checkpoint is enough to plan and loads without pickle."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from datamodules.readers.cost_checks import no_road_cost
from datamodules.routes.log import Day, Log
from solvers.fleet.vehicles import Fleet
from solvers.tsp import Instance
from surefoot_base.errors import InputError

LOG_VERSION = 1


def packed(log: Log) -> dict[str, Any]:
    places = log.places
    return {
        "version": LOG_VERSION,
        "ids": list(places.ids),
        "depot": places.start,
        "rule": places.rule,
        "points": None if places.points is None else torch.tensor(places.points),
        "weights": None if places.weights is None else torch.tensor(places.weights),
        "day_first": log.day_first,
        "days": [
            {
                "date": str(day.date),
                "stops": day.stops.tolist(),
                "demands": day.demands.tolist(),
                "fleet": [day.fleet.vehicles, day.fleet.capacity],
                "legs": day.legs.ravel().tolist(),
            }
            for day in log.days
        ],
    }


def unpacked(stored: dict[str, Any]) -> Log:
    if stored["version"] > LOG_VERSION:
        raise InputError("The model of habits was written by a newer Surefoot. Upgrade this one.")
    points, weights = (None if stored[name] is None else stored[name].cpu().numpy() for name in ("points", "weights"))
    places = Instance("the model's places", stored["ids"], points, stored["rule"], weights, start=stored["depot"])
    if weights is not None:
        places = replace(places, no_road=no_road_cost(weights))
    return Log(places, [_day(**day) for day in stored["days"]], stored.get("day_first"))


def _day(date: str, stops: list[int], demands: list[float], fleet: list[Any], legs: list[int]) -> Day:
    return Day(np.datetime64(date), np.array(stops), np.array(demands), Fleet(*fleet), np.array(legs).reshape(-1, 2))
