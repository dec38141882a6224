"""From features to the unknown parameters."""

import inspect
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from surefoot_base.classes import import_class, path_of
from surefoot_base.errors import InputError

LEAST_SPREAD = 0.05
"""In deviations of the parameter. Without it, a fit would chase values that repeat exactly, such as a full capacity."""


class Forecast(NamedTuple):
    """Predicted parameters, (B, U) in float64."""

    mean: Tensor
    spread: Tensor | None
    """The size of each one's error, where the predictor gives that."""

    @classmethod
    def joined(cls, parts: Sequence["Forecast"]) -> "Forecast":
        means, spreads = zip(*parts, strict=True)
        return cls(torch.cat(means), None if spreads[0] is None else torch.cat(spreads))


def require_usable(unknown: Tensor) -> None:
    """Stop on a forecast that no solver could take."""
    usable = unknown.abs() < 1e20
    if not usable.all():
        raise InputError(
            f"The predictor gave {unknown[~usable][0].item()} for a parameter. Check the features for extreme values; "
            "if training diverged, lower the learning rate."
        )


class Linear(nn.Linear):
    """Starts Xavier-uniform with zero bias, as in the experiments."""

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)
        nn.init.zeros_(self.bias)


class MLP(nn.Module):
    """`layers` hidden layers of `hidden` units.

    `skip` adds a linear path, from which a regression fit can start. Each of its outputs has one more weight that bends
    it, as a link function would, so the hidden units are not spent on effects that multiply.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        hidden: int = 64,
        layers: int = 1,
        smooth: bool = False,
        skip: bool = False,
    ) -> None:
        super().__init__()
        if hidden < 1 or layers < 1:
            raise InputError(f"An mlp needs at least one layer of one unit, not {layers} of {hidden}.")
        self.body = nn.Sequential()
        for size in [in_features] + [hidden] * (layers - 1):
            self.body.extend([nn.Linear(size, hidden), nn.SiLU() if smooth else nn.ReLU()])
        self.head = nn.Linear(hidden, out_features)
        self.skip = Linear(in_features, out_features) if skip else None
        self.bend = nn.Parameter(torch.zeros(out_features)) if skip else None

    def forward(self, features: Tensor) -> Tensor:
        output = self.head(self.body(features))
        if self.skip is None or self.bend is None:
            return output
        straight = self.skip(features)
        # A parabola near zero, but straight in the tails, so that it extrapolates mildly.
        return output + straight + self.bend * ((4 + straight**2).sqrt() - 2)


def make_network(name: str, given: dict[str, Any], inputs: int, outputs: int) -> nn.Module:
    """`linear`, `mlp`, or a class by its import path, which is told `in_features` and `out_features` if it asks."""
    if name not in ("linear", "mlp") and "." not in name:
        raise InputError(f"predictor must be 'linear', 'mlp', 'trees' or a class's import path, not {name!r}.")
    if name == path_of(nn.Sequential) and "layers" in given:
        return nn.Sequential(*(import_class(path, nn.Module)(**arguments) for path, arguments in given["layers"]))
    kind = {"linear": Linear, "mlp": MLP}.get(name) or import_class(name, nn.Module)
    sizes = {"in_features": inputs, "out_features": outputs}
    arguments = {key: size for key, size in sizes.items() if key in inspect.signature(kind).parameters} | given
    try:
        return kind(**arguments)
    except TypeError as error:
        raise InputError(f"The predictor {name!r} does not fit predictor_args {given}: {error}.") from error


def arguments_of(network: object) -> dict[str, Any] | None:
    """The `predictor_args` that make an `nn.Sequential` of torch's own layers again. None for anything else."""
    if type(network) is not nn.Sequential or not all(type(each).__module__.startswith("torch.nn.") for each in network):
        return None
    layers = []
    for layer in network:
        # torch's layers keep their arguments under the same names. A bias is kept as its weights, or None.
        kept = {
            name: getattr(layer, name) for name in inspect.signature(type(layer)).parameters if hasattr(layer, name)
        }
        layers.append([path_of(type(layer)), kept | ({"bias": kept["bias"] is not None} if "bias" in kept else {})])
    return {"layers": layers}


class Predictor(nn.Module):
    """A network between the scaling of its inputs and of its outputs, which do nothing until `standardise`.

    With features (B, F) the network gives all U unknowns; with (B, U, F) it gives each from its own features. With
    `spread`, its last axis is twice as long: the means, then the logarithms of the spreads.
    """

    feature_mean: Tensor
    feature_scale: Tensor
    unknown_mean: Tensor
    unknown_scale: Tensor

    def __init__(self, network: nn.Module, feature_shape: tuple[int, ...], unknowns: int, spread: bool) -> None:
        super().__init__()
        self.network, self.unknowns, self.spread = network, unknowns, spread
        self.register_buffer("feature_mean", torch.zeros(feature_shape[-1]))
        self.register_buffer("feature_scale", torch.ones(feature_shape[-1]))
        self.register_buffer("unknown_mean", torch.zeros(unknowns, dtype=torch.float64))
        self.register_buffer("unknown_scale", torch.ones(unknowns, dtype=torch.float64))

    @staticmethod
    def outputs(feature_shape: tuple[int, ...], unknowns: int, spread: bool) -> int:
        """The length of the network's last axis."""
        return unknowns // math.prod(feature_shape[:-1]) * (1 + spread)

    def standardise(self, features: Tensor, unknown: Tensor) -> None:
        """Learn the scaling from training data. A constant unknown gets scale zero, and so is predicted exactly."""
        rows = features.flatten(0, -2)
        deviation, mean = torch.std_mean(rows, 0, correction=0)
        self.feature_mean.copy_(mean)
        self.feature_scale.copy_(torch.where(rows.amax(0) > rows.amin(0), 1 / deviation, 0.0))
        # A network that is shared between the unknowns cannot tell them apart, so they share their scaling too.
        deviation, mean = torch.std_mean(unknown.reshape(len(rows), -1), 0, correction=0)
        self.unknown_mean.copy_(mean.repeat(self.unknowns // len(mean)))
        self.unknown_scale.copy_(deviation.repeat(self.unknowns // len(mean)))

    def inputs(self, features: Tensor) -> Tensor:
        return torch.addcmul(-self.feature_mean * self.feature_scale, features, self.feature_scale)

    def targets(self, unknown: Tensor) -> Tensor:
        """(B, U) parameters on the scale of the network's outputs."""
        return (unknown - self.unknown_mean) / torch.where(self.unknown_scale > 0, self.unknown_scale, 1.0)

    def split(self, output: Tensor) -> tuple[Tensor, Tensor | None]:
        """The (B, U) means and the logarithms of the spreads in the network's output."""
        if output[0].numel() != self.unknowns * (1 + self.spread):
            expected = f"{self.unknowns} unknowns" + (" and their spreads" if self.spread else "")
            raise InputError(f"The predictor gives {output[0].numel()} numbers for an instance, which has {expected}.")
        if not self.spread:
            return output.reshape(len(output), -1), None
        mean, log_spread = output.chunk(2, -1)
        log_variance = (2 * log_spread.flatten(1)).clamp(max=8)
        return mean.flatten(1), log_variance.logaddexp(log_variance.new_tensor(2 * math.log(LEAST_SPREAD))) / 2

    def forward(self, features: Tensor) -> Forecast:
        mean, log_spread = self.split(self.network(self.inputs(features)))
        spread = None if log_spread is None else log_spread.double().exp() * self.unknown_scale
        return Forecast(mean.double() * self.unknown_scale + self.unknown_mean, spread)
