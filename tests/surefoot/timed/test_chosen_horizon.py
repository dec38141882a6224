"""A task with a state and no `horizon` gets one that is long enough, and no longer."""

import numpy as np
import pandas as pd
import pytest

import surefoot

DAYS = pd.date_range("2024-01-01", periods=61)
SHELF = " shelf{0}: left{0} + sold{0} = 0\n demand{0}: sold{0} + lost{0} = 0\n"
SWITCH = " most{0}: order{0} - 1000 on{0} <= 0\n"
HISTORY = pd.DataFrame({"date": DAYS[:-1], "wanted": np.random.default_rng(0).normal(10, 0.3, 60)})
EMPTY = pd.DataFrame({"date": DAYS[-1:], "stock": 0, "due": 0})


def fitted(folder, costs, rows, history=HISTORY, suffix="", **keys):
    (folder / "m.lp").write_text(f"Minimize\n cost: {costs}\nSubject To\n{rows}End\n")
    task = {"model": folder / "m.lp", "time": "date", "unknown": {"wanted": {"row": f"demand{suffix}"}}}
    task["recourse"] = ["sold*", "lost*", "left*"]
    task["state"] = {
        name: {"row": f"shelf{suffix}", "next": source + suffix}
        for name, source in (("stock", "left"), ("due", "order"))
    }
    return surefoot.Policy(task | keys, forecaster="linear").fit(history)


@pytest.mark.parametrize(
    ("costs", "rows", "least", "most"),
    [
        # The economic order quantity is 141. Five days' sales would not repay the fee.
        ("0.25 left + 4 lost + 250 on", SWITCH + "Binary\n on\n", 100, 180),
        ("0.02 left + 4 lost + 2 order", SWITCH + " least: order - 200 on >= 0\nBinary\n on\n", 200, 200),
        ("0.02 left + 4 lost + 2 order", " packed: order - 200 pallets = 0\nGeneral\n pallets\n", 200, 200),
    ],
    ids=["fee", "minimum", "pallet"],
)
def test_an_empty_shelf_is_filled_though_that_pays_only_later(tmp_path, costs, rows, least, most):
    fitted(tmp_path, costs, (SHELF + rows).format("")).save(tmp_path / "p.ckpt")
    assert least <= surefoot.load(tmp_path / "p.ckpt").decide(EMPTY)["order"].item() <= most


def test_products_of_one_model_each_repay_their_own_fee(tmp_path):
    costs = " + ".join(f"0.25 left_{each} + 4 lost_{each} + 250 on_{each}" for each in "ab")
    rows = "".join((SHELF + SWITCH).format(f"_{each}") for each in "ab") + "Binary\n on_a on_b\n"
    history, empty = (pd.concat([part.assign(item=each) for each in "ab"]) for part in (HISTORY, EMPTY))
    plan = fitted(tmp_path, costs, rows, history, "_{item}", index=["item"]).decide(empty)
    assert plan[["order_a", "order_b"]].iloc[0].between(100, 180).all()


@pytest.mark.parametrize(("keys", "days"), [({}, 10), ({"horizon": 4}, 3)])
def test_a_cheap_day_buys_for_the_dear_ones_that_a_stated_horizon_does_not_hide(tmp_path, keys, days):
    prices = np.resize([1.0] + [3.0] * 9, 80)
    keys = keys | {"known": {"price": {"variable": "order"}}}
    policy = fitted(tmp_path, "0.02 left + 9 lost + order", SHELF.format(""), HISTORY.assign(price=prices[:60]), **keys)
    coming = pd.DataFrame({"date": pd.date_range(DAYS[-1], periods=20), "price": prices[60:], "stock": 0, "due": 0})
    assert policy.decide(coming)["order"].item() == pytest.approx(10 * days, rel=0.1)


def test_a_horizon_that_is_long_enough_stays(tmp_path):
    assert "plans 6 periods ahead" in str(fitted(tmp_path, "0.25 left + 4 lost + order", SHELF.format("")))
