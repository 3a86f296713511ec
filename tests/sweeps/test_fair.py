"""`hydra/sweeper=fair`."""

import math
from collections import Counter
from pathlib import Path

import pytest

from framework.core.errors import Stopped
from framework.store.run_folder import find_runs
from framework.sweeps import fair

FAIR = ["train", "-m", "hydra/sweeper=fair", "run_dir=s"]
IDEAL = {"lstm": 0.0949, "gru": 0.0003}  # The default is 0.003.


def judged(folder="s"):
    return [run for run in find_runs(Path(folder)) if "tuned" in run.record]


def tuning(folder="s"):
    return [run for run in find_runs(Path(folder)) if run.record.get("role") == "tuning"]


@pytest.fixture
def by_rate(mock_training):
    def score(config):
        return -abs(math.log(config["optimizer"]["lr"] / IDEAL.get(config["cell"]["name"], 0.003)))

    mock_training.score = score
    return mock_training


def test_contenders_get_equal_budgets_and_fresh_seeds_and_more_can_be_added(seqlab, tiny, by_rate):
    seqlab(*FAIR, "model=lstm,gru", "seed=1,2", *tiny)
    found = [(run.record["names"]["model"], run.config["seed"], run.config["optimizer"]["lr"]) for run in judged()]
    assert found == [(model, seed, rate) for model, rate in IDEAL.items() for seed in (1, 2)]
    assert [run.record["tuned"] for run in judged()[::2]] == [{"optimizer.lr": rate} for rate in IDEAL.values()]
    assert Counter(run.record["names"]["model"] for run in tuning()) == {"lstm": 9, "gru": 9}
    assert all(run.config["seed"] > 2 and run.config["trainer"]["limit_test_batches"] == 0 for run in tuning())

    by_rate.order.clear()
    seqlab("resume", "s", "seed=3", "optimizer.lr=0.5")
    added = {(run.record["names"]["model"], run.config["seed"], run.config["optimizer"]["lr"]) for run in judged()[4:]}
    typed = {(model, seed, 0.5) for model in IDEAL for seed in (1, 2, 3)}
    assert added == typed | {(model, 3, rate) for model, rate in IDEAL.items()} and len(by_rate.order) == 8


def test_a_stopped_sweep_goes_on_as_an_unbroken_one(seqlab, tiny, by_rate, monkeypatch):
    monkeypatch.setattr("framework.sweeps.tuning.SHORT_TRIALS", 2)
    seqlab(*FAIR[:-1], "run_dir=whole", "model=lstm", *tiny)
    unbroken, score = list(by_rate.order), by_rate.score

    def stop(config):
        if len(by_rate.order) == len(unbroken) + 4:
            raise Stopped("Stopped.")
        return score(config)

    by_rate.score = stop
    seqlab(*FAIR, "model=lstm", *tiny, status=130)
    seqlab("resume", "s")
    assert by_rate.order[len(unbroken) :] == [*unbroken[:4], *unbroken[3:]]
    assert [run.config["seed"] for run in judged()] == [1, 2, 3] and "No trial is left" in seqlab("resume", "s").err


def test_an_interval_is_tuned_for_those_that_have_the_option_and_a_typed_rate_is_not(seqlab, tiny, mock_training):
    mock_training.score = lambda config: config["encoder"].get("heads", 0)
    swept = ["model=lstm,transformer_encoder", "encoder.heads=int(interval(1,3))", "encoder.width=12", "seed=1"]
    result = seqlab(*FAIR, *swept, "optimizer.lr=0.01", "hydra.sweeper.n_trials=4", *tiny)
    assert [run.record["tuned"] for run in judged()] == [{}, {"encoder.heads": 4}] and "was widened" in result.err


def test_folds_are_tuned_once(seqlab, mock_training, monkeypatch):
    monkeypatch.setattr("framework.sweeps.tuning.SHORT_TRIALS", 1)
    Path("t.csv").write_text("t,l\n" + "".join(f"word{row},{row % 2}\n" for row in range(200)))
    data = ["data=table", "data.train=t.csv", "data.text=t", "data.label=l", "data.folds=2", "trainer.max_epochs=8"]
    seqlab(*FAIR, "model=ngrams", *data, "data.batch_size=1000", "seed=1", "hydra.sweeper.n_trials=1")
    assert [(run.config["data"]["fold"], run.config["trainer"]["max_steps"]) for run in tuning()] == [(1, 1), (1, None)]
    assert [run.config["data"]["fold"] for run in judged()] == [1, 2]


@pytest.mark.parametrize("sweeper", ["fair", "optuna"])
def test_a_hopeless_trial_is_pruned_and_stays_so(seqlab, tiny, no_report, sweeper):
    if sweeper == "optuna":
        pytest.importorskip("optuna", reason="needs the sweeps extra")
    rates = {"fair": "optimizer.lr=interval(1e-9,0.04)", "optuna": "optimizer.lr=1e-9,0.02"}[sweeper]
    short = ["trainer.max_steps=24", "trainer.val_check_interval=2", "monitor=loss", "patience=null", "seed=1"]
    data = [*tiny[::2], "data.examples=300", "encoder.width=16", "hydra.sweeper.n_trials=2"]
    seqlab("train", "-m", f"hydra/sweeper={sweeper}", "model=lstm", rates, *data, *short, "run_dir=s")
    first, pruned = find_runs(Path("s"))[:2]
    assert (first.status, first.config["optimizer"]["lr"], pruned.record["status"]) == ("done", 0.02, "pruned")
    assert pruned.record["steps"] == pruned.history[-1]["step"] < 24
    assert "No trial is left" in seqlab("resume", "s").err


@pytest.mark.parametrize(
    ("overrides", "word"),
    [
        ("seed=interval(1,5)", "seed"),
        (f"seed={fair._TUNING_SEED}", "tuning trials"),
        ("encoder.heads=int(interval(1,4))", "encoder.heads"),
        ("encoder.dropout=interval(0.3,0.1)", "must rise"),
        ("hydra.sweeper.n_trials=0", "n_trials"),
    ],
)
def test_a_sweep_that_cannot_work_is_refused(seqlab, tiny, overrides, word):
    assert word in seqlab(*FAIR, "model=lstm", "seed=1", *tiny, overrides, status=2).err and not Path("s").exists()
