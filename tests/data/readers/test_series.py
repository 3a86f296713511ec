"""Series as offices keep them: their numbers, calendars and layouts."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import framework
from framework.core.errors import DataError
from framework.core.messages import collected_notices
from framework.data.frequencies import season_of
from framework.data.readers.series import SeriesReader
from tests.training.recipes import QUICK


def write(rows, name="a.csv", delimiter=",", encoding="utf-8"):
    with open(name, "w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)


def read(name="a.csv", targets="future", **options):
    reader = SeriesReader(targets, train=name, **options)
    reader.check()
    with collected_notices() as notices:
        return list(reader.read(Path(name))), " ".join(notices)


def series_of(times, **options):
    write([("date", "sold"), *zip(times, range(len(times)), strict=True)])
    return read(time="date", target="sold", **options)[0][0].value


CLOCKS = {
    "D": ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%y/%m/%d", "%Y年%m月%d日", "%Y%m%d", "%a %d %b %Y"],
    "h": ["%Y-%m-%dT%H:%M:%S+08:00", "%a %b %d %Y %H:%M:%S GMT-0500", "%d/%m/%Y|%H.%M.%S", "%Y|%m|%d|%H"],
    "7D": ["%G%V", "%G-W%V", "%G年第%V周", "%Y-%m-%d"],
    "MS": ["%b %Y", "%Y年%m月", "%Y%m", "%Y|%m", "%m/%Y"],
}


@given(
    st.sampled_from([(frequency, form) for frequency, forms in CLOCKS.items() for form in forms]),
    st.lists(st.integers(-(10**8), 10**8), min_size=30, max_size=30),
    st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]),
    st.sampled_from(["{}", "€{}", "{} €", "US$ {}", "{} kr", "{}元"]),
    st.sampled_from(",;\t"),
    st.sampled_from([[], [["Sales of the shop"], []]]),
    st.sampled_from([[], [["Total", "1"]], [[], ["Source: the shop's own books"], ["* provisional"]]]),
    st.booleans(),
    st.booleans(),
)
def test_a_table_reads_back_however_it_is_written(clock, cents, marks, money, delimiter, title, footer, units, back):
    times = pd.date_range("2024-01-01", periods=len(cents), freq=clock[0])
    amounts = [money.format(f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks))) for amount in cents]
    names = [f"t{n}" for n in range(clock[1].count("|") + 1)]
    rows = [[*time.split("|"), amount] for time, amount in zip(times.strftime(clock[1]), amounts, strict=True)]
    header = [[*names, "sold"], [*[""] * len(names), "per day"]][: 1 + units]
    write([*title, *header, *rows[:: -1 if back else 1], *footer], delimiter=delimiter)
    series = read(time=names, target="sold")[0][0].value
    assert list(series.times) == list(times) and series.values[:, 0].tolist() == [amount / 100 for amount in cents]


def test_a_chinese_statistics_export():
    months = [[f"{2020 + n // 12}年{n % 12 + 1}月", 30 + n] for n in reversed(range(40))]
    above, below = (
        [["数据库：月度数据", ""], ["时间", "产量(万只)"]],
        [["注：以上数字均为虚构。", ""], ["数据来源：示例", ""]],
    )
    write(above + months + below, encoding="gbk")
    (example,), notices = read(time="时间", target="产量(万只)")
    assert example.value.values[:, 0].tolist() == list(range(30, 70)) and "2 closing lines" in notices
    assert example.value.period() == ["2020-01-01", "2023-04-01"]


def office(days, *stretches):
    return [t for day in days for a, b in stretches for t in pd.date_range(f"{day} {a}", f"{day} {b}", freq="30min")]


DAYS = pd.date_range("2024-01-01", periods=140)
CALENDARS = {
    "shut on Sundays": (DAYS[DAYS.day_of_week < 6], 6),
    "shut on Mondays": (DAYS[DAYS.day_of_week > 0], 6),
    "Sunday to Thursday": (DAYS[~DAYS.day_of_week.isin([4, 5])], 5),
    "four days": (DAYS[DAYS.day_of_week < 4], 4),
    "three days": (DAYS[DAYS.day_of_week.isin([0, 2, 4])], 3),
    "business days": (pd.bdate_range("2024-01-01", periods=70), 5),
    "office hours": (pd.date_range("2024-01-01 09:00", periods=160, freq="bh"), 8),
    "a lunch break": (office(pd.bdate_range("2024-01-01", periods=15).date, ("9:30", "11:30"), ("13:00", "15:00")), 10),
    "short Saturdays": (
        [
            t
            for t in office(DAYS[:35].date, ("9:00", "11:30"))
            if t.day_of_week < 5 or (t.day_of_week, t.hour) == (5, 9)
        ],
        32,
    ),
    "the 30th": ([pd.Timestamp("2016-01-30") + pd.DateOffset(months=n) for n in range(74)], 12),
    "the 29th of each quarter": ([pd.Timestamp("2016-02-29") + pd.DateOffset(months=3 * n) for n in range(40)], 4),
}


@pytest.mark.parametrize(("times", "season"), CALENDARS.values(), ids=CALENDARS)
def test_a_series_goes_on_in_its_own_calendar(times, season):
    series = series_of(times[:-12])
    assert list(series.continued(12).times) == list(times) and season_of(series.frequency) == season
    assert not np.isnan(series.values).any()


def test_a_holiday_is_a_gap_and_gaps_at_random_are_no_calendar():
    open_days = DAYS[DAYS.day_of_week < 6]
    assert np.isnan(series_of(open_days.delete(20)).values[:, 0]).nonzero()[0].tolist() == [20]
    assert len(series_of(open_days, frequency="D")) == 139
    for seed in range(20):
        hours = pd.date_range("2024-01-01", periods=24 * 21, freq="h")
        assert series_of(hours[np.random.default_rng(seed).random(len(hours)) > 0.15]).frequency == "h"


def test_a_model_keeps_the_calendar_the_numbers_and_the_words_of_its_training_file(seqlab):
    days = DAYS[DAYS.day_of_week < 6]
    events = np.random.default_rng(0).choice(["none", "fair", "rain"], len(days))
    sold = [f"{value:,}".replace(",", ".") for value in 1000 + 400 * (events == "fair") - 300 * (events == "rain")]
    write([("date", "event", "sold"), *zip(days.date, events, sold, strict=True)], "a.tsv", "\t")
    data = ["model=linear", "data=series", "data.train=a.tsv", "data.time=date", "data.target=sold", "data.known=event"]
    shown = json.loads(seqlab("inspect", *data, "--json").out)
    assert shown["train"]["ranges"]["sold"] == {"min": 700, "max": 1400, "missing": 0}
    frequency = "1D on Mon Tue Wed Thu Fri Sat"
    assert shown["val"]["times"] == {"series": 1, "first": "2024-05-06", "last": "2024-05-18", "gaps": 0} | {
        "frequency": frequency
    }
    assert frequency in " ".join(seqlab("inspect", *data).out.split())
    run = framework.train([*data, *QUICK, "data.horizon=2", "optimizer.lr=0.02"])
    recent = [row for row in zip(days.date, events, sold, strict=True) if row[1] != "rain"]  # All of them like 1.000.
    write([("date", "event", "sold"), *recent, ("2024-05-20", "Fair", ""), ("2024-05-21", "rain", "")], "b.tsv", "\t")
    steps = [json.loads(line) for line in seqlab("predict", run.dir, "-i", "b.tsv", "--json").out.splitlines()]
    assert [step["time"] for step in steps] == ["2024-05-20", "2024-05-21"]
    assert steps[0]["prediction"]["sold"] > 1200 and 400 < steps[1]["prediction"]["sold"] < 1100


VALUES = {"north": [1.5, 2, 3, 4], "south": [5, 6], "west": [7, 8.5, 9]}


def values_by_id(examples):
    return {example.value.id: example.value.values[:, 0].tolist() for example in examples}


@pytest.mark.parametrize("header", [["V1", "V2", "V3", "V4", "V5"], ["V1", 1, 2, 3, 4], None])
@pytest.mark.parametrize("padding", [[], [""], ["NA"]])
def test_a_series_in_each_row(header, padding):
    rows = [[name, *values, *padding * (4 - len(values))] for name, values in VALUES.items()]
    write([header, *rows] if header else rows)
    assert values_by_id(read(layout="rows", id="V1" if header else "0")[0]) == VALUES
    assert values_by_id(read(layout="rows", id="0")[0]) == VALUES


def test_a_header_of_dates_gives_the_times():
    header = ["shop", "floor", "Jan 2024", "Feb 2024", "Mar 2024", "Apr 2024", "Total"]
    rows = [["a", 2, 1, 2, 3, 4, 10], ["b", 1, "", 5, 6, "", 11], ["Total", "", 1, 7, 9, 4, 21], ["Source: books"]]
    write([["Sales by month"], header, *rows])
    examples, notices = read(layout="rows", id="shop")
    assert values_by_id(examples) == {"a": [1, 2, 3, 4], "b": [5, 6]} and '"floor", "Total"' in notices
    assert examples[1].value.period() == ["2024-02-01", "2024-03-01"]


def test_labelled_rows_between_spaces_are_classified(seqlab):
    waves = [np.sin(np.arange(8 + n % 3) * (1 + n % 2) + n) for n in range(60)]
    lines = ["".join(f"  {value:.4e}" for value in wave) for wave in waves]
    Path("a.txt").write_text("".join(f"  {(-1) ** n:.4e}{line}\n" for n, line in enumerate(lines)), encoding="utf-8")
    examples, _ = read("a.txt", "label", layout="rows", label="0")
    assert [example.target for example in examples] == ["1", "-1"] * 30
    assert all(np.allclose(e.value.values[:, 0], wave, atol=1e-4) for e, wave in zip(examples, waves, strict=True))
    data = ["data=series", "task=classify", "data.train=a.txt", "data.layout=rows", "data.label=0"]
    run = framework.train(["model=text_cnn", *data, *QUICK, "trainer.max_steps=100"])
    Path("b.txt").write_text("\n".join(lines), encoding="utf-8")
    for name in ("a.txt", "b.txt"):  # With its labels, and without.
        assert seqlab("predict", run.dir, "-i", name).out.split() == ["1", "-1"] * 30


def test_a_series_in_each_column():
    steps = [[2020 + n, *(values[n] if n < len(values) else "" for values in VALUES.values())] for n in range(4)]
    write([["year", *VALUES], *steps])
    assert values_by_id(read(layout="columns")[0]) == values_by_id(read(layout="columns", time="year")[0]) == VALUES
    assert values_by_id(read(layout="columns", target="west")[0]) == {"west": VALUES["west"]}
    write([["a", "a"], [1, 2]])
    with pytest.raises(DataError, match='2 columns called "a"'):
        read(layout="columns")


def test_each_column_goes_on_from_its_own_last_value(seqlab):
    frame = pd.DataFrame({"date": DAYS, "long": np.arange(140.0), "short": 5000 + np.arange(140.0)})
    frame.loc[60:, "short"] = np.nan
    frame.to_csv("a.csv", index=False)
    data = ["data=series", "data.train=a.csv", "data.layout=columns", "data.time=date", "data.horizon=1"]
    run = framework.train(["model=linear", *data, *QUICK, "trainer.max_steps=100"])
    steps = framework.load(run).predict(frame)
    assert [(step["id"], step["time"]) for step in steps] == [("long", "2024-05-20"), ("short", "2024-03-01")]
    assert [step["prediction"]["value"] for step in steps] == pytest.approx([140, 5060], abs=3)
    seqlab("predict", run.dir, "-i", "a.csv", "-o", "next.csv")
    assert pd.read_csv("next.csv").iloc[:, 0].tolist() == ["long", "short"]
