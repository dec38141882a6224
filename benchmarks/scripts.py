"""What a practitioner would write without Surefoot, with pandas, scikit-learn and HiGHS.

`python -m benchmarks.scripts NAME FOLDER START` back-tests one of them, and prints its figures as JSON. Each refits
every 28 days on the past, and adds the outcomes of one and of seven days before to the table's features.
"""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import highspy
import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

REFIT_EVERY, RISK = 28, 0.1


def loaded(path: Path) -> highspy.Highs:
    model = highspy.Highs()
    model.silent()
    model.readModel(str(path))
    return model


def solved(model: highspy.Highs) -> tuple[float, np.ndarray]:
    model.run()
    return model.getObjectiveValue(), np.array(model.getSolution().col_value)


def with_sides(model: highspy.Highs, sides: dict[str, float]) -> highspy.Highs:
    for row, side in sides.items():
        model.changeRowBounds(model.getRowByName(row)[1], side, np.inf)
    return model


def hourly_ridge(
    table: pd.DataFrame, outcome: str, features: list[str], start: str
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each whole day from `start`: its forecast (24,), its outcomes, and the errors of the fit on the past."""
    times = pd.to_datetime(table["time"])
    wide = table.assign(day=times.dt.normalize(), hour=times.dt.hour).pivot_table([outcome, *features], "day", "hour")
    y, weekdays = wide[outcome], np.eye(7)[wide.index.weekday]
    parts = [part.ffill().bfill() for part in (*(wide[name] for name in features), y.shift(1), y.shift(7))]
    x = [np.column_stack([weekdays, *(part[hour] for part in parts)]) for hour in range(24)]
    whole, truth, first = y.notna().all(axis=1).to_numpy(), y.to_numpy(), wide.index.searchsorted(start)
    for refit in range(first, len(y), REFIT_EVERY):
        past = np.flatnonzero(whole[:refit])[7:]
        ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 3, 11)))
        forecast = np.column_stack([ridge.fit(x[h][past], truth[past, h]).predict(x[h]) for h in range(24)])
        for day in refit + np.flatnonzero(whole[refit : refit + REFIT_EVERY]):
            yield forecast[day], truth[day], (truth - forecast)[past]


def dispatch(folder: Path, start: str) -> dict[str, float]:
    """Ridge for each hour's load less wind, with a margin that is tracked online."""
    table, model = pd.read_csv(folder / "history.csv").eval("net = load - wind"), loaded(folder / "dispatch.lp")
    days, margin, rows = [], None, [f"demand_{hour}" for hour in range(24)]
    for forecast, truth, errors in hourly_ridge(table, "net", ["load_forecast", "wind_forecast", "holiday"], start):
        if margin is None:
            margin = np.quantile((errors / errors.std(0)).max(1), 1 - RISK)
        planned = forecast + margin * errors.std(0)
        cost = solved(with_sides(model, dict(zip(rows, planned, strict=True))))[0]
        short = (np.array(model.getSolution().row_value)[[model.getRowByName(row)[1] for row in rows]] < truth).any()
        days.append((cost, solved(with_sides(model, dict(zip(rows, truth, strict=True))))[0], short))
        margin += 0.05 * (short - RISK)
    return figures(days)


def battery(folder: Path, start: str) -> dict[str, float]:
    """Ridge for each hour's price."""
    table, model = pd.read_csv(folder / "history.csv"), loaded(folder / "battery.lp")
    columns = np.array([model.getColByName(f"{side}_{hour}")[1] for side in ("sell", "buy") for hour in range(24)])

    def trades(prices: np.ndarray) -> np.ndarray:
        model.changeColsCost(len(columns), columns, np.append(prices, -prices))
        return np.subtract(*solved(model)[1][columns].reshape(2, 24))

    days = hourly_ridge(table, "price", ["price_forecast", "load_forecast", "wind_forecast"], start)
    return figures([(-truth @ trades(forecast), -truth @ trades(truth), False) for forecast, truth, _ in days])


def bakery(folder: Path, start: str) -> dict[str, float]:
    """LightGBM's mean for all shops and products, planned for with the price of a lost sale."""
    from lightgbm import LGBMRegressor

    table = pd.read_csv(folder / "history.csv", parse_dates=["date"]).sort_values(["date", "store", "product"])
    demands = table.groupby(["store", "product"])["demand"]
    table = table.assign(weekday=table["date"].dt.weekday, day_before=demands.shift(1), week_before=demands.shift(7))
    x = table.drop(columns=["date", "demand"]).astype({"store": "category", "product": "category"})
    for refit in pd.date_range(start, table["date"].max(), freq=f"{REFIT_EVERY}D"):
        past = table["date"] < refit
        trees = LGBMRegressor(verbose=-1, n_jobs=1).fit(x[past], table["demand"][past])
        table.loc[~past, "forecast"] = trees.predict(x[~past])

    model, prices = loaded(folder / "bake.lp"), np.array([0.5, 3.5, 1.2])
    rows, sizes, costs = ["need_101", "need_109", "need_110"], np.array([20, 5, 10]), np.array([3, 6, 4])
    for row, price in zip(rows, prices, strict=True):
        model.addCol(price, 0, np.inf, 1, [model.getRowByName(row)[1]], [1.0])
    days = []
    for _, day in table[table["date"] >= start].groupby(["date", "store"]):
        trays = solved(with_sides(model, dict(zip(rows, day["forecast"], strict=True))))[1][:3].round()
        cost = costs @ trays + prices @ (day["demand"] - sizes * trays).clip(lower=0)
        days.append((cost, solved(with_sides(model, dict(zip(rows, day["demand"], strict=True))))[0], False))
    return figures(days)


def figures(days: list[tuple[float, float, bool]]) -> dict[str, float]:
    """From each day's cost, its cost with perfect foresight, and whether it failed."""
    cost, optimum, failed = np.mean(days, 0)
    worst = pd.Series([day[2] for day in days]).rolling(90).mean().max()
    gap = (cost - optimum) / abs(optimum)
    return {"instances": len(days), "gap_to_optimum": gap, "infeasibility": failed, "worst_infeasibility": worst}


SCRIPTS: dict[str, Callable[[Path, str], dict[str, float]]] = {
    each.__name__: each for each in (dispatch, battery, bakery)
}

if __name__ == "__main__":
    name, folder, start = sys.argv[1:]
    print(json.dumps(SCRIPTS[name](Path(folder), start)))
