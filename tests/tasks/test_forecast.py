"""Forecasting, and classifying whole series."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import framework
from framework import DataError
from framework.config.composition import plan
from framework.data.readers.series import SeriesReader
from framework.tasks import build_task
from framework.tasks.preparation import prepare
from tests.training.recipes import QUICK

OWN = ["data=series", "data.train=s.csv", "data.time=date", "data.target=y", *QUICK]


def write(times, values, **more):
    pd.DataFrame({"date": times, "y": values, **more}).to_csv("s.csv", index=False)


def monthly(count=130):
    months = np.arange(count)
    values = (100 + 2 * months) * (1 + 0.2 * np.sin(months * np.pi / 6)) + np.random.default_rng(0).normal(0, 3, count)
    write(pd.date_range("2010-01", periods=count, freq="MS").strftime("%Y-%m"), values)
    return values


def read(**options):
    (example,) = SeriesReader("future", train="s.csv", time="date", target="y", **options).read(Path("s.csv"))
    return example.value


@pytest.mark.parametrize("model", ["linear", "lstm"])
def test_the_defaults_beat_the_last_season_on_a_short_monthly_series(seqlab, model):
    values = monthly()
    metrics = framework.train([f"model={model}", *OWN, "data.test_share=12", "run_dir=run"]).metrics
    assert metrics["test/last_season_mse"] == pytest.approx(np.mean((values[-12:] - values[-24:-12]) ** 2), rel=1e-4)
    assert metrics["test/last_value_mae"] == pytest.approx(np.mean(abs(values[-12:] - values[-13])), rel=1e-4)
    assert metrics["test/mse"] < metrics["test/last_season_mse"]
    assert metrics["test/scaled_mse"] == pytest.approx(metrics["test/mse"] / values[:-25].var(), rel=1e-4)
    steps = list(map(json.loads, seqlab("predict", "run", "-i", "s.csv", "--json", "--plot", "f.png").out.splitlines()))
    assert [step["time"] for step in steps[:3]] == ["2020-11-01", "2020-12-01", "2021-01-01"] and len(steps) == 12
    assert all(250 < step["lower"]["y"] < step["prediction"]["y"] < step["upper"]["y"] < 520 for step in steps)


@pytest.mark.parametrize(("refit", "unseen"), [([], 180), (["refit=false"], 160)])
def test_the_future_has_no_say_in_the_weights(refit, unseen):
    weights = []
    for change in (1, -50):
        values = np.sin(np.arange(200.0))
        values[unseen:] *= change
        write(range(200), values)
        limits = ["data.val_share=20", "data.test_share=20", "data.horizon=4", "trainer.max_steps=4", *refit]
        weights.append((framework.train(["model=gru", *OWN, *limits]).model_dir / "model.safetensors").read_bytes())
    assert weights[0] == weights[1]


def test_memory_follows_the_rows_and_not_the_lookback():
    write(range(2000), np.sin(np.arange(2000)))
    split = prepare(build_task(plan(["model=linear", *OWN, "data.lookback=500"]).config)).splits["train"]
    assert sum(values.nbytes for values in split.values.values()) < 2000 * 16


def test_the_interval_covers_about_four_in_five():
    write(range(4000), np.random.default_rng(0).normal(size=4000))
    overrides = ["model=linear", *OWN, "data.val_share=0.3", "data.test_share=0.3", "trainer.max_steps=100"]
    assert framework.train(overrides).metrics["test/coverage"] == pytest.approx(0.8, abs=0.04)


@given(st.permutations(range(20)))
def test_the_order_of_rows_does_not_matter(order):
    write([f"2024-03-{day + 1:02}" for day in order], order)
    assert read().values[:, 0].tolist() == list(range(20))


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y年%m月%d日", "%Y%m%d", "%d %b %Y"]
)
def test_dates_as_people_spell_them(spelling):
    days = pd.date_range("2024-01-01", periods=45)
    write(days.strftime(spelling), range(45))
    assert read().written_times() == list(days.strftime("%Y-%m-%d"))


def test_day_and_month_are_never_swapped_silently():
    write([f"{n:02}/01/2024" for n in range(1, 13)], range(12))
    with pytest.raises(DataError, match="day_first"):
        read()
    assert (read(day_first=True).written_times()[1], read(day_first=False).written_times()[1]) == (
        "2024-01-02",
        "2024-02-01",
    )


def test_a_gap_is_missing_and_a_repeat_or_a_bad_date_names_its_line():
    days = [f"2024-03-{day:02}" for day in range(1, 21)]
    write(days[:5] + days[6:], range(19))
    assert np.isnan(read().values[5, 0]) and len(read()) == 20
    write([*days, days[3]], range(21))
    with pytest.raises(DataError, match="22"):
        read()
    assert read(repeats="sum").values[3, 0] == 23
    write([*days, "soon"], range(21))
    with pytest.raises(DataError, match="line 22"):
        read()


def test_a_known_column_is_used_and_must_reach_into_the_future():
    promotion = np.random.default_rng(0).random(600) < 0.3
    write(range(600), 10 + 5 * promotion, promotion=promotion * 1)
    run = framework.train(["model=linear", *OWN, "data.known=promotion", "data.horizon=2", "optimizer.lr=0.02"])
    frame, model = pd.read_csv("s.csv"), framework.load(run)
    with pytest.raises(DataError, match="known in advance"):
        model.predict(frame)
    ahead = pd.concat([frame, pd.DataFrame({"date": [600, 601], "promotion": [1, 0]})])
    assert [step["prediction"]["y"] for step in model.predict(ahead)] == pytest.approx([15, 10], abs=1)


def test_whole_series_are_classified_by_id(seqlab):
    rng = np.random.default_rng(0)
    with open("s.csv", "w", newline="") as file:
        rows = [
            (n, np.sin(t * (1 + n % 2) + n) + rng.normal(0, 0.1), "ab"[n % 2])
            for n in range(80)
            for t in range(20 + n % 5)
        ]
        csv.writer(file).writerows([("id", "y", "kind"), *rows])
    data = ["data=series", "data.train=s.csv", "data.target=y", "data.id=id", "data.label=kind", "task=classify"]
    run = framework.train(["model=text_cnn", *data, *QUICK, "trainer.max_steps=120", "run_dir=run"])
    assert run.metrics["val/accuracy"] == 1 and seqlab("predict", "run", "-i", "s.csv").out.split() == ["a", "b"] * 40
    assert json.loads(seqlab("explain", "run", "-i", "s.csv", "--json").out)["steps"][0]["step"] == 1


def test_ids_that_look_alike_and_dates_that_became_numbers_are_pointed_out(seqlab):
    write([45352 + n // 2 for n in range(200)], range(200), shop=["north", "North"] * 100)
    said = seqlab("inspect", "model=linear", *OWN[:4], "data.id=shop").err
    assert "'North' and 'north'" in said and "Excel" in said


@pytest.mark.parametrize(("shift", "below"), [(0, False), (-0.5, True)])
def test_what_was_never_negative_is_not_forecast_below_zero(shift, below):
    sold = np.random.default_rng(0).poisson(0.2, 200) + shift
    pd.DataFrame({"date": pd.date_range("2024-01-01", periods=200), "sold": sold}).to_csv("rare.csv", index=False)
    data = "data=series data.train=rare.csv data.time=date data.target=sold data.horizon=7".split()
    steps = framework.load(framework.train(["model=linear", *data, *QUICK])).predict("rare.csv")
    lowest = min(step[name]["sold"] for step in steps for name in ("prediction", "lower"))
    assert lowest < 0 if below else lowest == 0
    assert all(step["lower"]["sold"] <= step["prediction"]["sold"] < step["upper"]["sold"] for step in steps)
