"""Checks the module's settings."""

import math
from collections.abc import Mapping
from typing import Any

from datamodules.tsp.sources import MAX_TRAINING_NODES
from dtsp.figures import TARGETS
from surefoot_base.errors import require


def check_settings(settings: Mapping[str, Any]) -> None:
    """Refuse the first setting that makes no sense."""

    def check(name: str, holds: bool, expected: str) -> None:
        require(holds, f"model.{name}", settings[name], expected)

    check("nodes", settings["nodes"] in range(2, MAX_TRAINING_NODES + 1), f"one size, from 2 to {MAX_TRAINING_NODES}")
    for name in ("width", "heads", "encoder_layers", "decoder_layers"):
        check(name, settings[name] >= 1, "at least 1")
    check("width", settings["width"] % settings["heads"] == 0, f"a multiple of model.heads, {settings['heads']}")
    check("network", settings["network"] in ("published", "geometric"), "published or geometric")
    check("returns", settings["returns"] in ("length", "bound"), "length or bound")
    seeing = settings["network"] == "geometric" and settings["distance_terms"]
    check("bound_edges", seeing or not settings["bound_edges"], "false, unless the geometric network sees distances")
    check("replanning", settings["replanning"] in range(1_001), "from 0 to 1000")
    check("replanning", settings["bound_edges"] or not settings["replanning"], "0, unless model.bound_edges is true")
    check("detours", 0 <= settings["detours"] <= 1, "from 0 to 1")
    check("detours", settings["replanning"] or not settings["detours"], "0, unless model.replanning is above 0")
    check("alpha", 0 < settings["alpha"] < 1, "above 0 and below 1")
    check("learning_rate", 0 < settings["learning_rate"] < math.inf, "above 0")
    for name in ("return_weight", "weight_decay", "warmup_steps"):
        check(name, 0 <= settings[name] < math.inf, "at least 0")
    check("target", settings["target"] in TARGETS, f"one of {', '.join(TARGETS)}")
    check("offset", math.isfinite(settings["offset"] or 0), "a finite number")
    offsets = settings["offsets"]
    check("offsets", len(offsets) > 0 and all(map(math.isfinite, offsets)), "one or more finite numbers")
