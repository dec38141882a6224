"""scikit-learn's regressors as forecasters, and how they are stored without pickle.

scikit-learn and skops take seconds to import, so each function imports what it needs.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from datamodules.instances import Batch
from odece.forecasting.predictors import Forecast
from odece.forecasting.spreads import SpreadLine
from odece.forecasting.threads import one_thread
from surefoot_base.arrays import packed, unpacked
from surefoot_base.classes import import_class
from surefoot_base.errors import InputError

FOLDS = 5
_TRUSTED = ("sklearn.", "lightgbm.", "xgboost.", "numpy.dtype", "scipy.sparse.", "collections.", "functools.partial")
"""Besides these, and what skops itself trusts, a stored forecaster may hold only classes that are estimators."""
_TREES = {"max_iter": 150, "learning_rate": 0.06, "max_leaf_nodes": 15, "max_features": 0.4, "early_stopping": False}


def is_estimator(name: str) -> bool:
    """Whether a `predictor` names a regressor, and not a network."""
    return name == "trees" or ("." in name and not issubclass(import_class(name, object), nn.Module))


def make_estimator(name: str, arguments: dict[str, Any]) -> Any:
    """`trees`, or a regressor by its import path."""
    if name == "trees":
        name, arguments = "sklearn.ensemble.HistGradientBoostingRegressor", _TREES | arguments
    try:
        return checked(import_class(name, object)(**arguments))
    except TypeError as error:
        raise InputError(f"The predictor {name!r} does not fit predictor_args {arguments}: {error}.") from error


def checked(estimator: Any) -> Any:
    """The estimator, if it is a regressor."""
    from sklearn.base import BaseEstimator, is_classifier

    if not isinstance(estimator, BaseEstimator) or not hasattr(estimator, "predict") or is_classifier(estimator):
        raise InputError(f"A forecaster must be a scikit-learn regressor or an nn.Module, not {estimator!r}.")
    return estimator


def fitted(template: Any, x: np.ndarray, y: np.ndarray) -> Any:
    """A copy of an estimator, fitted to one target. Its seeds are fixed, where they were left open."""
    from sklearn.base import clone

    estimator = clone(template)
    settings = estimator.get_params()
    estimator.set_params(
        **{key: 0 for key, value in settings.items() if key.endswith("random_state") and value is None}
    )
    if type(estimator).__module__.startswith("lightgbm") and not {"verbose", "verbosity"} & set(settings):
        estimator.set_params(verbose=-1)
    try:
        return estimator.fit(x, y)
    except (ValueError, TypeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{type(estimator).__name__} could not be fitted to our encoded features: {cause}") from error


def predicted(estimator: Any, x: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings():
        # LightGBM makes up names for an array's columns, and then misses them.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return np.asarray(estimator.predict(x), np.float64).reshape(len(x))


def to_bytes(estimators: Any) -> Tensor:
    """Estimators in the format of skops. What could not be loaded again is refused now."""
    import skops.io

    try:
        stored = torch.frombuffer(bytearray(skops.io.dumps(estimators)), dtype=torch.uint8)
    except (TypeError, skops.io.exceptions.UnsupportedTypeException) as error:
        raise InputError(f"The forecaster cannot be saved without pickle: {error}") from error
    _trusted_types(stored.numpy().tobytes())
    return stored


def from_bytes(stored: Tensor | np.ndarray) -> Any:
    import skops.io

    data = np.asarray(stored).tobytes()
    return skops.io.loads(data, trusted=_trusted_types(data))


def _trusted_types(data: bytes) -> list[str]:
    import skops.io
    from sklearn.base import BaseEstimator

    names = skops.io.get_untrusted_types(data=data)
    for name in (name for name in names if not name.startswith(_TRUSTED)):
        try:
            import_class(name, BaseEstimator)
        except InputError as error:
            raise InputError(
                f"A stored forecaster may hold only estimators, and this one holds more. {error}"
            ) from None
    return names


class EstimatorPredictor(nn.Module):
    """One regressor for each unknown or, where each unknown has features of its own, one that they share.

    A regressor's errors on its own training rows are too small, so the spreads come from cross-validation.
    """

    def __init__(self, make_template: Callable[[], Any]) -> None:
        super().__init__()
        self.make_template, self.template = make_template, None
        self.estimators: list[Any] = []
        self.out_of_sample: list[Tensor] = []
        """For the training instances: the means and spreads of regressors that had not seen them."""
        self._stored: Tensor | None = None
        # An optimiser, and training on several processes, each need at least one weight.
        self.unused = nn.Parameter(torch.zeros(()))

    @one_thread()
    def fit(self, train: Batch) -> None:
        if self.template is None:
            self.template = self.make_template()
            to_bytes(self.template)
        features, truth = train.features.double().numpy(), train.unknown.numpy()
        held_out = np.empty_like(truth)
        for fold in np.array_split(np.arange(len(truth)), min(FOLDS, len(truth))):
            others = self._fitted(np.delete(features, fold, 0), np.delete(truth, fold, 0))
            held_out[fold] = _means(others, features[fold])
        self.line = SpreadLine.fit(held_out, truth, np.arange(truth.shape[1]) * (features.ndim == 2))
        self.out_of_sample = [torch.from_numpy(held_out), torch.from_numpy(self.line(held_out))]
        self.estimators, self._stored = self._fitted(features, truth), None

    def _fitted(self, features: np.ndarray, truth: np.ndarray) -> list[Any]:
        if features.ndim == 3:
            return [fitted(self.template, features.reshape(truth.size, -1), truth.ravel())]
        return [fitted(self.template, features, column) for column in truth.T]

    @one_thread()
    def forward(self, features: Tensor) -> Forecast:
        if not self.estimators:
            raise InputError("The forecaster has not been fitted yet. Train first, or give a checkpoint.")
        mean = _means(self.estimators, features.cpu().double().numpy())
        return Forecast(*(torch.from_numpy(part).to(features.device) for part in (mean, self.line(mean))))

    def to_data(self) -> dict[str, Any]:
        if self._stored is None:
            self._stored = to_bytes([self.template, self.estimators])
        line = packed(vars(self.line)) if self.estimators else None
        return {"stored": self._stored, "line": line, "out_of_sample": self.out_of_sample}

    def restore(self, data: dict[str, Any]) -> None:
        self._stored = data["stored"].cpu()
        self.template, self.estimators = from_bytes(self._stored)
        if self.estimators:
            self.line, self.out_of_sample = SpreadLine(**unpacked(data["line"])), data["out_of_sample"]


def _means(estimators: list[Any], features: np.ndarray) -> np.ndarray:
    if features.ndim == 3:
        return predicted(estimators[0], features.reshape(-1, features.shape[2])).reshape(features.shape[:2])
    return np.stack([predicted(estimator, features) for estimator in estimators], 1)
