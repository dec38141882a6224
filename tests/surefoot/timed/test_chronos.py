"""Nothing is downloaded: a stand-in shows what the model is given, and a tiny one of random weights that it runs."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal

import surefoot
from odece.forecasting import chronos

LEVELS = [0.01, *(np.arange(1, 20) / 20).tolist(), 0.99]


@pytest.fixture
def calls(monkeypatch, tmp_path):
    """Of a hub whose latest commit is `calls.latest`, with a model that gives the quantiles of what it sees."""
    calls = SimpleNamespace(latest="first", inputs=[], loaded=[])

    def predict(inputs, prediction_length, **_):
        calls.inputs.append(inputs)
        quantiles = [np.nanquantile(each["target"], LEVELS, 1).T[..., None] for each in inputs]
        return [torch.tensor(each).expand(-1, -1, prediction_length) for each in quantiles]

    def load(folder, revision):
        calls.loaded.append(revision)
        return SimpleNamespace(predict=predict, quantiles=LEVELS)

    hub = SimpleNamespace(hf_hub_download=lambda name, file, revision: tmp_path / (revision or calls.latest) / file)
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    monkeypatch.setitem(sys.modules, "chronos", SimpleNamespace())
    monkeypatch.setattr(chronos, "_loaded", load)
    return calls


def test_each_series_comes_with_its_features_and_keeps_its_rhythm_over_gaps(calls, task, day):
    history = pd.concat([day(0, 40), day(42, 50)])
    policy = surefoot.Policy(task, risk=0.2, forecaster="chronos").fit(history)
    calls.inputs.clear()
    with pytest.warns(UserWarning):
        plan = policy.decide(day(51).drop(columns="sold"), explain=True)
    own = day(0, 52).query("shop == 12 and product == 'b'")
    seen = own["sold"].where(own.index.isin(history.index)).to_numpy()[:100]
    given = next(each for each in calls.inputs[0] if np.allclose(each["target"][0], seen, equal_nan=True))
    np.testing.assert_array_equal(given["future_covariates"]["heat"], [np.nan, np.nan, *own["heat"][-2:]])
    assert given["future_covariates"]["sky"][2:].tolist() == own["sky"][-2:].tolist() and len(calls.inputs[0]) == 4
    assert plan.set_index("shop").filter(like="forecast").loc[12].iloc[-1] == pytest.approx(
        np.nanmedian(seen), rel=0.03
    )


def test_a_plan_long_after_the_history_keeps_its_weekday_and_stays_quick(calls, task, day):
    forecaster = chronos.Chronos(context=16)
    surefoot.Policy(task, forecaster=forecaster).fit(day(0, 50))
    far = day(50).drop(columns="sold").assign(when=lambda rows: rows["when"] + pd.Timedelta(weeks=500))
    assert forecaster.predict(day(0, 50), far)["sold"].notna().all()
    given = calls.inputs[-1][0]
    ahead = len(given["future_covariates"]["heat"])
    assert given["target"].shape == (1, 16) and ahead < 600 and ahead % 14 == 2


def test_sparse_demand_gets_its_mean_and_a_series_of_blanks_gets_no_number(calls, task, day):
    forecaster = chronos.Chronos()
    surefoot.Policy(task, forecaster=forecaster).fit(day(0, 50))
    history = day(0, 50).assign(sold=lambda rows: np.where(rows["when"].dt.day % 5, 0.0, 10))
    history.loc[history["shop"] == 7, "sold"] = np.nan
    result = forecaster.predict(history, day(50).drop(columns="sold")).set_index("shop")
    assert result.loc[7, "sold"].isna().all()
    np.testing.assert_allclose(result.loc[12, ["sold", "sold_spread"]], [[1.8, 3.8]] * 4, rtol=0.15)


def test_a_stored_policy_keeps_its_revision(calls, task, day, tmp_path):
    surefoot.Policy(task, forecaster="chronos").fit(day(0, 50)).save(tmp_path / "policy.ckpt")
    calls.latest = "second"
    surefoot.load(tmp_path / "policy.ckpt").update(day(50, 60)).decide(day(60))
    assert set(calls.loaded) == {"first"}


def test_a_missing_extra_or_folder_is_named(calls, task, day, monkeypatch):
    with pytest.raises(surefoot.InputError, match="someone/model: is no folder of a Chronos-2 model"):
        surefoot.Policy(task, forecaster="chronos:someone/model").fit(day(0, 50))
    monkeypatch.setitem(sys.modules, "chronos", None)
    with pytest.raises(surefoot.InputError, match=r"surefoot\[chronos\]"):
        surefoot.Policy(task, forecaster="chronos").fit(day(0, 50))


def test_a_model_in_a_folder_plans_and_is_held_to_its_weights(task, day, tmp_path):
    library = pytest.importorskip("chronos.chronos2")
    sizes = {"context_length": 1024, "input_patch_size": 16, "input_patch_stride": 16, "output_patch_size": 16}
    shape = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2}
    config = library.Chronos2CoreConfig(**shape, chronos_config=sizes | {"quantiles": LEVELS, "use_reg_token": True})
    torch.manual_seed(0)
    library.Chronos2Model(config).save_pretrained(tmp_path / "tiny")
    policy = surefoot.Policy(task, risk=0.2, forecaster=f"chronos:{tmp_path / 'tiny'}").fit(day(0, 40))
    policy.save(tmp_path / "policy.ckpt")
    plan = policy.decide(day(40))
    assert (plan["status"] == "optimal").all() and "Chronos-2" in repr(policy)
    assert_frame_equal(surefoot.load(tmp_path / "policy.ckpt").decide(day(40)), plan)
    library.Chronos2Model(config).save_pretrained(tmp_path / "tiny")
    with pytest.raises(surefoot.InputError, match="holds other weights"):
        surefoot.load(tmp_path / "policy.ckpt").decide(day(40))
