"""The regression fit from which the recipe starts: ridge in closed form, then gradient steps for what is left."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from datamodules.instances import Batch
from odece.forecasting.predictors import MLP, Linear, Predictor
from odece.forecasting.threads import one_thread

_ROWS_AT_ONCE = 4096
_CHECK_EVERY, _PATIENCE = 25, 12


class Descent(NamedTuple):
    """The settings of the gradient steps."""

    steps: int = 3000
    learning_rate: float = 0.01
    batch_size: int = 32


def pace(features: int) -> float:
    """A factor for learning rates. A step of Adam moves a forecast in proportion to the number of features."""
    return min(1, 64 / features)


@one_thread()
def fit_regression(predictor: Predictor, train: Batch, validation: Batch, descent: Descent) -> None:
    """Fit a standardised predictor, by least squares or, if it gives spreads, by Gaussian likelihood.

    The stages are ridge, the linear path with its bends and spreads, and the whole network. Each keeps the weights that
    do best on validation data, so it is used only as far as it beats the one before.
    """
    network, validation = predictor.network, validation.take(slice(_ROWS_AT_ONCE))
    if isinstance(network, Linear):
        _start_from_ridge(predictor, network, train)
        if not predictor.spread:
            return
    elif isinstance(network, MLP) and network.skip is not None and network.bend is not None:
        _start_from_ridge(predictor, network.skip, train)
        _descend(predictor, [*network.skip.parameters(), network.bend], train, validation, descent)
    _descend(predictor, [part for part in network.parameters() if part.requires_grad], train, validation, descent)


def _descend(predictor: Predictor, free: list[nn.Parameter], train: Batch, validation: Batch, descent: Descent) -> None:
    # Loading a policy does without this import.
    from schedulefree import AdamWScheduleFree

    optimizer = AdamWScheduleFree(free, descent.learning_rate * pace(train.features.shape[-1]), warmup_steps=20)
    generator = torch.Generator().manual_seed(0)
    least, best, waited = torch.inf, copy.deepcopy(predictor.state_dict()), 0
    for step in range(descent.steps + 1):
        if step % _CHECK_EVERY == 0 or step == descent.steps:
            optimizer.eval()
            with torch.no_grad():
                score = float(_loss(predictor.eval(), validation))
            waited = 0 if score < least else waited + 1
            if score < least:
                least, best = score, copy.deepcopy(predictor.state_dict())
            if waited == _PATIENCE or step == descent.steps:
                break
            optimizer.train()
        drawn = train.take(torch.randint(len(train.known), (descent.batch_size,), generator=generator))
        _loss(predictor.train(), drawn).backward(inputs=free)
        nn.utils.clip_grad_norm_(free, 1.0)
        optimizer.step()
        optimizer.zero_grad()
    predictor.train().load_state_dict(best)


def ridge(gram: Tensor, cross: Tensor, squares: Tensor, rows: int) -> tuple[Tensor, Tensor]:
    """Weights (F, T) and error variances (T,) for centred X and Y, from `X.T @ X`, `X.T @ Y` and `(Y ** 2).sum(0)`.

    The penalty is the one with the least generalised cross-validation error.
    """
    spectrum, basis = torch.linalg.eigh(gram)
    spectrum, projected = spectrum.clamp(min=0), basis.T @ cross
    damped = spectrum + rows * torch.logspace(-8, 3, 45, dtype=gram.dtype, device=gram.device)[:, None]  # (45, F)
    residuals = (squares - ((2 * damped - spectrum) / damped**2) @ projected**2).clamp(min=0)
    free = (rows - 1 - (spectrum / damped).sum(1, keepdim=True)).clamp(min=0)
    variances = (rows * (residuals + 1e-12) / free**2).nan_to_num()
    chosen = variances.sum(1).argmin()
    return basis @ (projected / damped[chosen, :, None]), variances[chosen]


@torch.no_grad()
def _start_from_ridge(predictor: Predictor, linear: Linear, train: Batch) -> None:
    device, inputs, outputs = linear.weight.device, linear.in_features, linear.out_features // (1 + predictor.spread)
    zeros = predictor.unknown_scale.new_zeros
    products, squares, rows = zeros(inputs, inputs + outputs), zeros(outputs), 0
    for features, unknown in zip(train.features.split(_ROWS_AT_ONCE), train.unknown.split(_ROWS_AT_ONCE), strict=True):
        x = predictor.inputs(features.to(device)).flatten(0, -2).double()
        y = predictor.targets(unknown.to(device)).reshape(len(x), -1)
        products += x.T @ torch.cat([x, y], 1)
        squares, rows = y.square().sum(0) + squares, rows + len(x)
    weights, variances = ridge(products[:, :inputs], products[:, inputs:], squares, rows)
    for layer in [linear, predictor.network.head] if isinstance(predictor.network, MLP) else [linear]:
        layer.weight.zero_()
        layer.bias.zero_()
    linear.weight[: len(variances)] = weights.T
    if predictor.spread:
        linear.bias[len(variances) :] = variances.clamp(1e-5, 100).log() / 2


def _loss(predictor: Predictor, batch: Batch) -> Tensor:
    """Over the unknowns that are not constant."""
    device = predictor.unknown_scale.device
    mean, log_spread = predictor.split(predictor.network(predictor.inputs(batch.features.to(device))))
    error = mean - predictor.targets(batch.unknown.to(device)).to(mean.dtype)
    losses = error**2
    if log_spread is not None:
        losses = losses / (2 * log_spread).exp() / 2 + log_spread
        if predictor.training:
            # Plain likelihood neglects the mean wherever the spread is wide. This weighting is known as beta-NLL.
            losses = losses * log_spread.detach().exp()
    return (losses * (predictor.unknown_scale > 0)).mean()
