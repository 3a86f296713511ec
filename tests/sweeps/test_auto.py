"""`seqlab auto`."""

import itertools
import json
import os
import random
import shlex
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest

import framework
from framework.core.errors import Stopped
from framework.io.storage import read_json, write_json
from framework.store.run_folder import Run, find_runs
from framework.sweeps.auto import race
from framework.sweeps.auto.deadline import interrupted_after
from framework.sweeps.auto.few_rows import first_unless_beaten
from framework.training import fit

DATA = "data=table data.train=train.csv data.test=test.csv data.text=text data.label=label".split()
OWN = ["--config-dir", "mine", "trainer.logger=false", "trainer.accelerator=cpu", "planned_steps=60", "run_dir=best"]


@pytest.fixture(autouse=True)
def _two_halves_of_the_truth():
    """A label needs both a word at the start and one at the end, and each entrant reads only one end."""
    chance = random.Random(0)
    for name, count in (("train", 700), ("test", 200)):
        rows = [(chance.randint(0, 4), chance.randint(0, 4), chance.randint(0, 10**6)) for _ in range(count)]
        lines = (f"a{a} x {n} x b{b},{a + b + chance.random() > 4.5}\n" for a, b, n in rows)
        Path(f"{name}.csv").write_text("text,label\n" + "".join(lines))
    Path("mine/portfolio").mkdir(parents=True)
    for name, keep in (("10_ngrams", "head"), ("11_text_cnn", "tail")):
        overrides = f"[model=ngrams, optimizer.lr=0.05, data.max_length=5, data.keep={keep}]"
        Path(f"mine/portfolio/{name}.yaml").write_text(f"inputs: [text]\ntargets: [label]\noverrides: {overrides}")
    Path("mine/portfolio/12_bidirectional_rnn.yaml").write_text("inputs: []\ntargets: []\noverrides: []")


def test_the_blend_is_a_run_like_any_other(seqlab):
    out = seqlab("auto", *DATA, *OWN).out
    best, trials = Run(Path("best")), find_runs(Path("best/trials"))
    assert len(best.record["members"]) > 1 and not any("test/accuracy" in trial.metrics for trial in trials)
    assert best.metrics["val/accuracy"] > max(trial.metrics["val/accuracy"] for trial in trials) + 0.05
    for split in ("val", "test"):
        scored = json.loads(seqlab("evaluate", "best", "--split", split, "--json").out)
        assert scored[f"{split}/loss"] == pytest.approx(best.metrics[f"{split}/loss"], rel=1e-4)

    texts = ["a4 x 1 x b3", "a0 x 2 x b1"]
    logits = 0
    for name, share in best.record["members"].items():
        member = framework.load(f"best/trials/{name}")
        weight = share * member.task.temperature.value / framework.load("best").task.temperature.value
        logits += weight * np.log([[*prediction["probabilities"].values()] for prediction in member.predict(texts)])
    expected = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    seqlab("export", "best", "shipped")
    for folder in ("best", "shipped"):
        found = framework.load(folder).predict(texts)
        np.testing.assert_allclose([[*p["probabilities"].values()] for p in found], expected, atol=1e-5)
    assert "first" in seqlab("explain", "best", texts[0]).err
    seqlab("report", "best")
    seqlab("describe", "best")

    (command,) = (line for line in out.splitlines() if line.startswith("  seqlab train"))
    seqlab(*shlex.split(command)[1:], "run_dir=again")
    winner = min(trials, key=lambda trial: (-trial.metrics["val/accuracy"], trial.metrics["val/loss"]))
    assert Run(Path("again")).metrics["val/loss"] == pytest.approx(winner.metrics["val/loss"], rel=0.05)


class Killed(BaseException):
    """Like SIGKILL, nothing records it."""


@pytest.fixture
def interrupt(seqlab, monkeypatch):
    """Run a command until its nth trial, which is killed or stopped. Returns what a stop prints."""

    def run(*command, trial=2, kill=True):
        attempt, calls = race.attempt, itertools.count(1)

        def ending(run, config):
            if next(calls) < trial:
                return attempt(run, config)
            run.update(status="running" if kill else "stopped")
            raise Killed if kill else Stopped("Stopped.", 143)

        with monkeypatch.context() as patch, pytest.raises(Killed) if kill else nullcontext():
            patch.setattr(race, "attempt", ending)
            return seqlab(*command, status=143).err

    return run


@pytest.mark.parametrize(("trial", "kill"), [(1, True), (3, False)])
def test_an_interrupted_race_goes_on_as_an_unbroken_one(seqlab, interrupt, monkeypatch, trial, kill):
    message, best = interrupt("auto", *DATA, *OWN, trial=trial, kill=kill), Run(Path("best"))
    assert best.status == "stopped" and "test/accuracy" not in best.metrics and (kill or "resume best" in message)
    kept = {run: run.metrics for run in find_runs(Path("best/trials")) if run.status == "done"}
    if kept:
        assert seqlab("predict", "best", "a4 x 1 x b4").out == "True\n"
    Path("mine").rename("moved")
    Path("test.csv").rename("moved/test.csv")
    monkeypatch.chdir("moved")
    best = framework.resume("../best", ["data.test=test.csv"])
    trials = find_runs(best.dir / "trials")
    assert [(run.dir.name[3:], run.config["seed"], run.status) for run in trials[:2]] == [
        ("ngrams", 1, "done"),
        ("text_cnn", 1, "done"),
    ]
    assert sorted(run.config["seed"] for run in trials) == [1, 1, 2, 2, 3, 3]
    assert [run.metrics for run in trials[: trial - 1]] == [*kept.values()] and len(kept) == trial - 1
    assert best.status == "done" and best.metrics["test/accuracy"] > 0.8
    assert "This run is done" in seqlab("resume", "../best").err


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_race_goes_on_after_sigkill(seqlab, seqlab_process, monkeypatch):
    Path("killer.py").write_text(
        "import os, pathlib, framework.training.fit as fit\n"
        "prepare = fit.prepare\n"
        "fit.prepare = lambda task: os.kill(os.getpid(), 9) if [*pathlib.Path().glob('best/trials/01*')] "
        "else prepare(task)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    seqlab_process("auto", *DATA, *OWN, "--plugins=killer.py", status=-9)
    Path("killer.py").write_text("raise SystemExit('A stored plug-in was loaded.')")
    assert "test/accuracy" in seqlab("resume", "best").out and len(find_runs(Path("best/trials"))) == 6


def test_a_resumed_race_has_only_the_time_that_was_left(seqlab, interrupt):
    interrupt("auto", *DATA, *OWN)
    record = read_json(Path("best/race.json"))
    assert 0 < record["left"] < record["seconds"] == 300
    write_json(Path("best/race.json"), record | {"left": 0.5})
    seqlab("resume", "best")
    assert len(find_runs(Path("best/trials"))) == 1 and "test/accuracy" in Run(Path("best")).metrics


def test_a_trial_that_is_killed_twice_is_given_up(seqlab, interrupt):
    interrupt("auto", *DATA, *OWN)
    interrupt("resume", "best", trial=1)
    seqlab("resume", "best")
    assert [run.status for run in find_runs(Path("best/trials"))] == ["done", "failed", "done", "done"]


def test_a_stored_race_names_no_download_and_no_other_data(seqlab, interrupt):
    interrupt("auto", *DATA, *OWN)
    assert "only where its data lies" in seqlab("resume", "best", "trainer.max_steps=9", status=2).err
    assert "data has changed" in seqlab("resume", "best", "data.train=test.csv", status=2).err
    record = read_json(Path("best/race.json"))
    first, second = (contender["plan"]["config"] for contender in record["contenders"])
    first["data"]["train"], second["init"] = str(Path("test.csv").absolute()), "someone/checkpoint"
    write_json(Path("best/race.json"), record)
    assert "--allow-downloads" in seqlab("resume", "best").err
    assert {Path(run.config["data"]["train"]).name for run in find_runs(Path("best"))} == {"train.csv"}
    assert not list(Path("best/trials").glob("*text_cnn"))


def test_no_report_outlives_the_model_that_it_describes(seqlab, interrupt):
    interrupt("auto", *DATA, *OWN)
    write_json(Path("best/race.json"), read_json(Path("best/race.json")) | {"left": 0})
    seqlab("report", "best", "--no-baselines")
    assert Path("best/report.html").exists()
    seqlab("resume", "best")
    assert not Path("best/report.html").exists()


def test_a_trial_that_overruns_is_stopped_and_the_race_ends_well(seqlab, monkeypatch):
    prepare, calls = fit.prepare, itertools.count()

    def endless(task):
        if next(calls):
            for _ in range(6000):
                time.sleep(0.01)
        return prepare(task)

    monkeypatch.setattr(fit, "prepare", endless)
    monkeypatch.setattr(race, "interrupted_after", lambda seconds: interrupted_after(seconds and 0.5))
    assert "out of time" in seqlab("auto", *DATA, *OWN).err
    assert [trial.status for trial in find_runs(Path("best/trials"))].count("done") == 1
    assert "test/accuracy" in Run(Path("best")).metrics


@pytest.mark.parametrize(("rows", "wins"), [(8, False), (48, True)])
def test_on_few_rows_a_lucky_trial_does_not_win(rows, wins):
    def trial(right):
        low, high = binomtest(round(right * rows), rows).proportion_ci(method="wilson")
        metrics = {"val/accuracy": right, "val/lower_accuracy": low, "val/upper_accuracy": high}
        return SimpleNamespace(metrics=metrics, record={"monitor": "val/accuracy", "higher": True})

    trials = [trial(0.625), trial(1.0)]
    assert first_unless_beaten(trials) is trials[wins]


def test_a_budget_that_is_spent_gives_one_model(seqlab):
    seqlab("auto", *DATA, *OWN, "--minutes", "0.001")
    assert len(find_runs(Path("best/trials"))) == 1 and "test/accuracy" in Run(Path("best")).metrics


def test_a_task_that_is_not_blended_gets_its_best_trial(seqlab):
    seqlab("auto", "data=parity", "data.examples=600", "data.length=5", *OWN[2:4], "planned_steps=3", "run_dir=best")
    scores = [trial.metrics["val/accuracy"] for trial in find_runs(Path("best/trials"))]
    best = Run(Path("best")).metrics
    assert len(scores) > 1 and best["val/accuracy"] == max(scores) and "test/accuracy" in best


@pytest.mark.parametrize(
    ("text", "encoder"), [("what is the fee for this", "all-MiniLM-L6-v2"), ("这家店很好", "multilingual-MiniLM")]
)
def test_without_downloads_a_small_file_is_told_what_they_would_bring(seqlab, text, encoder):
    Path("few.csv").write_text("text,label\n" + "".join(f"{text} {n},{n % 2}\n" for n in range(30)), "utf-8")
    data = ["data=table", "data.train=few.csv", "data.text=text", "data.label=label", "planned_steps=1"]
    said = seqlab("auto", *data, "--minutes", "0.02", "run_dir=best").err
    assert "--allow-downloads would fetch" in said and encoder in said
    assert {trial.config["init"] for trial in find_runs(Path("best/trials"))} == {None}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*DATA, "model=lstm"], "auto chooses"),
        ([], "data=table"),
        ([*DATA, "--minutes", "0"], "--minutes"),
        ([*DATA[:-1], "data.label=lable"], "lable"),
        ([*DATA, "run_dir=train.csv"], "is a file"),
    ],
)
def test_refusals_leave_nothing(seqlab, arguments, message):
    assert message in seqlab("auto", *arguments, status=2).err and not Path("outputs").exists()
