"""The regression fit from which the recipe starts: ridge in closed form, then gradient steps for what is left."""

import copy

import torch
from schedulefree import AdamWScheduleFree
from torch import Tensor

from datamodules.decisions import Batch
from odece.predictors import MLP, Linear, Predictor

_ROWS_AT_ONCE = 4096
_CHECK_EVERY, _PATIENCE = 25, 12


def fit_regression(
    predictor: Predictor, train: Batch, validation: Batch, steps: int, learning_rate: float, batch_size: int
) -> None:
    """Fit a standardised predictor, by least squares or, if it gives spreads, by Gaussian likelihood.

    It keeps the weights that do best on validation data, so a network is used only as far as it beats its ridge start.
    """
    network = predictor.network
    linear = network if isinstance(network, Linear) else network.skip if isinstance(network, MLP) else None
    if linear is not None:
        _start_from_ridge(predictor, linear, train)
    if linear is network and not predictor.spread:
        return
    optimizer = AdamWScheduleFree(network.parameters(), learning_rate, warmup_steps=20)
    validation, generator = validation.take(slice(_ROWS_AT_ONCE)), torch.Generator().manual_seed(0)
    least, best, waited = torch.inf, copy.deepcopy(network.state_dict()), 0
    for step in range(steps + 1):
        if step % _CHECK_EVERY == 0 or step == steps:
            optimizer.eval()
            with torch.no_grad():
                score = float(_loss(predictor.eval(), validation))
            waited = 0 if score < least else waited + 1
            if score < least:
                least, best = score, copy.deepcopy(network.state_dict())
            if waited == _PATIENCE or step == steps:
                break
            optimizer.train()
        drawn = train.take(torch.randint(len(train.known), (batch_size,), generator=generator))
        _loss(predictor.train(), drawn).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    network.load_state_dict(best)
    predictor.train()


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
    device, sums, rows = linear.weight.device, [0.0, 0.0, 0.0], 0
    for features, unknown in zip(train.features.split(_ROWS_AT_ONCE), train.unknown.split(_ROWS_AT_ONCE), strict=True):
        x = predictor.inputs(features.to(device)).flatten(0, -2).double()
        y = predictor.targets(unknown.to(device)).reshape(len(x), -1)
        sums = [total + part for total, part in zip(sums, (x.T @ x, x.T @ y, y.square().sum(0)), strict=True)]  # type: ignore[misc]
        rows += len(x)
    weights, variances = ridge(*sums, rows)  # type: ignore[arg-type, call-arg]
    for layer in [linear, predictor.network.head] if isinstance(predictor.network, MLP) else [linear]:
        layer.weight.zero_()
        layer.bias.zero_()
    linear.weight[: len(variances)] = weights.T
    if predictor.spread:
        linear.bias[len(variances) :] = variances.clamp(1e-5, 100).log() / 2


def _loss(predictor: Predictor, batch: Batch) -> Tensor:
    """Constant unknowns are left out, since their likelihood has no maximum."""
    device = predictor.unknown_scale.device
    mean, log_deviation = predictor.split(predictor.network(predictor.inputs(batch.features.to(device))))
    error = mean - predictor.targets(batch.unknown.to(device)).to(mean.dtype)
    losses = error**2 if log_deviation is None else (error * (-log_deviation).exp()) ** 2 / 2 + log_deviation
    return (losses * (predictor.unknown_scale > 0)).mean()
