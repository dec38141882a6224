"""What an evaluation measures, and how `result.json` names it."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

from torch import Tensor

from dtsp.metrics import Summary, gaps_percent

Target = Literal["predicted", "offset", "zero", "mean"]
"""The return that decoding aims for: its own prediction, that plus an offset, zero, or the training data's mean."""
TARGETS: tuple[Target, ...] = get_args(Target)

LOSSES = ("loss", "action_loss", "return_loss")
QUANTITIES = (
    *LOSSES,
    "seconds",
    "gain",
    "optimal_length",
    *(f"{source}_{measure}" for source in ("model", "heuristic", *TARGETS) for measure in ("gap", "length")),
)
LOGGED = {
    **{name: name for name in LOSSES},
    "length": "model_length",
    "gap_percent": "model_gap",
    "heuristic_gap_percent": "heuristic_gap",
    "gain_percent": "gain",
    **{f"returns/{target}/length": f"{target}_length" for target in TARGETS},
    **{f"returns/{target}/gap_percent": f"{target}_gap" for target in TARGETS},
}
"""The quantities that TensorBoard and `lightning test` show, by their names there."""


def tour_quantities(source: str, lengths: Tensor, optima: Tensor) -> dict[str, Tensor]:
    """The lengths (B,) of one source's tours, and their gaps."""
    return {f"{source}_length": lengths, f"{source}_gap": gaps_percent(lengths, optima)}


def result_figures(summaries: Mapping[str, Summary], offset: float) -> dict[str, Any]:
    """Plain data. Lengths cover all `instances`; gaps and the optimal length cover those with `optima`."""

    def of(source: str) -> dict[str, float]:
        gap, length = summaries[f"{source}_gap"], summaries[f"{source}_length"]
        return {"gap_percent": gap.mean, "gap_sd": gap.sd, "length": length.mean, "length_sd": length.sd}

    optimal = summaries["optimal_length"]
    figures: dict[str, Any] = of("model") | {f"heuristic_{name}": value for name, value in of("heuristic").items()}
    figures["gain_percent"] = summaries["gain"].mean
    figures |= {"optimal_length": optimal.mean, "optimal_length_sd": optimal.sd, "optima": optimal.instances}
    figures |= {"instances": summaries["model_length"].instances, "predict_seconds": summaries["seconds"].mean}
    if summaries["offset_length"].instances:
        figures["returns"] = {target: of(target) for target in TARGETS}
        figures["returns"]["offset"]["offset"] = offset
    return figures
