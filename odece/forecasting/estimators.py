"""scikit-learn's regressors as forecasters, and how they are stored without pickle.

What lasts is a regressor's template and the rows that it was fitted to. Its fitted state is stored too, which saves
fitting it again for as long as the installed libraries give the same forecasts from that state.

scikit-learn and skops take seconds to import, so each function imports what it needs.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from datamodules.instances import Batch
from datamodules.sources import data_from
from odece.forecasting import trees
from odece.forecasting.predictors import Forecast
from odece.forecasting.spreads import SpreadLine
from odece.forecasting.templates import import_part, template_from_data, template_to_data
from odece.forecasting.threads import one_thread
from solvers.solutions import Settings
from surefoot_base.archives import opened_archive
from surefoot_base.arrays import packed, unpacked
from surefoot_base.classes import import_class, import_object, path_of, trusting
from surefoot_base.errors import InputError

FOLDS = 5
_STATE_HOMES = ("lightgbm.", "xgboost.", "scipy.sparse.", "collections.", "functools.partial")
"""A fitted state may hold classes from here, besides what a template may hold and what skops itself trusts."""
_CHECKED_ROWS = 16


class Trees:
    """Our trees, with as much of a regressor's interface as this module needs."""

    def __init__(self, arguments: dict[str, Any], state: dict[str, np.ndarray] | None = None) -> None:
        self.arguments = arguments
        self.state = state or {}

    def predict(self, x: np.ndarray) -> np.ndarray:
        return trees.predict_trees(self.state, x)


def is_estimator(name: str) -> bool:
    """Whether a `predictor` names a regressor, and not a network."""
    if "." not in name or issubclass(import_class(name, object), nn.Module):
        return name == "trees"
    from sklearn.base import BaseEstimator

    return issubclass(import_class(name, (nn.Module, BaseEstimator)), BaseEstimator)


def make_estimator(name: str, arguments: dict[str, Any]) -> Any:
    """`trees`, or a regressor by its import path."""
    if name == "trees":
        return Trees(arguments)
    from sklearn.base import BaseEstimator

    try:
        return checked(import_class(name, BaseEstimator)(**arguments))
    except TypeError as error:
        raise InputError(f"The predictor {name!r} does not fit predictor_args {arguments}: {error}.") from error


def checked(estimator: Any) -> Any:
    """The estimator, if it is a regressor."""
    from sklearn.base import BaseEstimator, is_classifier

    if not isinstance(estimator, BaseEstimator) or not hasattr(estimator, "predict") or is_classifier(estimator):
        kinds = "a scikit-learn regressor, an nn.Module or an instance of a surefoot.Forecaster"
        raise InputError(f"A forecaster must be {kinds}, not {estimator!r}.")
    return estimator


def fitted(template: Any, x: np.ndarray, y: np.ndarray) -> Any:
    """A copy of an estimator, fitted to one target. Its seeds are fixed, where they were left open."""
    if isinstance(template, Trees):
        return Trees(template.arguments, trees.fit_trees(x, y, **template.arguments))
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


def fitted_to_data(estimator: Any, x: np.ndarray) -> dict[str, Any]:
    """A fitted regressor as arrays. Its forecasts for some of the rows `x` (N, F) will show whether it still works."""
    if isinstance(estimator, Trees):
        return estimator.state
    import skops.io

    rows = x[:: max(len(x) // _CHECKED_ROWS, 1)]
    try:
        stored = np.frombuffer(skops.io.dumps(estimator), np.uint8)
    except (TypeError, skops.io.exceptions.UnsupportedTypeException):
        stored = None
    return {"stored": stored, "rows": rows, "forecasts": predicted(estimator, rows)}


def fitted_from_data(data: dict[str, Any]) -> Any:
    """The regressor, or None if it must be fitted again since it no longer forecasts as it did."""
    if "roots" in data:
        return Trees({}, data)
    try:
        with warnings.catch_warnings(action="ignore"):
            estimator = _from_skops(data["stored"])
            rows = np.zeros((1, estimator.n_features_in_)) if data["rows"] is None else data["rows"]
            forecasts = predicted(estimator, rows)
    # Another version of a library may fail on this private state in any way.
    except Exception:
        return None
    alike = data["forecasts"] is None or np.allclose(forecasts, data["forecasts"], rtol=1e-6, atol=1e-9)
    return estimator if alike else None


@trusting()
def _from_skops(stored: np.ndarray) -> Any:
    import skops.io

    data = stored.tobytes()
    opened_archive(data, "The stored forecaster").close()
    names = skops.io.get_untrusted_types(data=data)
    for name in names:
        part = import_object(name)
        if not (isinstance(part, type) and path_of(part).startswith(_STATE_HOMES)):
            import_part(name)
    return skops.io.loads(data, trusted=names)


class EstimatorPredictor(nn.Module):
    """One regressor for each unknown or, where each unknown has features of its own, one that they share.

    A regressor's errors on its own training rows are too small, so the spreads come from cross-validation.
    """

    def __init__(self, make_template: Callable[[], Any]) -> None:
        super().__init__()
        self.make_template = make_template
        self.template: Any = None
        """The user's regressor, unfitted. Our trees have none."""
        self.estimators: list[Any] = []
        self.out_of_sample: list[Tensor] = []
        """For the training instances: the means and spreads of regressors that had not seen them."""
        self._stored: dict[str, Any] = {"template": None, "fitted": [], "rows": None, "source": None}
        # An optimiser, and training on several processes, each need at least one weight.
        self.unused = nn.Parameter(torch.zeros(()))

    @one_thread()
    def fit(self, train: Batch) -> None:
        template = self.make_template() if self.template is None else self.template
        if not isinstance(template, Trees):
            self.template = template
            self._stored["template"] = template_to_data(template)
        features, truth = train.features.double().numpy(), train.unknown.numpy()
        held_out = np.empty_like(truth)
        for fold in np.array_split(np.arange(len(truth)), min(FOLDS, len(truth))):
            others = _fitted_to_each(template, np.delete(features, fold, 0), np.delete(truth, fold, 0))
            held_out[fold] = _means(others, features[fold])
        self.line = SpreadLine.fit(held_out, truth, np.arange(truth.shape[1]) * (features.ndim == 2))
        self.out_of_sample = [torch.from_numpy(held_out), torch.from_numpy(self.line(held_out))]
        self._fit_to_all(template, train.features.numpy(), truth)

    @one_thread()
    def _fit_to_all(self, template: Any, features: np.ndarray, truth: np.ndarray) -> None:
        exact = features.astype(np.float64)
        self.estimators = _fitted_to_each(template, exact, truth)
        self._stored["fitted"] = [fitted_to_data(each, exact.reshape(-1, exact.shape[-1])) for each in self.estimators]
        self._stored["rows"] = None if isinstance(template, Trees) else [features, truth]

    @one_thread()
    def forward(self, features: Tensor) -> Forecast:
        if not self.estimators:
            raise InputError("The forecaster has not been fitted yet. Train first, or give a checkpoint.")
        mean = _means(self.estimators, features.cpu().double().numpy())
        return Forecast(*(torch.from_numpy(part).to(features.device) for part in (mean, self.line(mean))))

    def to_data(self) -> dict[str, Any]:
        line = vars(self.line) if self.estimators else None
        return packed(self._stored | {"line": line}) | {"out_of_sample": self.out_of_sample}

    def restore(self, data: dict[str, Any]) -> None:
        self._stored = {name: unpacked(data[name]) for name in self._stored}
        if self._stored["template"] is not None:
            self.template = checked(template_from_data(self._stored["template"]))
        if not self._stored["fitted"]:
            return
        self.line = SpreadLine(**unpacked(data["line"]))
        self.out_of_sample = data["out_of_sample"]
        self.estimators = [fitted_from_data(each) for each in self._stored["fitted"]]
        if any(each is None for each in self.estimators):
            self._fit_to_all(self.template, *(self._stored["rows"] or self._rows_of_the_run()))

    def _rows_of_the_run(self) -> list[np.ndarray]:
        """The training rows, for a checkpoint that holds only where they came from."""
        source = self._stored["source"]
        try:
            train = data_from(source, Settings(time_limit=source.get("time_limit"))).split("train")
        except InputError as error:
            raise InputError(
                f"The stored {type(self.template).__name__} was fitted under another version of scikit-learn, and the "
                f"installed one cannot use it. Fitting it again needs the data that it was trained on. {error} Fit the "
                "policy anew, or install the version that stored it."
            ) from error
        return [train.features.numpy(), train.unknown.numpy()]


def _fitted_to_each(template: Any, features: np.ndarray, truth: np.ndarray) -> list[Any]:
    if features.ndim == 3:
        return [fitted(template, features.reshape(truth.size, -1), truth.ravel())]
    return [fitted(template, features, column) for column in truth.T]


def _means(estimators: list[Any], features: np.ndarray) -> np.ndarray:
    if features.ndim == 3:
        return predicted(estimators[0], features.reshape(-1, features.shape[2])).reshape(features.shape[:2])
    return np.stack([predicted(estimator, features) for estimator in estimators], 1)
