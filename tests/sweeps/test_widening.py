"""Working on a sweep: adding to it, pairing values, naming its trials, and running it from Python."""

from pathlib import Path

import pandas
import pytest

import framework
from framework.io.storage import read_json, write_json
from framework.reports.sweep import Sweep
from framework.store.run_folder import find_runs

SWEEP = ["train", "-m", "run_dir=s"]


def settings(*keys):
    frame = Sweep(Path("s")).frame()
    return [tuple(row) for row in frame[list(keys)].fillna(0).values]


@pytest.mark.parametrize("recorded", [True, False])
def test_resume_adds_seeds_values_and_contenders_and_keeps_what_is_done(seqlab, tiny, mock_training, recorded):
    seqlab(*SWEEP, "model=lstm,gru", *tiny)
    if not recorded:  # As in stored format 2.
        write_json(Path("s/sweep.json"), {"format_version": 2, "sweeper": "grid"})
    seqlab("resume", "s", "seed=1,4")
    assert mock_training.order[2:] == ["02_model-lstm_seed-4", "03_model-gru_seed-4"]
    seqlab("resume", "s", "model=simple_rnn", "optimizer.lr=0.05")
    grid = [(model, seed, rate) for model in ("lstm", "gru", "simple_rnn") for seed in (1, 4) for rate in (0, 0.05)]
    assert sorted(settings("model", "seed", "optimizer.lr")) == sorted(grid) and len(mock_training.order) == 12


@pytest.mark.parametrize(
    "typed", ["model=gur", "encoder.width=-1", "encoder.widht=3", "run_dir=t", "seed=interval(1,3)"]
)
def test_a_wrong_addition_changes_nothing(seqlab, tiny, mock_training, typed):
    seqlab(*SWEEP, "model=lstm", *tiny)
    record = read_json(Path("s/sweep.json"))
    assert typed.partition("=")[0] in seqlab("resume", "s", typed, status=2).err
    assert read_json(Path("s/sweep.json")) == record and len(find_runs(Path("s"))) == 1


def test_stored_overrides_name_no_code(seqlab, tiny, mock_training):
    seqlab(*SWEEP, "model=lstm", *tiny)
    Path("theirs.py").write_text("raise SystemExit('A stored plug-in was loaded.')")
    record, code = read_json(Path("s/sweep.json")), ["++plugins=[theirs.py]", "hydra.searchpath=[pkg://theirs]"]
    record["search"] |= {"overrides": [*record["search"]["overrides"], *code], "added": [code]}
    write_json(Path("s/sweep.json"), record)
    seqlab("resume", "s", "seed=2")
    assert [run.config["plugins"] for run in find_runs(Path("s"))] == [None, None]


def test_paired_values_go_together(seqlab, tiny, mock_training):
    paired = ["model=lstm", *tiny, "hydra.sweeper.paired=[encoder.width,optimizer.lr]", "encoder.width=4,8"]
    assert "optimizer.lr has 3" in seqlab(*SWEEP, *paired, "optimizer.lr=0.1,0.2,0.3", status=2).err
    seqlab(*SWEEP, *paired, "optimizer.lr=0.1,0.2")
    assert "optimizer.lr has 0" in seqlab("resume", "s", "encoder.width=16", status=2).err
    seqlab("resume", "s", "encoder.width=16", "optimizer.lr=0.3")
    assert settings("encoder.width", "optimizer.lr") == [(4, 0.1), (8, 0.2), (16, 0.3)]


def test_hydras_subdir_names_the_trials(seqlab, tiny, mock_training):
    assert "sede" in seqlab(*SWEEP, *tiny, "model=lstm", "hydra.sweep.subdir=${sede}", status=2).err
    seqlab(*SWEEP, *tiny, "model=lstm,gru", "hydra.sweep.subdir=${hydra:runtime.choices.model}/${hydra.job.num}")
    seqlab("resume", "s", "seed=2")
    seqlab(*SWEEP[:2], *tiny, "model=lstm", "seed=1,2", "hydra.sweep.subdir=../same")
    assert mock_training.order == ["lstm-0", "gru-1", "lstm-2", "gru-3", "same", "same_1"]


def test_a_sweep_from_python():
    rows = pandas.DataFrame({"text": [f"w{n} kind{n % 2}" for n in range(80)], "label": [n % 2 for n in range(80)]})
    fixed = {"model": "ngrams", "data": "table", "data.text": "text", "data.label": "label", "trainer.logger": False}
    sweep = framework.sweep(fixed | {"optimizer": {"lr": [1e-9, 0.1]}, "trainer.max_steps": 8}, train=rows)
    assert sweep.best.config["optimizer"]["lr"] == 0.1 and (sweep.dir / "leaderboard.csv").exists()
    frame = framework.resume(sweep, {"seed": range(2, 3)}).frame()
    assert frame[["optimizer.lr", "seed"]].values.tolist() == [[1e-9, 1], [0.1, 1], [1e-9, 2], [0.1, 2]]
    assert frame["val/accuracy"].tolist() == [trial.metrics["val/accuracy"] for trial in sweep.trials]
    view = sweep._repr_html_()
    assert "ranked by val/accuracy" in view and "Learning curves" in view and view.count("<") == 2
