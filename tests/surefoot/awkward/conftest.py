"""Daily tasks of one row, `x >= y`, with x at 1 a unit and a risk of 5%."""

import numpy as np
import pandas as pd
import pytest

import surefoot

FIRST_DAY = pd.Timestamp("2022-01-03")


@pytest.fixture(scope="session")
def policy_for(tmp_path_factory):
    """A policy that is not yet fitted. `rows` are further lines of the model, and `keys` those of the task."""

    def make(rows="", cost="x", cover="x", risk=0.05, forecaster=None, **keys):
        model = tmp_path_factory.mktemp("model") / "model.lp"
        model.write_text(f"Minimize\n cost: {cost}\nSubject To\n need: {cover} >= 1\n{rows}\nEnd\n")
        task = {"model": model, "time": "date", "unknown": {"y": {"row": "need"}}} | keys
        return surefoot.Policy(task, risk=risk, forecaster=forecaster)

    return make


@pytest.fixture(scope="session")
def day():
    """The date of a day, by its number from 0. The first is a Monday."""
    return lambda number: FIRST_DAY + pd.to_timedelta(number, "D")


@pytest.fixture(scope="session")
def daily(day):
    """A history of these outcomes, from day `first` on."""
    return lambda y, first=0, **columns: pd.DataFrame({"date": day(first + np.arange(len(y))), **columns, "y": y})


@pytest.fixture(scope="session")
def played(day):
    """The plans of a back-test from a day on, beside their outcomes."""

    def play(policy, history, first):
        plans = surefoot.backtest(policy, history, start=day(first)).decisions
        return plans.merge(history, on=[name for name in ("date", "shop") if name in history])

    return play


@pytest.fixture
def normal():
    return np.random.default_rng(7).normal
