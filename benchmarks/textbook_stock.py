"""Invented stock problems beside their textbook rules: `python -m benchmarks.textbook_stock [NAME...]`.

Each policy learns from 250 days of 12 items, and all then meet the same 400 days. The rules are simulated here, apart
from Surefoot. `lost_sales` is the case of Zipkin (2008), whose optimum is known to cost 4.40 a day in the long run.
"""

import sys
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import poisson

import surefoot
from benchmarks.measuring import print_header, print_row

KNOWN, DECIDED, ITEMS, WARMING = 250, 400, 12, 10
SHELF = """Minimize
 cost: left + {price} lost + 0 order
Subject To
 shelf: left + sold = 0
 demand: sold + lost = 0
General
 order
End
"""
SHELF_KEYS: dict[str, Any] = {
    "recourse": ["sold", "lost", "left"],
    "state": {"stock": {"row": "shelf", "next": "left"}, "arriving": {"row": "shelf", "next": "order", "delay": 2}},
}
FEE = """\\ An order comes the next day, and costs a fee.
Minimize
 cost: 0.05 left + 4 lost + {fee} ordering
Subject To
 shelf: left + sold = 0
 demand: sold + lost = 0
 most: order - 1000 ordering <= 0
Binary
 ordering
End
"""
FEE_KEYS = SHELF_KEYS | {"state": SHELF_KEYS["state"] | {"arriving": {"row": "shelf", "next": "order"}}}
DAIRY = """\\ An order comes the next day, and keeps for two days. It is either nothing, or at least 12.
Minimize
 cost: order + 0.05 kept + 0.2 wasted + 3 lost
Subject To
 fresh: sold_fresh + kept = 0
 old: sold_old + wasted = 0
 demand: sold_fresh + sold_old + lost = 0
 least: order - 12 ordering >= 0
 most: order - 60 ordering <= 0
General
 order
Binary
 ordering
End
"""
DAIRY_KEYS = {
    "recourse": ["sold_*", "kept", "wasted", "lost"],
    "state": {"delivered": {"row": "fresh", "next": "order"}, "day_old": {"row": "old", "next": "kept"}},
}

Rule = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The orders, from two amounts of each item: what is on the shelf and on its way, or what is fresh and old."""


def demands(means: Any, seed: int = 0) -> np.ndarray:
    """(days, items)"""
    return np.random.default_rng(seed).poisson(np.resize(means, KNOWN + DECIDED)[:, None], (KNOWN + DECIDED, ITEMS))


def our_plans(model: str, keys: dict[str, Any], demand: np.ndarray) -> pd.DataFrame:
    days = pd.date_range("2024-01-01", periods=len(demand))
    history = pd.MultiIndex.from_product([days, range(ITEMS)], names=["day", "item"]).to_frame(False)
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "model.lp")).write_text(model)
        task = {"model": path, "time": "day", "group": ["item"], "unknown": {"wanted": {"row": "demand"}}} | keys
        result = surefoot.backtest(surefoot.Policy(task), history.assign(wanted=demand.ravel()), days[KNOWN])
    return result.decisions


def as_rule(plans: pd.DataFrame) -> Rule:
    """Repeats our orders, so that the same simulator scores them."""
    orders = iter(plans.pivot(index="day", columns="item", values="order").to_numpy())
    return lambda *_: next(orders)


def on_the_shelf(rule: Rule, demand: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What is left and what is lost on each day, after the first few."""
    shelf, coming, days = np.zeros(ITEMS), np.zeros(ITEMS), []
    for wanted in demand:
        order, left = rule(shelf, coming), (shelf - wanted).clip(min=0)
        days.append((left, (wanted - shelf).clip(min=0)))
        shelf, coming = left + coming, order
    left, lost = np.array(days[WARMING:]).swapaxes(0, 1)
    return left, lost


def up_to(level: int) -> Rule:
    return lambda shelf, coming: (level - shelf - coming).clip(min=0)


def optimal_rule(most: int = 32) -> Rule:
    """By value iteration, from the true distribution."""
    amounts = np.arange(most)
    leaves = poisson.pmf(amounts[:, None] - amounts, 5)  # (shelf, left)
    leaves[:, 0] = poisson.sf(amounts - 1, 5)
    left = leaves @ amounts
    costs, values = left + 4 * (5 - amounts + left), np.zeros((most, most))
    for _ in range(200):
        later = np.einsum("sl,lco->sco", leaves, values[np.minimum(amounts[:, None] + amounts, most - 1)])
        values = costs[:, None] + later.min(2)
    return lambda shelf, coming: later.argmin(2)[shelf.astype(int), coming.astype(int)]


def lost_sales() -> None:
    demand = demands(5)
    rules = {"Surefoot": as_rule(our_plans(SHELF.format(price=4), SHELF_KEYS, demand)), "The optimum": optimal_rule()}
    print_header("Lost sales", "Cost of a day")
    for title, rule in (rules | {"The best order-up-to level": up_to(16)}).items():
        left, lost = on_the_shelf(rule, demand[KNOWN:])
        print_row(title, f"{(left + 4 * lost).mean():.2f}")


def service_level() -> None:
    """The same shelf with no price on a lost sale, and a risk of 5%."""
    demand = demands(5)
    ours = as_rule(our_plans(SHELF.format(price=0), SHELF_KEYS | {"failure": ["lost"]}, demand))
    print_header("A service level", "Days short", "Stock left")
    for title, rule in ({"Surefoot": ours} | {f"Order up to {level}": up_to(level) for level in (20, 21, 22)}).items():
        left, lost = on_the_shelf(rule, demand[KNOWN:])
        print_row(title, f"{(lost > 0).mean():.1%}", f"{left.mean():.2f}")


def in_the_dairy(rule: Rule, demand: np.ndarray) -> float:
    """The mean cost of a day. The old is sold first."""
    fresh, old, costs = np.zeros(ITEMS), np.zeros(ITEMS), []
    for wanted in demand:
        order, rest = rule(fresh, old), (wanted - old).clip(min=0)
        kept = (fresh - rest).clip(min=0)
        costs.append(order + 0.05 * kept + 0.2 * (old - wanted).clip(min=0) + 3 * (rest - fresh).clip(min=0))
        fresh, old = order, kept
    return float(np.mean(costs[WARMING:]))


def reorder_point(point: int, level: int) -> Rule:
    return lambda fresh, old: np.where(fresh + old <= point, (level - fresh - old).clip(min=12), 0)


def perishables() -> None:
    print_header("Perishables with a minimum order", "Surefoot", "The best reorder point and level")
    for title, means in {"Steady demand": 7, "Busy weekends": [5, 5, 5, 5, 8, 14, 7]}.items():
        demand = demands(means)
        rules = [reorder_point(*pair) for pair in product(range(4, 24), range(12, 32))]
        best = min(rules, key=lambda rule: in_the_dairy(rule, demand[:KNOWN]))
        ours = as_rule(our_plans(DAIRY, DAIRY_KEYS, demand))
        print_row(title, *(f"{in_the_dairy(rule, demand[KNOWN:]):.2f}" for rule in (ours, best)))


def with_a_fee(rule: Rule, demand: np.ndarray, fee: float) -> float:
    """The mean cost of a day."""
    left, arriving, costs = np.zeros(ITEMS), np.zeros(ITEMS), []
    for wanted in demand:
        order, shelf = rule(left, arriving), left + arriving
        left, arriving = (shelf - wanted).clip(min=0), order
        costs.append(0.05 * left + 4 * (wanted - shelf).clip(min=0) + fee * (order > 0))
    return float(np.mean(costs[WARMING:]))


def fees() -> None:
    print_header("A fee for each order", "Surefoot", "With a horizon of 6", "The best reorder point and level")
    demand, fee = demands(10), 100
    rules = [reorder_point(*pair) for pair in product(range(8, 26), range(100, 300, 5))]
    best = min(rules, key=lambda rule: with_a_fee(rule, demand[:KNOWN], fee))
    ours = [as_rule(our_plans(FEE.format(fee=fee), FEE_KEYS | keys, demand)) for keys in ({}, {"horizon": 6})]
    print_row(fee, *(f"{with_a_fee(rule, demand[KNOWN:], fee):.2f}" for rule in (*ours, best)))


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ["lost_sales", "service_level", "perishables", "fees"]:
        globals()[chosen]()
