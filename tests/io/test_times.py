import pandas as pd
import pytest

from framework.core.errors import DataError
from framework.core.messages import collected_notices
from framework.io.time_spellings import join_time
from framework.io.times import read_times


def read(cells, **options):
    with collected_notices() as notices:
        times = read_times(list(cells), lambda row: f"row {row}", **options)
    return times, " ".join(notices)


def dates(cells, **options):
    return list(read(cells, **options)[0].values)


@pytest.mark.parametrize(
    "spelling",
    [
        "%G%V",
        "%G-%V",
        "%G.%V",
        "%G/%V",
        "%G-W%V",
        "%GW%V",
        "%G-W%V-1",
        "KW %V/%G",
        "Week %V, %G",
        "%G年第%V周",
        "%V/%G",
    ],
)
def test_weeks(spelling):
    mondays = pd.date_range("2019-12-30", periods=156, freq="7D")  # 2020 has 53 weeks.
    assert dates(mondays.strftime(spelling)) == list(mondays)


def test_weeks_from_sunday_and_weeks_that_do_not_exist():
    assert dates(["201452", "201453", "201501"]) == list(pd.date_range("2014-12-21", periods=3, freq="7D"))
    with pytest.raises(DataError, match="row 1 has no such week"):
        dates(["2022-W52", "2022-W53"])


def test_training_says_what_a_short_column_cannot():
    assert dates(["202401", "202402"])[1] == pd.Timestamp("2024-02-01")
    assert dates(["202401", "202402"], usual="weeks")[1] == pd.Timestamp("2024-01-08")
    assert dates(["202451", "202452"], usual="numbers") == [202451, 202452]
    assert dates(["24/01/05"], usual="year first") == [pd.Timestamp("2024-01-05")]


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        *((cell, "2024-07-01") for cell in ["2024Q3", "2024-Q3", "Q3 2024", "Q3'24", "3Q24", "2024/Q3", "2024 H2"]),
        *(
            (cell, "2024-07-01")
            for cell in ["2024年第三季度", "2024年3季度", "2024年7月", "2024M07", "Jul-24", "24年7月"]
        ),
        ("二〇二四年十二月二十一日", "2024-12-21"),
        ("2024年3月5日 星期二 下午2:30", "2024-03-05 14:30"),
        ("2024年3月5日 9时15分", "2024-03-05 09:15"),
        ("2024-03-05 24:00", "2024-03-06"),
        ("2024-03-05 2:30 PM", "2024-03-05 14:30"),
        ("13/03/2024 08.15.00", "2024-03-13 08:15"),
        ("05MAR24", "2024-03-05"),
        ("Tue Mar 05 08:00:00 CET 2024", "2024-03-05 08:00"),
    ],
)
def test_spellings(cell, time):
    assert dates([cell]) == [pd.Timestamp(time)]


@pytest.mark.parametrize(
    ("frequency", "steps"), [("D", 200), ("D", 20), ("B", 300), ("7D", 60), ("MS", 12), ("MS", 40)]
)
@pytest.mark.parametrize("spelling", ["%y/%m/%d", "%y.%m.%d", "%d/%m/%y"])
def test_a_short_year_may_come_first_or_last(spelling, frequency, steps):
    times = pd.date_range("2024-01-01", periods=steps, freq=frequency)
    options = {"day_first": True} if (spelling, steps) == ("%d/%m/%y", 12) else {}  # Or twelve days of January.
    found, notices = read(times.strftime(spelling), **options)
    assert list(found.values) == list(times) and ("year first" in notices) == spelling.startswith("%y")


def test_six_digits_are_days_only_if_they_leap_as_days_do():
    days = pd.date_range("2024-01-01", periods=70)
    assert dates(days.strftime("%y%m%d")) == list(days)
    assert dates(map(str, range(100101, 100120))) == list(range(100101, 100120))


@pytest.mark.parametrize(
    ("cell", "zone"),
    [
        ("Tue Feb 20 2024 09:00:00 GMT-0500", "-05:00"),
        ("Tue Feb 20 2024 09:00:00 GMT+0800 (中国标准时间)", "+08:00"),
        ("Tue Feb 20 09:00:00 -0330 2024", "-03:30"),
        ("2024-02-20 09:00 UTC+8", "+08:00"),
        ("2024-02-20 9:00 AM GMT+5:30", "+05:30"),
        ("2024-02-20T09:00:00.000-05", "-05:00"),
        ("2024-02-20T09:00:00Z", "+00:00"),
    ],
)
def test_offsets_from_utc(cell, zone):
    times, _ = read([cell])
    assert (times.values[0], times.zone) == (pd.Timestamp("2024-02-20 09:00"), zone)


def test_summer_time_leaves_the_hours_evenly_spaced():
    hours = pd.date_range("2024-03-09", periods=72, freq="h", tz="America/New_York")
    times, _ = read(hours.strftime("%a %b %d %Y %H:%M:%S GMT%z"))
    assert [pd.Timestamp(f"{time}{times.zone}") for time in times.values] == list(hours)


@pytest.mark.parametrize(
    ("cells", "time"),
    [
        ({"Date": "13/03/2024", "Time": "07.30.00"}, "2024-03-13 07:30"),
        ({"Date": "20240313", "Time": "730"}, "2024-03-13 07:30"),
        ({"Date": "2024-03-13", "Hour": "7"}, "2024-03-13 07:00"),
        ({"Date": "2024-03-13", "Hour": "24"}, "2024-03-14"),
        ({"Date": "2024-03-13", "Time": "7:30 PM"}, "2024-03-13 19:30"),
        ({"Date": "2024-03-13", "Hour": "7", "Minute": "5"}, "2024-03-13 07:05"),
        ({"year": "2024", "month": "3", "day": "13", "hour": "7.0"}, "2024-03-13 07:00"),
        ({"year": "2024", "month": "March"}, "2024-03-01"),
        ({"year": "2024", "quarter": "3"}, "2024-07-01"),
        ({"year": "2024", "week": "3"}, "2024-01-15"),
        ({"年": "2024年", "月": "3月"}, "2024-03-01"),
    ],
)
def test_a_time_in_several_columns(cells, time):
    assert dates([join_time(list(cells.values()), list(cells))]) == [pd.Timestamp(time)]
