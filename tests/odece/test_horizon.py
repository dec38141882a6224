"""The search along paths finds what one large program with a copy of the recourse for each path finds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.sparse import eye_array, hstack, kron

import surefoot

SITES = range(2)
MOVES = [(one, other) for one in SITES for other in SITES]


def write_model(path, buying, moving, lost):
    costs = [f"{buying[site]} buy_{site} + {lost} lost_{site}" for site in SITES]
    costs += [f"{moving[number]} move_{one}_{other}" for number, (one, other) in enumerate(MOVES)]
    rows = [f"held_{site}: move_{site}_0 + move_{site}_1 - buy_{site} <= 0" for site in SITES]
    rows += [f"need_{site}: move_0_{site} + move_1_{site} + lost_{site} >= 1" for site in SITES]
    path.write_text("Minimize\n" + " + ".join(costs) + "\nSubject To\n" + "\n".join(rows) + "\nEnd\n")


def least_cost(paths, buying, moving, lost, bought=None):
    """The columns are what is bought, and then the four moves and the two losses of each path."""
    own = np.array([[1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0], [-1, 0, -1, 0, -1, 0], [0, -1, 0, -1, 0, -1]])
    matrix = hstack([np.tile(-np.eye(4, 2), (len(paths), 1)), kron(eye_array(len(paths)), own)])
    costs = np.append(buying, np.tile([*moving, lost, lost], len(paths)) / len(paths))
    bounds = [(0, None)] * len(costs)
    bounds[:2] = bounds[:2] if bought is None else [(each, each) for each in bought]
    return linprog(costs, matrix, np.hstack([0 * paths, -paths]).ravel(), bounds=bounds).fun


@settings(settings.get_profile("slow"))
@given(st.integers(0, 1000))
def test_a_plan_with_general_recourse_is_that_of_the_whole_program(tmp_path_factory, seed):
    rng, model = np.random.default_rng(seed), tmp_path_factory.mktemp("sites") / "sites.lp"
    prices = rng.uniform(1, 2, 2).round(2), rng.uniform(0.1, 2, 4).round(2), round(rng.uniform(5, 12), 2)
    write_model(model, *prices)
    days = pd.date_range("2024-01-01", periods=80)
    history = pd.MultiIndex.from_product([days, SITES], names=["day", "site"]).to_frame(False)
    task = {"model": model, "time": "day", "index": ["site"], "unknown": {"y": {"row": "need_{site}"}}}
    policy = surefoot.Policy(task | {"recourse": ["move_*", "lost_*"]}, forecaster="linear")
    policy.fit(history.assign(y=rng.gamma(6, 10, len(history))))
    plan = policy.decide(pd.DataFrame({"day": days[-1] + days.freq, "site": SITES})).iloc[0]

    tracker = policy._fit.tracker
    turn, _ = tracker.turn(tracker.history.rows.last + 1, np.arange(1), np.full((1, 1, 2, 1), np.nan), np.zeros((1, 0)))
    paths = turn.prospect.paths[0, :, 0]
    assert tracker.planner.program is not None and len(paths) >= 100
    assert plan["objective"] == pytest.approx(least_cost(paths, *prices, plan[["buy_0", "buy_1"]]), rel=1e-6)
    assert plan["objective"] == pytest.approx(least_cost(paths, *prices), rel=2e-4)
