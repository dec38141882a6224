"""Writes the examples' tables, which are synthetic: `python examples/make_data.py`."""

import csv
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
WEEKDAYS = {"Mon": 20, "Tue": 0, "Wed": 0, "Thu": 10, "Fri": -30}


def blend(count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Wet ore holds less iron and varies more, and orders are less sure on Mondays. Some assays are lost."""
    days = np.arange(count) % len(WEEKDAYS)
    rain, bookings = rng.exponential(6, count) * (rng.random(count) < 0.5), rng.poisson(30, count)
    table = {"weekday": np.array(list(WEEKDAYS))[days], "rain": rain.round(1), "bookings": bookings}
    truth = {}
    for ore, iron, price in (("a", 12, 300), ("b", 10, 260), ("c", 8, 200)):
        grade = iron * rng.lognormal(0, 0.08, count)
        assay = (grade * rng.lognormal(0, 0.02, count)).round(2)
        table[f"assay_{ore}"] = np.where(rng.random(count) < 0.02, "", assay.astype(str))
        table[f"price_{ore}"] = (price * rng.lognormal(0, 0.1, count)).round().astype(int)
        truth[f"iron_{ore}"] = (grade * rng.lognormal(-0.01 * rain, 0.01 + 0.004 * rain)).round(2)
    order = (80 + 4 * bookings + np.array(list(WEEKDAYS.values()))[days]) * rng.lognormal(0, 0.02 + 0.06 * (days == 0))
    return table | {"room": rng.integers(20, 29, count)} | truth | {"order": order.round(1)}


def portfolio(count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each asset's variance follows three indicators of the market."""
    indicators, links = rng.normal(size=(count, 3)), np.random.default_rng(0).normal(0.15, 0.2, (3, 8))
    variances = rng.lognormal(indicators @ links, 0.2)
    table = dict(zip(("stress", "rates", "oil"), indicators.T.round(2), strict=True))
    table |= {f"gain_{j + 1}": rng.uniform(0.5, 1.5, count).round(2) for j in range(8)}
    table["cap"] = rng.uniform(0.2, 0.4, count).round(2)
    return table | {f"variance_{j + 1}": variances[:, j].round(2) for j in range(8)}


def write(path: Path, table: dict[str, np.ndarray]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([list(table), *zip(*table.values(), strict=True)])


if __name__ == "__main__":
    write(HERE / "blend" / "history.csv", blend(2000, np.random.default_rng(1)))
    upcoming = blend(5, np.random.default_rng(2))
    write(HERE / "blend" / "next_week.csv", {name: upcoming[name] for name in list(upcoming)[:-4]})
    write(HERE / "portfolio" / "history.csv", portfolio(1000, np.random.default_rng(3)))
