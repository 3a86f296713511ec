import json
import shlex
import shutil
from pathlib import Path

import pytest

from framework.io.storage import write_json
from framework.reports.axes import Axis
from framework.reports.baseline_table import baseline_table
from framework.reports.comparison import Comparison
from framework.reports.leaderboard import differences_table, with_margin
from framework.reports.more_seeds import seed_commands
from framework.reports.verdicts import leads, verdict
from tests.reports.folders import make, seeds
from tests.training.recipes import recipe

MANY = {"val_examples": 100_000}


def ranking_of(runs):
    return Comparison(runs).rankings[0]


def recorded(folder="runs"):
    return json.loads(Path(folder, "verdict.json").read_text("utf-8"), parse_constant=pytest.fail)


def with_rate(rate):
    return {"config": {"optimizer": {"name": "adam", "lr": rate}}, "typed": [f"optimizer.lr={rate}"]}


def folds(model, table):
    return [
        make(0.5, model, seed, score, config={"data": {"name": "table", "folds": len(row), "fold": fold}})
        for seed, row in enumerate(table)
        for fold, score in enumerate(row, 1)
    ]


@pytest.mark.parametrize(
    ("first", "second", "examples", "start"),
    [
        ((0.90, 0.91, 0.92), (0.80, 0.81, 0.82), 1000, "A clear lead: a leads b by 0.1 in val/accuracy"),
        ((0.90, 0.95, 0.85), (0.88, 0.93, 0.83), 100_000, "Too close to call"),
        ((0.91, 0.91, 0.91), (0.90, 0.90, 0.90), 100, "Too close to call"),
        ((1.0, 1.0, 1.0), (0.0, 0.0, 0.0), 1, "Too close to call"),
        ((0.9, 0.9), (0.9, 0.9), 100, "Too close to call: a and b are level"),
        ((0.90, 0.91, 0.92), (0.50, 0.51, 0.52), None, "Cannot be called"),
        ((0.9, 0.91, 0.92), (0.5,), 1000, "Too few seeds"),
    ],
)
def test_the_sentence(first, second, examples, start):
    runs = [*seeds("a", *first, val_examples=examples), *seeds("b", *second, val_examples=examples)]
    assert verdict(ranking_of(runs)).startswith(start)


def test_repeating_one_seed_is_no_evidence():
    runs = [make(score, model, **MANY) for model, score in (("a", 0.9), ("b", 0.8)) for _ in range(3)]
    assert verdict(ranking_of(runs)).startswith("Too few seeds")


def test_folds_are_ranked_and_judged_on_their_held_out_rows_and_need_two_seeds():
    worse, better = [[0.60, 0.70, 0.80], [0.61, 0.70, 0.81]], [[0.70, 0.81, 0.90], [0.71, 0.80, 0.91]]
    runs = folds("a", worse) + folds("b", better)
    assert verdict(ranking_of(runs)).startswith("A clear lead: b leads a by 0.1 in test/accuracy")
    assert verdict(ranking_of(runs[:3] + runs[6:9])).startswith("Too few seeds")
    uneven = folds("c", [[0.62, 0.72, 1.0], [0.62, 0.72, 1.0]])
    assert verdict(ranking_of(runs[:6] + uneven)).startswith("Too close to call: c leads a")


def test_more_contenders_and_more_settings_widen_the_interval():
    def margin(runs):
        return next(iter(leads(ranking_of(runs)).values())).noise.total

    top = [*seeds("a", 0.90, 0.91, 0.92, **MANY), *seeds("b", 0.86, 0.87, 0.88, **MANY)]
    third, settings = seeds("c", 0.1, **MANY), [make(0.1, "b", **with_rate(rate)) for rate in (1, 2)]
    assert margin(top) * 1.3 < margin(top + third) == margin(top + settings)


def test_a_sweep_over_two_options_has_a_row_for_each_model_and_a_plot(seqlab):
    for model, rate, score in (("lstm", 0.1, 0.9), ("lstm", 0.01, 0.89), ("gru", 0.1, 0.5), ("gru", 0.01, 0.7)):
        seeds(model, score - 0.001, score, score + 0.001, **with_rate(rate), **MANY, more={"steps": 10})
    write_json(Path("runs/sweep.json"), {"sweeper": "grid"})
    assert "Every setting" in seqlab("compare", "runs").out
    (ranking,) = recorded()["rankings"]
    lstm, gru = ranking["rows"]
    assert (lstm["overrides"], lstm["tuned"], gru["tuned"]) == (
        ["model=lstm"],
        *({"optimizer.lr": r} for r in (0.1, 0.01)),
    )
    assert (gru["metrics"]["val/accuracy"], gru["parameters"], recorded()["steps"]) == (pytest.approx(0.7), 1234, 120)
    assert len(gru["runs"]) == 3 and all(Path("runs", run, "run.json").exists() for run in gru["runs"])
    (pair,) = ranking["pairs"]
    assert (pair["first"], pair["second"], pair["clear"]) == ("lstm", "gru", True)
    assert 0.18 < pair["low"] < pair["difference"] == pytest.approx(0.2) and 0.2 < pair["high"] < 0.22
    assert Path("runs/report_files/by_optimizer.lr.svg").exists()
    seqlab("report", "runs", "-o", "again.html")
    page = Path("again.html").read_text("utf-8")
    assert page.index("A clear lead: lstm leads gru") < page.index("<table")
    assert "best run" not in Path("again_files/ranking.tex").read_text("utf-8")


def test_against_names_the_first_of_each_pair_and_a_lower_loss_is_a_lead(seqlab, no_report):
    for model, loss in (("a", 1.0), ("b", 2.0), ("c", 4.0)):
        make(loss, model, monitor="val/loss")
    out = seqlab("compare", "runs", "--against", "b").out
    found = [tuple(pair.values()) for pair in recorded()["rankings"][0]["pairs"]]
    assert found == [("b", "a", -1.0, None, None, False), ("b", "c", 2.0, None, None, False)]
    assert "vs b" in out and "-1.0000" in out and "a leads b by 1 in val/loss" in out
    assert '"a", "b", "c"' in seqlab("compare", "runs", "--against", "d", status=2).err


def test_trials_that_chose_settings_count_only_in_the_steps(seqlab, no_report):
    for model, rate in (("a", 0.1), ("b", 0.3)):
        seeds(
            model,
            0.5,
            0.6,
            **with_rate(rate),
            tuned={"optimizer.lr": rate},
            more={"steps": 100, "flops_per_token": 7e6},
        )
        make(0.99, model, 9, **with_rate(1.0), role="tuning", more={"steps": 30})
        make(None, model, 9, **with_rate(2.0), role="tuning", status="pruned", steps=4)
    out = seqlab("compare", "runs").out
    rows = recorded()["rankings"][0]["rows"]
    assert [(row["name"], row["tuned"]) for row in rows] == [("a", {"optimizer.lr": 0.1}), ("b", {"optimizer.lr": 0.3})]
    assert recorded()["steps"] == 468 and "7,000,000" in out and "0.99" not in out and "Not done" not in out


def test_what_a_model_brings_is_shown_but_not_its_layers():
    def config(tokenizer, rate, width):
        parts = {"tokenizer": {"name": tokenizer, "size": width}, "encoder": {"name": "stack", "width": width}}
        return parts | {"optimizer": {"name": "adam", "lr": rate}, "parameters": 1000}

    names = {"model": "transformer", "data": "dates"}
    runs = [make(0.9, "transformer", config=config("word", 0.1, 8), names=names, more={"steps": 50})]
    runs.append(make(0.8, "b", config=config("char", 0.2, 16), names=names | {"model": "b"}, more={"steps": 20}))
    header, rows = differences_table(ranking_of(runs))
    assert header == ["contender", "tokenizer", "optimizer.lr", "steps taken", "conf/tuned"]
    assert rows[0] == ["transformer", "word", "0.1", 50, "transformer_dates.yaml"]


def test_a_number_that_changes_the_data_is_an_axis_across_rankings():
    runs = [
        make(score / length, model, config={"data": {"name": "recall", "length": length}}, data=str(length))
        for model, score in (("a", 8), ("b", 4))
        for length in (10, 20)
    ]
    lines = Axis(Comparison(runs).rankings, "data.length").lines
    assert lines == {"a": [(10, 0.8, 0), (20, 0.4, 0)], "b": [(10, 0.4, 0), (20, 0.2, 0)]}


def test_a_sweep_is_told_to_add_seeds_or_to_finish():
    runs = [make(0.9, "a", folder="my runs"), make(0.8, "b", folder="my runs")]
    write_json(Path("my runs/sweep.json"), {"sweeper": "grid"})
    assert seed_commands(ranking_of(runs)) == ["seqlab resume 'my runs' seed=2,3"]
    runs.append(make(None, "b", 2, folder="my runs", status="stopped"))
    assert seed_commands(ranking_of(runs)) == ["seqlab resume 'my runs'"]


def test_the_printed_commands_settle_it_and_the_verdict_outlasts_the_data(seqlab, no_report):
    for rate in (1e-5, 0.02):
        seqlab("train", *recipe("regress", "trainer.max_steps=5", f"optimizer.lr={rate}", f"run_dir=我的 runs/{rate}"))
    out = seqlab("compare", "我的 runs").out
    assert "Too few seeds" in out and "A clear lead" not in out
    for command in (line for line in out.splitlines() if line.startswith("  seqlab")):
        seqlab(*shlex.split(command)[1:])
    seqlab("compare", "我的 runs")
    (ranking,) = recorded("我的 runs")["rankings"]
    (pair,), (best, other) = ranking["pairs"], ranking["rows"]
    assert len(best["runs"]) == len(other["runs"]) == 3 and pair["low"] < pair["difference"] < pair["high"]
    assert pair["difference"] == pytest.approx(other["metrics"]["val/rmse"] - best["metrics"]["val/rmse"])
    for model in list(Path("我的 runs").rglob("model")):
        shutil.rmtree(model)
    seqlab("compare", "我的 runs")
    assert recorded("我的 runs")["rankings"] == [ranking]


@pytest.mark.parametrize(("baseline", "start"), [(0.5, "A clear lead"), (0.79, "Too close"), (0.9, "A baseline")])
def test_a_lead_over_a_baseline_must_be_more_than_noise(monkeypatch, baseline, start):
    scores = {"majority class": {"val/accuracy": 0.4, "test/accuracy": baseline}}
    monkeypatch.setattr("framework.reports.baseline_table.baselines_of", lambda result: scores)
    runs = folds("a", [[0.78, 0.80, 0.82], [0.79, 0.81, 0.80]])
    assert baseline_table(ranking_of(runs)).sentence.startswith(start)
    assert "clear" not in baseline_table(ranking_of(runs[:3])).sentence


@pytest.mark.parametrize(
    ("value", "margin", "shown"),
    [
        (0.90123, 0.01, "0.9012 ± 0.0100"),
        (1.234e-5, None, "0.0000123"),
        (2e-9, None, "2.00e-09"),
        (0.0, None, "0.0000"),
    ],
)
def test_small_values_keep_their_digits(value, margin, shown):
    assert with_margin(value, margin) == shown
