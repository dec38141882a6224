from datetime import date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datamodules.readers.dates import WrittenTimes, parse_time, times_of_day
from surefoot_base.errors import InputError

SPELLINGS = {
    "2024-03-21": "2024-3-21|2024/03/21|2024.03.21|20240321|21.3.2024|21. 3. 2024|3/21/24|21-03-24|21-Mar-24|21MAR2024|"
    "March 21, 2024|Thursday, 21st of March 2024|21. März 2024|2024-Mar-21|2024年3月21日|45372|2024-W12-4|"
    "2024-03-20 24:00|3/21/2024 12:00 AM|2024-03-21T00:00:00Z|2024-03-21+01:00",
    "2024-03-21T15:30": "2024-03-21T15:30:00.250-05:00|2024-03-21 15:30:00+0100|2024-03-21 15:30 CET|21/03/2024 15h30|"
    "3/21/2024 3:30:00 p.m.|3/21/24 3:30PM|21.03.2024 15.30|Thu Mar 21 15:30:00 UTC 2024|15:30 21/03/2024|"
    "202403211530|20240321T153000Z|20240321 15:30|45372.6458333|21.03.2024, 15:30 Uhr|21MAR2024:15:30:00|"
    "2024-03-21T15:30+01:00[Europe/Paris]|Mar 21, 2024 at 3:30 PM|2024-03-21 15:30 -0500|15:30 Mar 21 2024",
    "2024-03-21T12:00": "3/21/2024 12 PM|2024032112|2024-03-21T12|2024-03-21 12",
    "2024-03-01": "2024-03|Mar 2024|03/2024|202403|Mar-24|mar '24|2024M03|Mar24|2024 Mar",
    "2014-07-01": "2014Q3|2014-q3|Q3 2014|Q3-14|3Q2014|3Q14",
    "2014-01-01": "2014|2014.0|20140101.0|2014-01-01 - 2014-01-07|2014-01-01/2014-01-08|1.1.2014 to 7.1.2014",
    "2024-03-21T13:00": "1711026000|1711026000000|1711026000.5|21.03.2024 13:00 - 21.03.2024 14:00 (CET)|"
    "2024-03-21 13:00 - 14:00|2024-03-21T13:00+01:00/2024-03-21T14:00+01:00|21/03/2024 13:00\u201313:15|"
    "21.03.2024 - 13:00|2024-03-21 13:00-2024-03-21 14:00",
    "2024-10-03T09:30": "9:30 Oct 3 2024|3 Okt 2024 9.30",
    "2031-02-13": "1928707200",
    "1999-03-03": "03/03/99",
}


@pytest.mark.parametrize(("meant", "spellings"), SPELLINGS.items())
def test_spellings_give_the_time_on_the_wall(meant, spellings):
    for spelling in spellings.split("|"):
        assert parse_time(spelling, "--start") == np.datetime64(meant), spelling


@settings(max_examples=30, derandomize=True)
@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%y %H:%M", "%d-%b-%y %H:%M", "%Y%m%d%H%M"]),
)
def test_a_written_month_reads_back(start, form):
    times = [start.replace(second=0, microsecond=0) + timedelta(hours=17 * step) for step in range(45)]
    assert WrittenTimes([time.strftime(form) for time in times]).read(None).times.tolist() == times


def test_one_cell_proves_the_order_for_its_column(column):
    for proof, day_first, first in [("13/02/2024", True, "2024-02-01"), ("02/13/2024", False, "2024-01-02")]:
        table = column("01/02/2024", proof)
        assert table.day_first("a") is day_first and table.times("a").dtype == "datetime64[s]"
        assert table.times("a")[0] == column("01/02/2024").times("a", day_first)[0] == np.datetime64(first)
        assert table.times("a", not day_first)[0] == np.datetime64(first)
    assert column("01/02/2024").day_first("a") is column("2024-02-13", "13 Feb 2024").day_first("a") is None


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], "line 3, column 'a': '01/02/2024' may have the day or the month first"),
        (["13/01/2024", "01/13/2024"], "line 3, column 'a': '01/13/2024' has its day and month in another order"),
        (["24-03-01", "24-03-02", "24-03-03"], "may have the year first or last"),
        (["Jan-19", "Jan-20", "Jan-21"], "may be a month or a day"),
        (["2024-01-01", ""], "line 3, column 'a': the empty cell is no date"),
        *(
            (["2024-01-01", cell], "line 3, column 'a': '.*' is not a date")
            for cell in [
                "2023-02-29",
                "2024-01-01 24:30",
                "2024-01-01 13:00 AM",
                "today",
                "7",
                "13-Jan",
                "10:30",
                "2024Q5",
            ]
        ),
    ],
)
def test_faults_are_named(column, cells, message):
    with pytest.raises(InputError, match=message):
        column(*cells).times("a")


def test_an_option_may_be_any_kind_of_date():
    aware = datetime(2024, 3, 1, tzinfo=timezone(timedelta(hours=9)))
    for value in [date(2024, 3, 1), aware, pd.Timestamp(aware), np.datetime64("2024-03-01", "ns"), 20240301]:
        assert parse_time(value, "start") == np.datetime64("2024-03-01")
    with pytest.raises(InputError, match="--start: '01/03/2024' may have the day or the month first"):
        parse_time("01/03/2024", "--start")


def test_offsets_are_kept_beside_the_times():
    cells = ["2024-03-21T13:00Z", "2024-03-21 13:00+05:30", "2024-03-21 13:00 -0500", "1711026000", "2024-03-21 13:00"]
    np.testing.assert_array_equal(WrittenTimes(cells).read(None).offsets, [0, 19_800, -18_000, 0, np.nan])


def test_the_end_of_an_interval_is_not_taken_for_an_offset():
    stamps = WrittenTimes([f"2024-03-21 {hour:02}:00-{hour + 1:02}:00" for hour in range(24)]).read(None)
    assert stamps.intervals and np.isnan(stamps.offsets).all() and stamps.times[13] == np.datetime64("2024-03-21T13")


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "13", "24"],
        ["01:00", "1:00 PM", "24:00"],
        ["100", "1300", "2400"],
        ["HE01", "HE13", "HE24"],
        ["1:00:00", "0 days 13:00:00", "1 day, 0:00:00"],
    ],
)
def test_times_of_day(cells):
    stamps = times_of_day(cells)
    assert (stamps.times.astype(int) / 3600).tolist() == [1, 13, 24] and stamps.counts_to_24
