"""Histories as markets, meters and shops export them. In the hourly ones, `y` is the hour at which a step starts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datamodules.readers.table import read_table
from datamodules.series.layout import Layout, Timing
from datamodules.series.reading import read_panel
from datamodules.series.stamps import read_times
from solvers import InputError

HOUR = pd.Timedelta(hours=1)


def hours(first="2024-05-01", days=25, zone=None):
    return pd.date_range(first, pd.Timestamp(first) + pd.Timedelta(days=days), freq="h", tz=zone, inclusive="left")


def ending(starts):
    return [f"{start:%m/%d/%Y} {start.hour + 1:02}:00" for start in starts]


def daily(times, **columns):
    return pd.DataFrame({"t": times, "y": 100.0 + np.arange(len(times)) % 7} | columns)


def asked(schema, **columns):
    layout = Layout.from_data(schema.layout.to_data())
    panel = read_panel(layout, layout.read(pd.DataFrame(columns)), outcomes=False)
    return [layout.clock.name(period) for period in range(panel.first, panel.last + 1)]


EXPORTS = {
    "to 24:00": (lambda starts: {"t": ending(starts)}, {}),
    "ends": (lambda starts: {"t": starts + HOUR}, {"stamps": "end"}),
    "intervals": (lambda starts: {"t": [f"{at:%d.%m.%Y %H:%M} - {at + HOUR:%d.%m.%Y %H:%M}" for at in starts]}, {}),
    "two columns": (lambda starts: {"t": starts.date, "h": starts.strftime("%I:%M %p")}, {"time": ["t", "h"]}),
    "hours from 1": (lambda starts: {"t": starts.date, "h": starts.hour + 1}, {"time": ["t", "h"]}),
    "utc": (lambda starts: {"t": (starts - 2 * HOUR).strftime("%Y-%m-%dT%H:%MZ")}, {"timezone": "europe/berlin"}),
    "unix": (lambda starts: {"t": (starts + 4 * HOUR).as_unit("s").astype(int)}, {"timezone": "America/New_York"}),
    "aware": (lambda starts: {"t": (starts - 9 * HOUR).tz_localize("UTC")}, {"timezone": "Asia/Tokyo"}),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_gives_the_same_days_and_steps(read, name):
    written, keys = EXPORTS[name]
    schema, panel = read(pd.DataFrame(written(hours()) | {"y": hours().hour}), steps=24, **keys)
    assert panel.values.shape[1] == 25 and (panel.values[0, :, :, 0] == np.arange(24)).all()
    assert asked(schema, **written(hours("2024-06-02", 1))) == ["2024-06-02"]
    assert asked(schema, **written(hours("2024-06-02", 1)[:3])) == ["2024-06-02"]


@pytest.mark.parametrize(("zone", "first"), [("America/Chicago", "2024-10-20"), ("Europe/Berlin", "2024-10-10")])
def test_ends_of_steps_over_a_clock_change(read, zone, first):
    starts = hours(first, zone=zone)
    for times, keys in [(ending(starts), {}), (starts + HOUR, {"stamps": "end", "timezone": zone})]:
        _, panel = read(pd.DataFrame({"t": times, "y": starts.hour}), steps=24, **keys)
        assert (panel.values[0, :, :, 0] == np.arange(24)).all()


@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    st.sampled_from(["Europe/Paris", "America/Denver", "Australia/Adelaide"]), st.integers(0, 365), st.integers(-11, 12)
)
def test_any_offsets_give_the_stated_zones_time(zone, day, offset):
    local = hours(pd.Timestamp("2023-01-01") + pd.Timedelta(days=day), 9, zone)
    table = read_table(pd.DataFrame({"t": local.tz_convert(f"Etc/GMT{offset:+}").astype(str)}), ["t"])
    times, _ = read_times(Timing("t", "day", [], [], 1, 28, timezone=zone), table)
    assert (times == local.tz_localize(None)).all()


def test_offsets_of_two_zones_need_timezone(read):
    def history(zone):
        starts = hours("2024-03-05", zone=zone)
        return pd.DataFrame({"t": starts.astype(str), "y": starts.hour})

    summer = hours("2024-04-01", 1, "Europe/Berlin")
    assert asked(read(history("Europe/Berlin"), steps=24)[0], t=summer) == ["2024-04-01"]
    for zone, times in [("UTC", summer), (None, summer.tz_convert("UTC"))]:
        with pytest.raises(InputError, match="`timezone: "):
            asked(read(history(zone), steps=24)[0], t=times)
    with pytest.raises(InputError, match="`timezone: "):
        read(pd.concat([history("UTC")[:300], history("Europe/Berlin")[400:]]), steps=24)


def test_what_an_hourly_table_cannot_tell_is_named(read):
    starts = hours()
    finer = starts[:480].append(pd.date_range(starts[480], periods=960, freq="15min"))
    for columns, message in [
        ({"t": starts + HOUR}, "`stamps: end`"),
        ({"t": starts.date, "start": starts.strftime("%H:%M")}, r"`time: \[t, start\]`"),
        ({"t": starts[starts.hour != 4]}, "nothing fills 'need_23'. It has no rows at 04:00"),
        ({"t": starts[starts.hour != 0]}, "no rows at 00:00"),
        ({"t": finer}, "1 hour apart until 2024-05-21, and 15 minutes from then on"),
        ({"t": starts.where(np.arange(600) != 77, pd.Timestamp("2204-05-04 05:00"))}, "row 77.* year is mistyped"),
        ({"t": starts.where(np.arange(600) != 77, pd.Timestamp("2023-05-04 05:00"))}, "row 77.* year is mistyped"),
    ]:
        with pytest.raises(InputError, match=message):
            read(pd.DataFrame(columns).assign(y=1), steps=24)
    assert read(pd.DataFrame({"t": starts + HOUR, "y": 1}), steps=24, stamps="start")[1].values.shape[1] == 26


def test_a_week_may_start_on_any_day(read):
    days = pd.date_range("2024-01-06", periods=7 * 21)
    schema, panel = read(daily(days), steps=7, period="week", week_starts="Saturday")
    assert (panel.values[0, :, :, 0] == 100 + np.arange(7)).all()
    assert asked(schema, t=pd.date_range("2024-08-03", periods=7)) == ["2024-08-03"]
    schema, _ = read(daily(days), steps=7, period="week")
    assert asked(schema, t=pd.date_range("2024-08-03", periods=7)) == ["2024-07-29", "2024-08-05"]


@pytest.mark.parametrize(
    ("first", "frequency", "time", "period"),
    [
        ("2024-01-01 22:00", "D", "2024-02-10", "2024-02-10T22:00:00"),
        ("2024-01-01", "D", "2024-02-10 22:00", "2024-02-10"),
        ("2024-01-01", "7D", "2024-08-04", "2024-07-29"),
        ("2024-01-07", "7D", "2024-07-29", "2024-08-04"),
        ("2020-01-31", "ME", "2022-07-01", "2022-07-01"),
        ("2010-03-31", "QE", "2017Q3", "2017-09-01"),
    ],
)
def test_a_stamp_belongs_to_its_own_day_week_or_month(read, first, frequency, time, period):
    assert asked(read(daily(pd.date_range(first, periods=30, freq=frequency)))[0], t=[time]) == [period]


def test_a_day_that_is_stamped_at_its_end_is_asked_for_by_its_date(read):
    schema, _ = read(daily(pd.date_range("2024-01-01", periods=30).strftime("%Y-%m-%d 24:00")))
    assert asked(schema, t=["2024-02-10"]) == asked(schema, t=["2024-02-10 24:00"]) == ["2024-02-10"]


def test_months_and_then_days_are_refused(read):
    months = pd.date_range("2020-01-01", periods=24, freq="MS")
    with pytest.raises(InputError, match="1 month apart until 2022-01-01, and 1 day from then on"):
        read(daily(months.append(pd.date_range("2022-01-01", periods=50))))


def test_a_days_row_is_no_months_outcome(read):
    schema, panel = read(daily(pd.date_range("2020-01-01", periods=30, freq="MS")))
    with pytest.raises(InputError, match="2022-06-14 is a day within a month"):
        read_panel(schema.layout, schema.layout.read(daily(["2022-06-14"])), history=panel)


def test_words_for_no_value_need_missing_and_are_set_aside_in_daily_use(read):
    history = daily(pd.date_range("2024-01-01", periods=30)).astype({"y": object})
    history.loc[[3, 9], "y"] = ["-", "N/E"]
    with pytest.raises(InputError, match=r'row 3, column .* `missing: \["-"\]`'):
        read(history)
    schema, panel = read(history, missing=["-", "n/e"])
    assert np.flatnonzero(np.isnan(panel.values)).tolist() == [3, 9]
    table = schema.layout.read(pd.DataFrame({"t": ["2024-01-31", "2024-02-01"], "y": ["-", "down"]}))
    with pytest.warns(UserWarning, match="row 1, column 'y': 'down' is no number"):
        assert np.isnan(read_panel(schema.layout, table, history=panel).values).all()


def sales():
    """`slow` starts on the third day, and then sells on every third."""
    days = pd.date_range("2024-01-01", periods=42)
    return pd.concat([daily(days, sku="fast"), daily(days[2::3], sku="slow")], ignore_index=True)


def test_rows_only_when_sold_need_absent(read):
    with pytest.raises(InputError, match=r"no row for 'slow' at 26 of 40 times.*`absent: zero`"):
        read(sales(), group=["sku"])
    assert np.isnan(read(sales(), group=["sku"], absent="missing")[1].values).sum() == 28
    slow = read(sales(), group=["sku"], absent="zero")[1].values[1].ravel()
    np.testing.assert_array_equal(slow[:6], [np.nan, np.nan, 100, 0, 0, 101])
    for weekdays in ("Mon Tue Wed Thu Fri", "Mon Wed Fri"):
        schema, panel = read(daily(pd.bdate_range("2024-01-01", periods=42, freq="C", weekmask=weekdays)))
        assert panel.present.sum() == 42 and schema.layout.clock.seasons == [7]


def test_a_day_without_a_row_has_the_others_weather_and_its_own_latest_price(read):
    history = sales().assign(rain=lambda rows: rows["t"].dt.day, price=lambda rows: rows.index)
    schema, panel = read(history, group=["sku"], absent="zero", features=["rain", "price"])
    assert panel.values[1, 2:6, 0].tolist() == [[3, 42, 100], [4, 42, 0], [5, 42, 0], [6, 43, 101]]
    table = schema.layout.read(daily(["2024-02-12"], sku="fast", rain=12, price=7))
    assert read_panel(schema.layout, table, history=panel).values[1, 0, 0].tolist() == [12, 55, 0]


def test_an_update_fills_in_zeros_only_after_the_history(read):
    schema, panel = read(sales(), group=["sku"], absent="zero")
    table = schema.layout.read(daily(["2024-02-09", "2024-02-13"], sku="fast"))
    both = panel.merged(read_panel(schema.layout, table, history=panel))
    assert both.values[:, -5:, 0, 0].tolist() == [[100, 105, 106, 0, 101], [0, 0, 106, 0, 0]]


def test_an_index_value_that_a_group_never_has_is_zero(read):
    days = pd.date_range("2024-01-01", periods=30)
    rows = [daily(days, shop=shop, item=item) for shop, item in ["1a", "1b", "2a"]]
    keys = {"group": ["shop"], "index": ["item"], "unknown": {"y": {"row": "need_{item}"}}}
    schema, panel = read(pd.concat(rows), "min a + b st need_a: a >= 1\n need_b: b >= 1", **keys)
    assert (panel.values[1, :, 1] == 0).all()
    table = schema.layout.read(daily(["2024-01-31"] * 2, shop=["1", "2"], item="a"))
    np.testing.assert_array_equal(read_panel(schema.layout, table, history=panel).values[:, 0, 1, 0], [np.nan, 0])


@pytest.mark.parametrize("suffix", ["", ".csv", ".xlsx"])
def test_a_column_for_each_date_reads_as_the_long_table(read, tmp_path, suffix):
    source = wide = sales().pivot(index="sku", columns="t", values="y")
    if suffix == ".csv":
        wide.rename(columns=lambda day: f"{day:%d.%m.%Y}").to_csv(source := tmp_path / "w.csv", sep=";", decimal=",")
    elif suffix:
        wide.to_excel(source := tmp_path / "w.xlsx")
    long, other = (read(each, group=["sku"], absent="zero")[1] for each in (sales(), source))
    np.testing.assert_array_equal(long.values, other.values)
    assert (long.first, long.groups) == (other.first, other.groups)
