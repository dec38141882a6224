"""Checks the module's settings, and picks out those of its network."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import fields
from numbers import Real
from typing import Any

from dtsp.base import TourNetwork
from dtsp.designs import DESIGNS, Design, Geometric, Own
from dtsp.figures import TARGETS
from surefoot_base.classes import import_class
from surefoot_base.errors import InputError, require, suggestion

_SHARED = [field.name for field in fields(Design)]


def check_settings(settings: Mapping[str, Any]) -> None:
    """Refuse the first setting of training or decoding that makes no sense."""

    def check(name: str, holds: bool, expected: str) -> None:
        require(holds, f"model.{name}", settings[name], expected)

    known = settings["network"] in DESIGNS or "." in str(settings["network"])
    check("network", known, f"one of {', '.join(DESIGNS)}, or the path of a class, such as my_module.MyNetwork")
    check("alpha", 0 < settings["alpha"] < 1, "above 0 and below 1")
    check("learning_rate", 0 < settings["learning_rate"] < math.inf, "above 0")
    for name in ("return_weight", "weight_decay", "warmup_steps"):
        check(name, 0 <= settings[name] < math.inf, "at least 0")
    check("target", settings["target"] in TARGETS, f"one of {', '.join(TARGETS)}")
    check("offset", math.isfinite(settings["offset"] or 0), "a finite number")
    offsets = settings["offsets"]
    check("offsets", len(offsets) > 0 and all(map(math.isfinite, offsets)), "one or more finite numbers")


def design_of(settings: Mapping[str, Any]) -> Design:
    """The network's settings: its `network_args`, and those that the module also takes as arguments of its own."""
    network, geometric = settings["network"], _changed(settings, Geometric)
    if network == "local" and geometric:
        # The `_fast` configs name the local network, and commands add the geometric one's options to them.
        warnings.warn(f"model.{next(iter(geometric))} selects the geometric network.", stacklevel=3)
        network = "geometric"
    for name in sorted(geometric.keys() - {"distance_terms"}) if network != "geometric" else ():
        require(False, f"model.{name}", settings[name], "left out, unless model.network is geometric")
    shared = {name: settings[name] for name in _SHARED}
    if network not in DESIGNS:
        return Own(**shared, kind=import_class(network, TourNetwork), arguments=dict(settings["network_args"] or {}))
    design = DESIGNS[network]
    defaults, given = _own_defaults(design), _changed(settings, design)
    for name, value in (settings["network_args"] or {}).items():
        where = f"model.network_args.{name}"
        if name not in defaults:
            known = f"The {network} network's are {', '.join(defaults)}."
            raise InputError(f"{where}: no such setting.{suggestion(name, defaults)} {known}")
        kind = type(defaults[name])
        fits = isinstance(value, Real) and math.isfinite(value) and kind(value) == value
        require(fits, where, value, {bool: "true or false", int: "a whole number"}.get(kind, "a number"))
        require(given.get(name, value) == value, where, value, f"the same as model.{name}, {given.get(name)}")
        given[name] = kind(value)
    return design(**shared, **given)


def _own_defaults(design: type[Design]) -> dict[str, Any]:
    return {field.name: field.default for field in fields(design) if field.name not in _SHARED}


def _changed(settings: Mapping[str, Any], design: type[Design]) -> dict[str, Any]:
    """The module's arguments that belong to one network, where they differ from their defaults."""
    defaults = _own_defaults(design)
    return {name: settings[name] for name in defaults if settings.get(name, defaults[name]) != defaults[name]}
