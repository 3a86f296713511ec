import signal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework.core.errors import Stopped
from framework.store.run_folder import Run
from framework.sweeps.trials import label_of, trial_name
from framework.training.module import Learner


def test_failures_are_recorded_and_resume_runs_only_those(seqlab, listed, tiny, monkeypatch, no_report):
    step, stepped = Learner.training_step, []
    faults = {2: RuntimeError("CUDA out of memory."), 3: KeyError("bug"), 4: "nan"}

    def faulty(self, batch, index):
        stepped.append(seed := self.job.settings.seed)
        if isinstance(faults.get(seed), Exception):
            raise faults[seed]
        return step(self, batch, index) * (float("nan") if seed in faults else 1)

    monkeypatch.setattr(Learner, "training_step", faulty)
    result = seqlab("train", "-m", "model=lstm", *tiny, "seed=2,3,4,1", "run_dir=s", status=1)
    memory, bug, diverged, fine = listed("s")
    assert [trial["status"] for trial in (memory, bug, diverged, fine)] == ["failed"] * 3 + ["done"]
    assert "Out of memory" in memory["reason"] and "KeyError" in bug["reason"] and "nan" in diverged["reason"].lower()
    assert "1 of 4" in result.out and "Out of memory" in result.out and "Traceback" not in result.err

    faults.clear()
    stepped.clear()
    seqlab("resume", "s")
    assert set(stepped) == {2, 3, 4} and listed("s")[3] == fine
    assert "No trial is left" in seqlab("resume", "s").err
    for trial in listed("s")[1:]:
        Run(Path(trial["dir"])).checkpoint.unlink()
    assert "could not be extended" in seqlab("resume", "s", "trainer.max_steps=3", status=1).err
    assert [trial["metrics"]["steps"] for trial in listed("s")] == [3, 2, 2, 2]


def test_an_override_that_some_trials_use_is_kept_and_equal_trials_run_once(seqlab, listed, tiny, mock_training):
    result = seqlab("train", "-m", "model=lstm,transformer_encoder", "encoder.heads=1,2", *tiny, "run_dir=s")
    transformers = [f"0{n}_model-transformer_encoder_encoder.heads-{n}" for n in (1, 2)]
    assert mock_training.order == ["00_model-lstm", *transformers]
    assert "1 of 4 combinations repeat" in result.err
    assert ["encoder.heads=2" in trial["overrides"] for trial in listed("s")] == [False, False, True]
    assert "already holds" in seqlab("train", "-m", "model=lstm", *tiny, "run_dir=s", status=2).err


def test_a_combination_that_cannot_be_built_fails_alone(seqlab, listed, tiny, mock_training):
    seqlab("train", "-m", "model=transformer_encoder", "encoder.heads=7,2", *tiny, "run_dir=s", status=1)
    refused, fine = listed("s")
    assert (refused["status"], fine["status"]) == ("failed", "done") and "heads" in refused["reason"]
    seqlab("resume", "s", status=1)
    assert len(mock_training.order) == 1


@pytest.mark.parametrize(
    ("overrides", "word"),
    [
        ("model=lstm,gur", '"gur"'),
        ("model=lstm,gru encoder.heads=2", "encoder.heads"),
        ("model=lstm encoder.width=0,-1", "encoder.width"),
        ("model=lstm optimizer.lr=interval(0.1,1)", "optuna"),
        ("model=lstm run_dir=a,b", "run_dir"),
        ("model=lstm,gru data=table data.train=none.csv data.text=a data.label=b", "none.csv"),
        ("model=lstm,gru data=table data.train=t.csv data.text=a data.label=lable", "lable"),
    ],
)
def test_a_sweep_that_cannot_work_gets_one_message_and_no_folder(seqlab, overrides, word):
    Path("t.csv").write_text("a,label\nx,1\ny,2\n")
    error = seqlab("train", "-m", *overrides.split(), status=2).err
    assert word in error and error.count("\n") == 1 and not Path("outputs").exists()


def test_a_stop_ends_the_sweep_and_resume_finishes_it(seqlab, listed, tiny, mock_training):
    def stop_at_the_second(config):
        if len(mock_training.order) == 2:
            raise Stopped("Stopped.", 128 + signal.SIGTERM)
        return 0.5

    mock_training.score = stop_at_the_second
    result = seqlab("train", "-m", "model=lstm", "seed=1,2,3", *tiny, "run_dir=my sweep", status=143)
    assert "seqlab resume 'my sweep'" in result.err
    assert [trial["status"] for trial in listed("my sweep")] == ["done", "stopped", "stopped"]
    Run(Path("my sweep/01_seed-2")).update(status="running")  # As a trial that killed the process leaves it.
    seqlab("resume", "my sweep")
    assert mock_training.order[2:] == ["02_seed-3", "01_seed-2"]


def test_the_grid_can_come_from_a_file_and_names_stay_text(seqlab, listed, mock_training):
    Path("mine/experiment").mkdir(parents=True)
    grid = "# @package _global_\nhydra: {sweeper: {params: {cell: 'lstm,gru'}}}\n"
    Path("mine/experiment/cells.yaml").write_text(grid)
    for name in ("评论.csv", "a=b.csv"):
        Path(name).write_text("t,l\nx,1\ny,2\n")
    data = ["data=table", "data.train=评论.csv,a=b.csv", "data.text=t", "data.label=l"]
    seqlab("train", "-m", "--config-dir=mine", "experiment=cells", "model=lstm", *data, "run_dir=结果")
    chosen = [{"cell=gru", "data.train=a=b.csv", "data.train=评论.csv"} & {*t["overrides"]} for t in listed("结果")]
    assert len(set(map(frozenset, chosen))) == 4 and "00_cell-lstm_data.train-评论.csv" in mock_training.order


def test_another_packages_sweeper_works(seqlab, listed, tiny, mock_training):
    result = seqlab("train", "-m", "hydra/sweeper=basic", "model=lstm,gru", *tiny, "run_dir=s")
    assert len(listed("s")) == 2 and "ranked by val/accuracy" in result.out


@given(st.lists(st.text(), max_size=4))
def test_a_trials_name_is_one_plain_file_name(values):
    keys = [f"key{index}" for index in range(len(values))]
    name = trial_name("07_" + label_of([f"{key}={value}" for key, value in zip(keys, values, strict=True)], keys))
    assert name.startswith("07") and len(name.encode()) <= 120 and not {*name} & {*'/\\=:*?"<>| \0'}
