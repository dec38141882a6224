"""Ridge, trees, our network and a user's own regressor, fitted to the features of a task with time.

Arrays are over N instances, C cells, K unknown columns and F features. `groups` (N,) numbers the instances' groups.
"""

import copy
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.optim.adamw import adamw

from datamodules.series.panel import mean_of
from odece.forecasting import estimators
from odece.forecasting.predictors import make_network
from odece.forecasting.trees import fit_trees, predict_trees
from surefoot_base.errors import InputError

_PENALTIES = np.logspace(2, -4, 13)
_BLOCKS = 5
_MOST_APART = 4
"""With more unknown columns than this, one regressor or network serves them all."""
_FEWEST_ROWS, _MOST_ROWS = 6, 60_000
"""With fewer rows, the forecast is the recent mean. Of more, trees, networks and regressors get a sample."""
_LEVELS = 100
_STEPS, _BATCH, _CHECK_EVERY = 150, 512, 15
_ADAMW: dict[str, Any] = {"lr": 0.006, "weight_decay": 0.1, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
_ADAMW |= {"fused": True, "amsgrad": False, "maximize": False}


@dataclass(frozen=True)
class Learner:
    """How to fit one forecaster. For a network or an estimator, `name` and `arguments` are as for `predictor`."""

    kind: Literal["ridge", "estimator", "network"]
    name: str
    arguments: dict[str, Any] = field(default_factory=dict, hash=False)


POOLED = Learner("ridge", "pooled ridge")
"""One for each unknown column, over all steps, levels and groups."""
ALL_POOLED = Learner("ridge", "ridge pooled over columns")
SHAPED = Learner("ridge", "ridge of level and shape")
"""One for a period's mean, and one for how each step differs from that."""
SEPARATE = Learner("ridge", "separate ridges")
"""The pooled one, and on its errors one more for each group and cell."""
TREES = Learner("estimator", "trees")
NETWORK = Learner("network", "mlp", {"hidden": 32, "smooth": True, "skip": True})


class Sample(NamedTuple):
    """What a learner is fitted to. A target that is NaN is left out, and costs only its own cell."""

    features: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    """How much each target's error counts, for our own ridges and trees."""
    groups: np.ndarray
    group_count: int
    """Any group that came later has this number."""
    steps: int
    """Among the cells."""

    def take(self, places: np.ndarray) -> "Sample":
        features, target, weight, groups = (part[places] for part in self[:4])
        return Sample(features, target, weight, groups, self.group_count, self.steps)


def fit_learner(learner: Learner, sample: Sample, template: Any = None) -> dict[str, Any]:
    """The fitted state. `template` is an estimator that was given as an object."""
    if learner.kind == "ridge":
        return _fit_ridges(learner, sample)
    pairs, weights = [], []
    for part in _parts(sample.target.shape[2]):
        target = sample.target[:, :, part]
        cells = np.flatnonzero(~np.isnan(target))
        if len(cells) < _FEWEST_ROWS:
            return _fit_ridges(POOLED, sample)
        if len(cells) > _MOST_ROWS:
            cells = np.sort(np.random.default_rng(0).choice(cells, _MOST_ROWS, replace=False))
        instance, cell, column = np.unravel_index(cells, target.shape)
        pairs.append((_with_places(sample, instance, cell, column + part.start), target.ravel()[cells]))
        weights.append(sample.weight[:, :, part].ravel()[cells])
    if learner.kind == "network":
        return {"networks": [_fit_network(learner, *pair) for pair in pairs]}
    if learner.name == "trees":
        return {"trees": [_fit_trees(learner, *pair, weight) for pair, weight in zip(pairs, weights, strict=True)]}
    template = estimators.make_estimator(learner.name, learner.arguments) if template is None else template
    return {"estimators": [estimators.fitted(template, *pair) for pair in pairs], "rows": [x[:20] for x, _ in pairs]}


def _fit_trees(learner: Learner, x: np.ndarray, y: np.ndarray, weight: np.ndarray) -> dict[str, np.ndarray]:
    """Each feature is first rounded to some of its quantiles, since scikit-learn is slow to bin rows with weights."""
    if not np.ptp(weight):
        return fit_trees(x, y, **learner.arguments)
    levels = np.quantile(x[:: len(x) // 5000 + 1], np.linspace(0, 1, _LEVELS), axis=0, method="nearest").T
    pairs = zip(x.T, map(np.unique, levels), strict=True)
    rounded = [own[np.searchsorted((own[1:] + own[:-1]) / 2, feature)] for feature, own in pairs]
    return fit_trees(np.array(rounded).T, y, weight / weight.mean(), **learner.arguments)


def state_to_data(state: dict[str, Any]) -> dict[str, Any]:
    """A fitted state as arrays. A regressor's forecasts for a few rows will show whether it still works."""
    if "estimators" in state and "stored" not in state:
        state["stored"] = list(map(estimators.fitted_to_data, state["estimators"], state["rows"]))
    return {key: part for key, part in state.items() if key not in ("built", "estimators", "rows")}


def state_from_data(data: dict[str, Any]) -> dict[str, Any] | None:
    """None if it must be fitted again."""
    if "stored" not in data:
        return data
    fitted = list(map(estimators.fitted_from_data, data["stored"]))
    return None if any(each is None for each in fitted) else data | {"estimators": fitted}


def predict(learner: Learner, state: dict[str, Any], sample: Sample) -> np.ndarray:
    """(N, C, K). A state may have weights (C, K, F + 1) whose forecast is `added` to its own."""
    if (added := state.get("added")) is not None:
        return (
            predict(learner, state | {"added": None}, sample)
            + np.vecdot(sample.features, added[..., :-1])
            + added[..., -1]
        )
    if "weights" in state:
        x, weights = sample.features, state["weights"]
        weights = weights[sample.groups] if len(weights) > 1 else weights
        if "level" not in state:
            return np.vecdot(x, weights[..., :-1]) + weights[..., -1]
        means, level = _step_means(x, sample.steps), state["level"]
        return (
            np.vecdot(x - means, weights[..., :-1]) + weights[..., -1] + np.vecdot(means, level[:, :-1]) + level[:, -1]
        )
    forecast = np.empty_like(sample.target)
    for number, part in enumerate(_parts(forecast.shape[2])):
        instance, cell, column = np.unravel_index(np.arange(forecast[:, :, part].size), forecast[:, :, part].shape)
        rows = _with_places(sample, instance, cell, column + part.start)
        if "trees" in state:
            values = predict_trees(state["trees"][number], rows)
        elif "networks" in state:
            values = _loaded(learner, state, number, rows.shape[1])(torch.from_numpy(rows)).detach().numpy()
        else:
            values = estimators.predicted(state["estimators"][number], rows)
        forecast[:, :, part] = values.reshape(forecast[:, :, part].shape)
    return forecast


def _loaded(learner: Learner, state: dict[str, Any], number: int, inputs: int) -> nn.Module:
    """One of a state's networks. It is built once, and kept under a key that is not stored."""
    built = state.setdefault("built", {})
    if number not in built:
        built[number] = _network(learner, inputs).double().eval()
        built[number].load_state_dict({name: torch.as_tensor(each) for name, each in state["networks"][number].items()})
    return built[number]


def _fit_ridges(learner: Learner, sample: Sample) -> dict[str, np.ndarray]:
    """`weights` (groups or 1, C, K, F + 1), and for a level and shape also the `level`'s (K, F + 1)."""
    x, y, (_, cells, columns, width) = sample.features, sample.target, sample.features.shape
    state, weights = {}, np.zeros((1, cells, columns, width + 1))
    if learner == SHAPED:
        means, levels = _step_means(x, sample.steps), _step_means(y, sample.steps)
        first = slice(cells // sample.steps)
        state["level"] = np.stack([ridge(means[:, first, k], levels[:, first, k]) for k in range(columns)])
        x, y = x - means, y - levels
    for part in [slice(None)] if learner == ALL_POOLED else map(slice, range(columns), range(1, columns + 1)):
        weights[:, :, part] = ridge(x[:, :, part], y[:, :, part], sample.weight[:, :, part])
    if learner == SEPARATE:
        errors = y - np.vecdot(x, weights[..., :-1]) - weights[..., -1]
        weights = np.repeat(weights, sample.group_count + 1, 0)
        order = np.argsort(sample.groups, kind="stable")
        ends = np.searchsorted(sample.groups[order], 1 + np.arange(sample.group_count))
        for group, own in enumerate(np.split(order, ends)):
            if group < sample.group_count and len(own) >= 4 * _BLOCKS:
                for cell, column in np.ndindex(cells, columns):
                    weights[group, cell, column] += ridge(x[own, cell, column], errors[own, cell, column])
    return state | {"weights": weights}


def ridge(x: np.ndarray, y: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """(F + 1,) weights and a constant for `x` (..., F), whose first axis runs through time. Rows have their `counts`.

    Errors beyond three deviations are cut down and the fit repeated, so that spikes do not bend it.
    """
    known, weights = ~np.isnan(y), np.zeros(x.shape[-1] + 1)
    x, y = x[known], y[known]
    if len(y) < _FEWEST_ROWS:
        return weights
    counts = np.ones(len(y)) if counts is None else counts[known] / counts[known].mean()
    centre, middle, roots = counts @ x / len(y), counts @ y / len(y), np.sqrt(counts)
    varied = np.flatnonzero((x != x[0]).any(0))
    x = x.take(varied, 1)
    x -= centre[varied]
    x *= roots[:, None]
    blocks = list(zip(np.array_split(x, _BLOCKS), np.array_split((y - middle) * roots, _BLOCKS), strict=True))
    grams, crosses = np.stack([a.T @ a for a, _ in blocks]), np.stack([b @ a for a, b in blocks])
    penalty = _best_penalty(grams, crosses, len(x))
    system = grams.sum(0) + len(x) * penalty * np.eye(x.shape[1])
    fitted = x @ np.linalg.solve(system, crosses.sum(0)) / roots + middle
    limit = 3 * 1.25 * np.abs(y - fitted).mean()
    y = fitted + np.clip(y - fitted, -limit, limit)
    weights[varied] = np.linalg.solve(system, (y * roots) @ x)
    weights[-1] = counts @ y / len(y) - centre @ weights[:-1]
    return weights


def _best_penalty(grams: np.ndarray, crosses: np.ndarray, rows: int) -> float:
    """That which does best on stretches of time that are left out in turn, since neighbouring rows are alike.

    They are tried from the largest down, until two in a row have done worse.
    """
    others, sides, losses = grams.sum(0) - grams, (crosses.sum(0) - crosses)[..., None], []
    for penalty in _PENALTIES:
        weights = np.linalg.solve(others + rows * penalty * np.eye(grams.shape[1]), sides)
        losses.append((weights * (grams @ weights - 2 * crosses[..., None])).sum())
        if np.argmin(losses) < len(losses) - 2:
            break
    return _PENALTIES[np.argmin(losses)]


def _fit_network(learner: Learner, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """A network with a linear path starts as ridge. The weights that do best on the latest sixth are kept."""
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False), torch.enable_grad():
        torch.manual_seed(0)
        network, learning = _network(learner, x.shape[1]), len(x) - len(x) // 6
        if isinstance(getattr(network, "skip", None), nn.Linear):
            weights = torch.from_numpy(ridge(x[:learning], y[:learning]))
            start = {"skip.weight": weights[None, :-1], "skip.bias": weights[-1:], "head.bias": torch.zeros(1)}
            network.load_state_dict(start | {"head.weight": 0 * network.state_dict()["head.weight"]}, strict=False)
        inputs, truth = torch.tensor(x, dtype=torch.float32), torch.tensor(y, dtype=torch.float32)
        # An optimizer object would import torch's compiler, which takes longer than this whole fit.
        trained: list[torch.Tensor] = [each for each in network.parameters() if each.requires_grad]
        means, squares = ([torch.zeros_like(each) for each in trained] for _ in range(2))
        steps = [torch.zeros(()) for _ in trained]
        least, best = np.inf, network.state_dict()

        def loss(rows: Any) -> torch.Tensor:
            return nn.functional.huber_loss(network(inputs[rows]).flatten(), truth[rows])

        for step in range(_STEPS + 1):
            if step % _CHECK_EVERY == 0:
                network.eval()
                if (score := float(loss(slice(learning, None)).detach())) < least:
                    least, best = score, copy.deepcopy(network.state_dict())
                network.train()
            slopes = torch.autograd.grad(loss(torch.randint(learning, (_BATCH,))), trained, materialize_grads=True)
            with torch.no_grad():
                adamw(trained, [each.contiguous() for each in slopes], means, squares, [], steps, **_ADAMW)
    return {name: each.numpy() for name, each in best.items()}


def _network(learner: Learner, inputs: int) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = make_network(learner.name, learner.arguments, inputs, 1)
        try:
            # This also gives lazy layers their size.
            network.eval()(torch.zeros(2, inputs)).reshape(2)
        except RuntimeError as error:
            raise InputError(
                f"In a task with time, a network must map {inputs} features to one number: {error}. Let its class take "
                "`in_features` and `out_features`, or start it with nn.LazyLinear."
            ) from error
    return network


def _with_places(sample: Sample, instance: np.ndarray, cell: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Some rows of features, and their step, level, column and group as shares, by which trees can tell them apart."""
    _, cells, columns, _ = sample.features.shape
    step, level = np.divmod(cell, cells // sample.steps)
    shares = (
        step / sample.steps,
        level * sample.steps / cells,
        column / columns,
        sample.groups[instance] / sample.group_count,
    )
    return np.column_stack([sample.features[instance, cell, column], *shares])


def _parts(columns: int) -> list[slice]:
    return [slice(k, k + 1) for k in range(columns)] if columns <= _MOST_APART else [slice(0, None)]


def _step_means(values: np.ndarray, steps: int) -> np.ndarray:
    """For each cell of `values` (N, C, ...), the mean over its instance's steps."""
    by_step = values.reshape(len(values), steps, values.shape[1] // steps, *values.shape[2:])
    return np.broadcast_to(mean_of(by_step, 1, keepdims=True), by_step.shape).reshape(values.shape)
