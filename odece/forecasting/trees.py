"""Boosted trees as plain arrays. scikit-learn grows them, and neither storing them nor predicting needs it.

A state has one entry for each node in each of `NODE_FIELDS`, tree after tree. `roots` says where each tree starts, and
`left` and `right` count from there. The leaves' values add up to the forecast, or to its logarithm.
"""

from typing import Any

import numpy as np

from solvers.compiled import kernel
from surefoot_base.errors import InputError

DEFAULTS = {
    "max_iter": 150,
    "learning_rate": 0.06,
    "max_leaf_nodes": 15,
    "max_features": 0.4,
    "early_stopping": False,
    "random_state": 0,
}
NODE_FIELDS: dict[str, Any] = {
    "is_leaf": np.bool_,
    "feature_idx": np.int32,
    "num_threshold": np.float64,
    "missing_go_to_left": np.bool_,
    "left": np.int32,
    "right": np.int32,
    "value": np.float64,
}
_BLOCK = 256
"""So many rows go through one tree before the next, which keeps both in the processor's cache."""


def fit_trees(
    x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None, **arguments: Any
) -> dict[str, np.ndarray]:
    """Fit trees to `x` (N, F), which may hold NaN, and `y` (N,). `arguments` go to HistGradientBoostingRegressor."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    # Our features are numbers, with an indicator for each category.
    settings = DEFAULTS | arguments | {"categorical_features": None}
    # scikit-learn cannot bin a feature that is never given. As a constant, it is never split on.
    x = np.where(np.isnan(x).all(0), 0.0, x)
    try:
        grown = HistGradientBoostingRegressor(**settings).fit(x, y, sample_weight=sample_weight)
    except (TypeError, ValueError) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"The trees cannot be fitted with the predictor_args {arguments}: {cause}") from error
    trees = [tree.nodes for (tree,) in grown._predictors]
    nodes = np.concatenate(trees)
    state = {name: nodes[name].astype(kind) for name, kind in NODE_FIELDS.items()}
    state["roots"] = np.cumsum([0, *map(len, trees[:-1])])
    state["baseline"] = np.ravel(grown._baseline_prediction)
    state["logarithmic"] = np.array([grown.loss in ("poisson", "gamma")])
    return state


def predict_trees(state: dict[str, np.ndarray], x: np.ndarray) -> np.ndarray:
    """The forecasts (N,) for `x` (N, F)."""
    nodes = {name: np.ascontiguousarray(state[name], kind) for name, kind in NODE_FIELDS.items()}
    roots = np.ascontiguousarray(state["roots"], np.int64)
    _require_sound(nodes, roots, x.shape[1])
    total = np.full(len(x), float(state["baseline"][0]))
    _add_leaves(total, np.ascontiguousarray(x, np.float64), roots, *nodes.values())
    return np.exp(total) if state["logarithmic"][0] else total


def _require_sound(nodes: dict[str, np.ndarray], roots: np.ndarray, width: int) -> None:
    """The kernel checks no index, and a state may come from a file."""
    count = len(nodes["is_leaf"])
    sizes = np.diff(roots, append=count)
    if {each.shape for each in nodes.values()} == {(count,)} and roots[:1].tolist() == [0] and sizes.min() > 0:
        own = np.arange(count) - np.repeat(roots, sizes)
        children = np.stack([nodes["left"], nodes["right"]])
        leads_on = ((own < children) & (children < np.repeat(sizes, sizes))).all(0)
        has_feature = (nodes["feature_idx"] >= 0) & (nodes["feature_idx"] < width)
        if (nodes["is_leaf"] | (leads_on & has_feature)).all():
            return
    raise InputError(f"The stored trees are damaged, or were fitted to more than these {width} features.")


@kernel
def _add_leaves(
    total: np.ndarray,
    x: np.ndarray,
    roots: np.ndarray,
    is_leaf: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_goes_left: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    value: np.ndarray,
) -> None:
    for first in range(0, len(x), _BLOCK):
        for root in roots:
            for row in range(first, min(first + _BLOCK, len(x))):
                node = root
                while not is_leaf[node]:
                    given = x[row, feature[node]]
                    goes_left = given <= threshold[node] or (given != given and missing_goes_left[node])
                    node = root + (left[node] if goes_left else right[node])
                total[row] += value[node]
