from functools import partial

import numpy as np
import pytest
import skops.io
from lightgbm import LGBMRegressor
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import Lasso, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, PolynomialFeatures, StandardScaler

from odece.forecasting import estimators
from odece.forecasting.templates import template_from_data, template_to_data
from odece.forecasting.trees import DEFAULTS, fit_trees, predict_trees
from surefoot_base.errors import InputError
from surefoot_base.migrations.regressors import Stored

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 4))
Y = RANDOM.poisson(np.exp(1 + X[:, 0] - np.abs(X[:, 1]))).astype(float)
BINS = KBinsDiscretizer(3, strategy="uniform", dtype=np.float32)
TEMPLATES = [
    make_pipeline(StandardScaler(), SelectKBest(partial(f_regression, center=False), k=2), Lasso(0.1)),
    make_pipeline(ColumnTransformer([("a", PolynomialFeatures(), slice(0, 2)), ("b", BINS, [2])]), Ridge()),
    TransformedTargetRegressor(RidgeCV(np.logspace(-2, 2, 5)), func=np.log1p, inverse_func=np.expm1),
    GridSearchCV(Ridge(), {"alpha": [1, 100]}, cv=TimeSeriesSplit(2)),
    GaussianProcessRegressor(2 * RBF(1.5) + WhiteKernel(), optimizer=None),
    RandomForestRegressor(3, random_state=np.random.RandomState(5)),
    HistGradientBoostingRegressor(max_iter=3),
    LGBMRegressor(n_estimators=3, max_bin=4),
]


def as_stored(value):
    return Stored(np.frombuffer(skops.io.dumps(value), np.uint8))


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_our_trees_forecast_as_scikit_learns_do_also_from_blanks_and_from_format_2(loss):
    x = np.where(RANDOM.random(X.shape) < 0.1, np.nan, X)
    weights, settings = RANDOM.random(len(x)), {"loss": loss, "max_iter": 10}
    theirs = HistGradientBoostingRegressor(**DEFAULTS | settings).fit(x, Y, sample_weight=weights)
    for state in (fit_trees(x, Y, sample_weight=weights, **settings), as_stored(theirs).as_trees()):
        np.testing.assert_allclose(predict_trees(state, x), theirs.predict(x), rtol=1e-12)


def test_trees_pass_over_a_feature_that_is_never_given():
    x = np.column_stack([X, np.full(len(X), np.nan)])
    state = fit_trees(x, Y, max_iter=5)
    np.testing.assert_array_equal(predict_trees(state, x), predict_trees(state, np.nan_to_num(x, nan=9)))


@pytest.mark.parametrize(("field", "value"), [("left", 0), ("right", 10**6), ("feature_idx", 4), ("roots", -1)])
def test_damaged_trees_are_refused(field, value):
    state = fit_trees(X, Y, max_iter=2)
    state[field][0] = value
    with pytest.raises(InputError, match="damaged"):
        predict_trees(state, X)


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda each: type(each).__name__)
def test_a_regressor_comes_back_from_its_template_from_format_2_and_from_its_state(template):
    original = estimators.fitted(template, X, Y)
    data = template_to_data(template)
    assert "._" not in str(data)
    again = [estimators.fitted(template_from_data(each), X, Y) for each in (data, as_stored(template).as_template())]
    for each in [*again, estimators.fitted_from_data(estimators.fitted_to_data(original, X))]:
        np.testing.assert_array_equal(estimators.predicted(each, X), estimators.predicted(original, X))


def test_a_state_that_now_forecasts_otherwise_is_not_used(monkeypatch):
    data = estimators.fitted_to_data(Ridge().fit(X, Y), X)
    monkeypatch.setattr(Ridge, "predict", lambda self, x: x @ self.coef_)
    assert estimators.fitted_from_data(data) is None


def test_a_template_outlasts_a_moved_class_and_a_parameter_that_is_gone():
    data = {"class": "sklearn.linear_model._moved.Ridge", "parameters": {"alpha": 2, "normalize": True}}
    with pytest.warns(UserWarning, match="no longer takes 'normalize'"):
        assert template_from_data(data).alpha == 2


@pytest.mark.parametrize("function", [lambda x: x, print, np.save])
def test_a_template_with_any_other_function_is_refused_when_saved(function):
    with pytest.raises(InputError, match="without pickle"):
        template_to_data(FunctionTransformer(function))


@pytest.mark.parametrize("data", [{"name": "builtins.print"}, {"class": "pathlib.Path"}, {"name": "sklearn.os.getcwd"}])
def test_a_stored_template_holds_only_estimators(data):
    with pytest.raises(InputError, match="only estimators"):
        template_from_data(data)
