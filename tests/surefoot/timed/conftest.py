"""Small tasks with time. Ridge is the only forecaster, unless a test is about the contest."""

import numpy as np
import pandas as pd
import pytest

import surefoot

MODEL = """Minimize
 cost: 2 a_0 + 2 b_0 + 5 a_1 + 5 b_1
Subject To
 need_a_0: a_0 >= 1
 need_b_0: b_0 >= 1
 need_a_1: a_1 >= 1
 need_b_1: b_1 >= 1
Bounds
 a_1 <= 400
End
"""


@pytest.fixture(scope="session")
def task(tmp_path_factory):
    """Two shops, two products and two steps a day."""
    (model := tmp_path_factory.mktemp("shops") / "shops.lp").write_text(MODEL)
    keys = {"time": "when", "period": "day", "group": ["shop"], "index": ["product"], "refit_every": 5}
    return keys | {"model": model, "features": ["heat", "sky"], "unknown": {"sold": {"row": "need_{product}_{step}"}}}


@pytest.fixture(scope="session")
def history():
    """72 days from 2024-03-01."""
    rng = np.random.default_rng(0)
    times = [day + pd.Timedelta(hours=hour) for day in pd.date_range("2024-03-01", periods=72) for hour in (8, 16)]
    frame = pd.MultiIndex.from_product([times, [7, 12], ["a", "b"]], names=["when", "shop", "product"]).to_frame(False)
    frame["heat"], frame["sky"] = rng.normal(20, 4, len(frame)).round(1), rng.choice(["clear", "grey"], len(frame))
    level = np.repeat(np.cumsum(rng.normal(0, 2, 72)), 8) + 5 * frame["shop"] + 3 * frame["heat"]
    frame["sold"] = (level + 9 * (frame["sky"] == "clear") + rng.normal(0, 2, len(frame))).round(1)
    return frame


@pytest.fixture(scope="session")
def day(history):
    """The rows of some days, by number from 0."""
    numbers = (history["when"] - history["when"][0]).dt.days
    return lambda first, end=None: history[(numbers >= first) & (numbers < (first + 1 if end is None else end))]


@pytest.fixture(scope="session")
def saved(task, day, tmp_path_factory):
    """A checkpoint that knows the first 60 days."""
    path = tmp_path_factory.mktemp("policy") / "policy.ckpt"
    surefoot.Policy(task, risk=0.2, forecaster="linear").fit(day(0, 60)).save(path)
    return path


@pytest.fixture
def policy(saved):
    return surefoot.load(saved)
