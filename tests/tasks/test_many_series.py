"""Forecasts for a planner: many series of different sizes, their scores and quantiles, and the blends of `auto`."""

import json
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss

import framework
from framework import ConfigError
from framework.config.composition import plan
from framework.core.locations import CONF
from framework.data.readers.series import SeriesReader
from framework.store.run_folder import Run, find_runs
from framework.tasks.forecast import windows

DATA = "data=series data.train=s.csv data.id=id data.time=date data.target=y".split()
OWN = ["model=linear", *DATA, "trainer.accelerator=cpu", "trainer.logger=false"]
LEVELS = [0.05, 0.5, 0.95]
BASELINES = ("last_value", "last_season", "ets", "theta")


def table(series, frequency="D", **columns):
    """Each series from the same day on."""
    frames = (
        pd.DataFrame({"id": name, "date": pd.date_range("2020-01-01", periods=len(y), freq=frequency), "y": y})
        for name, y in series.items()
    )
    frame = pd.concat(frames, ignore_index=True).assign(**columns)
    frame.to_csv("s.csv", index=False)
    return frame


def shops(count, steps):
    """Their sizes run from 10 to a million, and the small ones are noisier."""
    rng, week = np.random.default_rng(0), np.resize([0.9, 0.8, 0.9, 1, 1.2, 1.5, 0.7], steps)
    sizes = enumerate(np.geomspace(10, 1e6, count))
    return {f"s{n}": size * week * rng.lognormal(0, 0.3 * size**-0.2, steps) for n, size in sizes}


def column(steps, name="prediction"):
    return np.array([step[name]["y"] for step in steps])


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    """A run, and its data. One shop doubles in the test days, and one has no value on one of them."""
    with chdir(tmp_path_factory.mktemp("planned")):
        series = shops(6, 100)
        series["s1"][-7:] *= 2
        series["s2"][-2] = np.nan
        frame = table(series)
        options = ["data.horizon=7", "data.test_share=9", "task.quantiles=[0.95,0.05,0.5]", "trainer.max_steps=150"]
        return framework.train([*OWN, *options]), frame


def test_the_scores_are_those_of_the_predictions(planned):
    run, frame = planned
    model, rows = framework.load(run), []
    for origin in frame["date"].unique()[91:94]:
        steps = model.predict(frame[frame["date"] < origin])
        rows += [{"id": s["id"], "date": pd.Timestamp(s["time"]), "f": s["prediction"]["y"], **s} for s in steps]
    rows = pd.DataFrame(rows).merge(frame).dropna(subset="y")
    changes = frame.groupby("id").head(91).groupby("id")["y"].apply(lambda y: y.diff(7).dropna())
    errors, sizes = (rows["y"] - rows["f"]).abs(), rows["y"].abs() + rows["f"].abs()
    losses = [mean_pinball_loss(rows["y"], [q[str(p)]["y"] for q in rows["quantiles"]], alpha=p) for p in LEVELS]
    expected = {
        "mase": (errors.groupby(rows["id"]).mean() / changes.abs().groupby("id").mean()).mean(),
        "msse": ((errors**2).groupby(rows["id"]).mean() / (changes**2).groupby("id").mean()).mean(),
        "smape": (200 * errors / sizes).groupby(rows["id"]).mean().mean(),
        "pinball": np.mean(losses),
        "coverage": rows["y"].between(rows["lower"].str["y"], rows["upper"].str["y"]).mean(),
    }
    assert {name: run.metrics[f"test/{name}"] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert run.record["monitor"] == "val/mase"


def test_quantiles_are_the_same_by_every_route(seqlab, planned):
    from fastapi.testclient import TestClient

    from framework.serving.app import create_app
    from framework.serving.requests import Limits

    run, frame = planned
    frame.to_csv("new.csv", index=False)
    steps = framework.load(run).predict("new.csv")
    assert all(list(step["quantiles"]) == ["0.05", "0.5", "0.95"] for step in steps)
    low, middle, high = (column([step["quantiles"] for step in steps], str(level)) for level in LEVELS)
    assert (np.diff([low, column(steps, "lower"), middle, column(steps, "upper"), high], axis=0) > 0).all()
    assert list(map(json.loads, seqlab("predict", run.dir, "-i", "new.csv", "--json").out.splitlines())) == steps
    seqlab("predict", run.dir, "-i", "new.csv", "-o", "next.csv")
    assert pd.read_csv("next.csv")["quantiles.0.95.y"].to_numpy() == pytest.approx(high, rel=1e-5)
    rows = json.loads(frame.astype({"date": str}).to_json(orient="records"))
    client = TestClient(create_app(framework.load(run), Limits()), base_url="http://localhost")
    served = client.post("/predict", json={"inputs": rows}).json()["predictions"]
    assert column([step["quantiles"] for step in served], "0.05") == pytest.approx(low, rel=1e-5)


def test_the_report_has_the_worst_series_and_every_baseline(seqlab, planned):
    seqlab("report", planned[0].dir, "--output", "page.html")
    worst = pd.read_csv("page_files/worst_series.csv", encoding="utf-8-sig")
    assert worst["series"][0] == "s1" and worst["MASE"].is_monotonic_decreasing and len(worst) == 6
    assert all(f">{name}<" in Path("page.html").read_text("utf-8") for name in ("ETS", "Theta", "last season"))


@pytest.mark.parametrize("levels", ["[0,0.5]", "[50,95]", "[]", "high"])
def test_levels_lie_between_0_and_1(levels):
    with pytest.raises(ConfigError, match=r"task\.quantiles"):
        plan([*OWN, f"task.quantiles={levels}"])


def test_the_interval_covers_four_in_five_at_every_size_and_step():
    series = shops(40, 330)
    table({name: y[:190] for name, y in series.items()})
    model = framework.load(framework.train([*OWN, "data.horizon=7", "data.val_share=56", "trainer.max_steps=400"]))
    frame, inside = table(series), []
    for origin in range(190, 330, 7):
        steps, true = model.predict(frame.groupby("id").head(origin)), np.array([*series.values()])[:, origin:][:, :7]
        inside.append((column(steps, "lower") <= true.ravel()) & (true.ravel() <= column(steps, "upper")))
    inside = np.reshape(inside, (-1, 4, 10, 7))
    assert [*inside.mean((0, 2, 3)), *inside.mean((0, 1, 2))] == pytest.approx([0.8] * 11, abs=0.05)


def test_what_only_the_latest_steps_show_is_learned():
    promotion = (np.arange(300) >= 270) & (np.arange(300) % 3 == 0)
    sold = 20 + 10 * promotion + np.random.default_rng(0).normal(0, 1, 300)
    frame = table({"a": [*sold, np.nan, np.nan]}, promotion=[*promotion * 1, 1, 0])
    options = ["data.known=promotion", "data.horizon=2", "data.calendar=false", "optimizer.lr=0.03"]
    run = framework.train([*OWN, *options, "trainer.max_steps=200", "trainer.check_val_every_n_epoch=99"])
    now, before = (-np.diff(column(framework.load(own).predict(frame))) for own in (run, run.dir / "validated"))
    assert now > 5 and before < 3


def test_a_refit_has_windows_across_the_cut():
    table({"a": np.arange(50), "ended": np.arange(20)})
    reader = SeriesReader("future", train="s.csv", id="id", time="date", target="y", val_share=10, test_share=6)
    reader.trains_on_val = True
    found = [(e.value.id, e.value.first, len(e.value)) for e in reader.read_split("train")]
    assert found == [("a", 0, 44), ("ended", 0, 20)]


def test_rare_sales_are_forecast_by_their_rate():
    rng = np.random.default_rng(0)
    frame = table({f"s{n}": rng.poisson(0.25, 200) for n in range(20)} | {"never": np.zeros(200)})
    run = framework.train([*OWN, "data.horizon=7", "task.quantiles=[0.5,0.95]", "trainer.max_steps=200"])
    steps = framework.load(run).predict(frame)
    steps, never = steps[:-7], steps[-7:]
    assert run.record["monitor"] == "val/msse" and all(np.isfinite([*run.metrics.values()]))
    assert column(steps).mean() == pytest.approx(0.25, abs=0.06) and not column(steps, "lower").any()
    median, high = (column([step["quantiles"] for step in steps], level) for level in ("0.5", "0.95"))
    assert not median.any() and 0.9 < np.median(high) < 1.6
    assert not column(never).any() and not column(never, "upper").any()


def test_short_series_and_those_that_end_early_go_on_from_their_own_ends():
    rng = np.random.default_rng(0)
    lengths = {"long": 120, "ends_in_validation": 113, "ends_early": 60, "short": 8, "single": 1}
    levels = dict(zip(lengths, (100, 2000, 30, 500, 7), strict=True))
    frame = table({name: levels[name] * rng.normal(1, 0.02, count) for name, count in lengths.items()}, "MS")
    run = framework.train([*OWN, "data.horizon=3", "trainer.max_steps=100"])
    steps = framework.load(run).predict(frame)[::3]
    assert [step["time"][:7] for step in steps] == ["2030-01", "2029-06", "2025-01", "2020-09", "2020-02"]
    assert column(steps) == pytest.approx(list(levels.values()), rel=0.05)
    assert (column(steps, "lower") < column(steps)).all() and (column(steps) < column(steps, "upper")).all()
    assert ["notices" in step for step in steps] == [False, False, False, True, True]


def test_each_word_of_a_known_column_has_its_own_effect():
    rng, effects = np.random.default_rng(0), {"": 0, "Fair": 30, "strike": -20}
    events = [*rng.choice(list(effects), 400, p=[0.7, 0.15, 0.15]), "strike", "", "fair"]
    sold = [100 + effects[event] + rng.normal() for event in events[:400]]
    frame = table({"a": [*sold, *[np.nan] * 3]}, event=events)
    options = ["data.known=event", "data.horizon=3", "trainer.max_steps=500", "optimizer.lr=0.02"]
    steps = framework.load(framework.train([*OWN, *options])).predict(frame)
    assert column(steps) == pytest.approx([80, 100, 130], abs=6)


def race(seqlab, *entrants, more=()):
    Path("mine/portfolio").mkdir(parents=True)
    for path in CONF.glob("portfolio/4*"):
        Path("mine/portfolio", path.name).write_text("inputs: []\ntargets: []\noverrides: []")
    for number, overrides in enumerate(entrants):
        text = f"inputs: [series]\ntargets: [future]\noverrides: [model=linear, {overrides}]"
        Path(f"mine/portfolio/{number}_linear{number}.yaml").write_text(text)
    options = ["data.horizon=7", "data.test_share=7", "task.quantiles=[0.3]", "run_dir=best", *more]
    return seqlab("auto", *OWN[1:], *options, "--config-dir=mine").out, Run(Path("best"))


def test_auto_ships_a_baseline_that_no_network_beats(seqlab, monkeypatch):
    monkeypatch.setattr("framework.sweeps.auto.race._ROUNDS", (0.9,))
    monkeypatch.setattr("framework.tasks.forecast.task.choose_shares", lambda own, *_: [0] * (len(own) - 1) + [1])
    frame = table(shops(3, 100))
    out, best = race(seqlab, "planned_steps=2")  # Its sample has misled it.
    assert best.record["members"] == {"theta": 1} and "baseline theta" in out
    assert best.metrics["val/mase"] == min(best.metrics[f"val/{name}_mase"] for name in BASELINES)
    errors = column(framework.load(best).predict(frame.groupby("id").head(93))) - frame.groupby("id").tail(7)["y"]
    assert errors.abs().mean() == pytest.approx(best.metrics["test/theta_mae"], rel=1e-4)


def test_a_blend_of_networks_and_baselines_is_a_run_like_any_other(seqlab, monkeypatch):
    monkeypatch.setattr("framework.sweeps.auto.race._ROUNDS", (0.9,))
    monkeypatch.setattr(windows, "_SAMPLED_ERRORS", 1400)
    rng, series = np.random.default_rng(1), shops(8, 160)
    promotion = rng.random((8, 160)) < 0.2
    sold = {name: y * (1 + 0.15 * own) for (name, y), own in zip(series.items(), promotion, strict=True)}
    frame = table(sold, promotion=promotion.ravel() * 1)
    entrants = "planned_steps=150, optimizer.lr=0.02", "planned_steps=100, embedding.patch=all, encoder.layers=1"
    _, best = race(
        seqlab, *entrants, "planned_steps=2, data.lookback=9", more=["data.known=promotion", "data.val_share=50"]
    )
    shares, trials = best.record["members"], find_runs(Path("best/trials"))
    networks = [name for name in shares if name not in BASELINES]
    assert len(networks) == 2 < len(shares) and sum(shares.values()) == pytest.approx(1)
    others = [trial.metrics["val/mase"] for trial in trials] + [best.metrics[f"val/{n}_mase"] for n in BASELINES]
    assert best.metrics["val/mase"] < min(others)
    assert framework.load(best).evaluate(split="val") == pytest.approx(
        {name: value for name, value in best.metrics.items() if name.startswith("val/")}, rel=1e-4
    )
    true = frame.groupby("id").tail(7)["y"]
    frame.loc[true.index, "y"] = np.nan
    frame.to_csv("new.csv", index=False)
    seqlab("export", "best", "shipped")
    steps, shipped = (framework.load(folder).predict(frame) for folder in ("best", "shipped"))
    assert (column(steps) - true).abs().mean() == pytest.approx(best.metrics["test/mae"], rel=1e-4)
    quantiles = (column([step["quantiles"] for step in own], "0.3") for own in (steps, shipped))
    assert next(quantiles) == pytest.approx(next(quantiles), rel=1e-4)
    assert "Baselines make" in seqlab("explain", "best", "-i", "new.csv").err
