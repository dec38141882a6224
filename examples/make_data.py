"""Writes the examples' tables, which are synthetic: `python examples/make_data.py`."""

import csv
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

HERE = Path(__file__).parent
WEEKDAYS = {"Mon": 20, "Tue": 0, "Wed": 0, "Thu": 10, "Fri": -30}
TEAS = {"Assam": 60, "Ceylon": 35, "Chai": 25, "Jasmine": 14, "Oolong": 5, "Sencha": 20}
TEA_STATE = ("stock", "due_1", "due_2")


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


def wandering(shape: tuple[int, ...], memory: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of deviation 1 along the first axis, in which each value keeps that share of the one before."""
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=shape), axis=0)


def four_hourly(days: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Time stamps from the start of 2024 as text, and each one's day and step."""
    day, step = np.divmod(np.arange(6 * days), 6)
    times = np.datetime64("2024-01-01T00:00") + np.timedelta64(4, "h") * np.arange(6 * days)
    return np.char.replace(times.astype(str), "T", " "), day, step


def heating(days: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Heat follows the cold and the hour, and the network grows. In the second year, forecasts get worse."""
    times, day, step = four_hourly(days)
    temperature = 9 - 8 * np.cos(2 * np.pi * (day - 15) / 365) - 3 * np.cos(np.pi * (step - 0.5) / 3)
    temperature += 3 * wandering(day.shape, 0.95, rng)
    forecast = temperature + np.where(day < 400, 0.8, 1.4) * wandering(day.shape, 0.8, rng)
    habit = np.array([0.8, 1.15, 1.1, 0.95, 1.15, 1.0])[step] * np.where(day % 7 > 4, 0.92, 1)
    heat = (22 + 2.4 * (17 - temperature).clip(min=0)) * habit * (1 + day / 3000) * rng.lognormal(0, 0.03, day.shape)
    return {"time": times, "temperature_forecast": forecast.round(1), "heat": heat.round(1)}


def cafe(days: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Two cafes with opposite weeks. Rain keeps customers away, and events bring them."""
    day, shop, product = (axis.ravel() for axis in np.indices((days, 2, 3)))
    rain, event = (rng.exponential(4, days) * (rng.random(days) < 0.4)).round(1)[day], (rng.random(days) < 0.06)[day]
    usual = np.array([[110, 40, 70], [70, 50, 35]])[shop, product] * np.where(day % 7 > 4, 0.6 + 0.9 * shop, 1)
    trade = 0.1 * wandering((days, 2), 0.97, rng) + rng.normal(0, 0.1, (days, 2))
    return {
        "date": (np.datetime64("2024-01-01") + day).astype(str),
        "cafe": np.array(["Station", "Park"])[shop],
        "product": np.array(["croissant", "muffin", "sandwich"])[product],
        "rain_forecast": rain,
        "event": event.astype(int),
        "demand": rng.poisson(usual * np.exp(trade[day, shop] - 0.02 * rain * (1 + shop) + 0.3 * event)),
    }


def pump(days: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Wind and sun make power cheap. Its level wanders, and now and then a price spikes."""
    times, day, step = four_hourly(days)
    wind = (40 + 22 * wandering(day.shape, 0.75, rng)).clip(0, 100)
    sun = np.array([0, 0.2, 0.9, 1, 0.3, 0])[step] * rng.uniform(10, 100, days)[day]
    price = np.array([62, 80, 88, 86, 100, 74])[step] - 0.5 * wind - 0.35 * sun
    price += 12 * wandering((days,), 0.95, rng)[day]
    price += rng.normal(0, 6, day.shape) + 120 * (rng.random(day.shape) < 0.01)
    forecasts = {"wind_forecast": wind + rng.normal(0, 6, day.shape), "sun_forecast": sun}
    return (
        {"time": times}
        | {name: each.round().astype(int) for name, each in forecasts.items()}
        | {"price": price.round(1)}
    )


def reorder(weeks: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Teas sell best in winter and on promotion. The shop orders up to four weeks of recent sales, and may run out."""
    week = np.arange(weeks)[:, None]
    promotion = rng.random((weeks, len(TEAS))) < 0.08
    season = 0.25 * np.cos(2 * np.pi * week / 52) + 0.12 * wandering(promotion.shape, 0.95, rng)
    usual = np.array(list(TEAS.values()))
    demand = rng.poisson(usual * np.exp(season + 0.6 * promotion + rng.normal(0, 0.12, promotion.shape)))
    sales, states = np.zeros_like(demand), np.zeros((weeks, 3, len(TEAS)), int)
    stock, due, due_later = usual, usual, usual
    for now in range(weeks):
        states[now] = stock, due, due_later
        recent = sales[max(now - 8, 0) : now].mean(0) if now else usual
        order = (4 * recent - stock - due - due_later).clip(min=0).round().astype(int)
        sales[now] = np.minimum(demand[now], stock + due)
        stock, due, due_later = stock + due - sales[now], due_later, order
    return {
        "week": np.repeat(np.datetime64("2023-01-02") + 7 * week, len(TEAS)).astype(str),
        "tea": np.tile(list(TEAS), weeks),
        "promotion": promotion.ravel().astype(int),
        "sales": sales.ravel(),
        "ran_out": (sales == states[:, 0] + states[:, 1]).ravel().astype(int),
    } | {name: states[:, slot].ravel() for slot, name in enumerate(TEA_STATE)}


def battery(days: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """A home uses most in the evening, when power is dearest. Clouds come and go, and are forecast roughly."""
    day, hour = np.divmod(np.arange(0, 24 * days, 2), 24)
    times = np.datetime64("2025-02-01T00:00") + np.timedelta64(1, "h") * (24 * day + hour)
    clear = np.cos(np.pi * (hour - 11) / 12).clip(min=0) * (3.6 + day / 40)
    sky = (0.55 + 0.3 * wandering((days,), 0.4, rng)).clip(0.08, 1)[day]
    forecast = clear * (sky + rng.normal(0, 0.1, days)[day]).clip(0.05, 1)
    habit = 0.6 + 1.2 * np.exp(-((hour - 6.5) ** 2) / 3) + 2.6 * np.exp(-((hour - 18) ** 2) / 7)
    return {
        "time": np.char.replace(times.astype(str), "T", " "),
        "price": np.select([hour < 6, (hour >= 16) & (hour < 22)], [14, 44], 30),
        "sun_forecast": forecast.round(2),
        "use": (habit * np.exp(0.3 * wandering(day.shape, 0.6, rng))).round(2),
        "solar": (clear * sky * rng.lognormal(0, 0.15, day.shape)).round(2),
    }


def write_reorder(table: dict[str, np.ndarray], start: str) -> None:
    """The last four weeks are still to come. Only the first of them has a state, and later its sales."""
    weeks, folder = table["week"], HERE / "reorder"
    now, logged = np.unique(weeks)[-4], [name for name in table if name not in TEA_STATE]
    write(folder / "history.csv", {name: table[name][weeks < now] for name in logged})
    write(folder / "observed.csv", {name: table[name][weeks == now] for name in logged})
    write(folder / "start.csv", {name: table[name][weeks == start] for name in ("tea", *TEA_STATE)})
    coming = {name: table[name] for name in logged[:3]}
    coming |= {name: np.where(weeks == now, table[name].astype(str), "") for name in TEA_STATE}
    write(folder / "coming.csv", {name: values[weeks >= now] for name, values in coming.items()})


def write_battery(table: dict[str, np.ndarray], now: int) -> None:
    """The row `now` begins the day to come. Only it has the meters' readings and the battery's charge."""
    folder, first = HERE / "battery", np.arange(12) == 0
    write(folder / "history.csv", {name: values[:now] for name, values in table.items()})
    write(folder / "observed.csv", {name: values[now : now + 1] for name, values in table.items()})
    coming = {name: values[now : now + 12] for name, values in table.items()} | {"charge": np.full(12, 1.5)}
    coming |= {name: np.where(first, coming[name].astype(str), "") for name in ("use", "solar", "charge")}
    write(folder / "coming.csv", coming)


def write_days(folder: str, table: dict[str, np.ndarray], rows_a_day: int) -> None:
    """All days but the last are the history. The last is written without its outcome, and again with it."""
    last = {name: values[-rows_a_day:] for name, values in table.items()}
    write(HERE / folder / "history.csv", {name: values[:-rows_a_day] for name, values in table.items()})
    write(HERE / folder / "tomorrow.csv", dict(list(last.items())[:-1]))
    write(HERE / folder / "observed.csv", last)


def write(path: Path, table: dict[str, np.ndarray]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([list(table), *zip(*table.values(), strict=True)])


if __name__ == "__main__":
    write(HERE / "blend" / "history.csv", blend(2000, np.random.default_rng(1)))
    upcoming = blend(5, np.random.default_rng(2))
    write(HERE / "blend" / "next_week.csv", {name: upcoming[name] for name in list(upcoming)[:-4]})
    write(HERE / "portfolio" / "history.csv", portfolio(1000, np.random.default_rng(3)))
    write_days("heating", heating(701, np.random.default_rng(5)), 6)
    write_days("cafe", cafe(401, np.random.default_rng(6)), 6)
    write_days("pump", pump(401, np.random.default_rng(7)), 6)
    write_reorder(reorder(108, np.random.default_rng(8)), start="2024-07-01")
    write_battery(battery(72, np.random.default_rng(9)), now=70 * 12 + 2)
