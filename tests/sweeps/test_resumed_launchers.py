"""A resumed sweep's launcher, which comes from a record that may be someone else's."""

import os
from pathlib import Path

import pytest

from framework.core.messages import collected_notices
from framework.io.storage import read_json, write_json
from framework.store.run_folder import find_runs
from framework.sweeps.launching import Dispatcher
from framework.sweeps.resuming import stored_launcher

pytest.importorskip("optuna", reason="needs the sweeps extra")


@pytest.fixture
def launches(monkeypatch, no_report):
    """Each launcher that was given trials, which are then done."""
    seen = []

    def launch(self, batch):
        seen.append((self, os.environ.get("PYTHONSAFEPATH")))
        for run, _ in batch:
            run.update(status="done", data="same", launches=len(seen))
            write_json(run.dir / "metrics.json", {"val/accuracy": 0.5})

    monkeypatch.setattr(Dispatcher, "_launch", launch)
    return seen


@pytest.mark.parametrize("more", ["trainer.max_steps=3", "hydra.sweeper.n_trials=4"])
def test_it_is_the_one_that_the_sweep_had_unless_another_is_typed(seqlab, tiny, launches, more):
    search = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=2"] * ("n_trials" in more)
    parallel = ["hydra/launcher=parallel", "hydra.launcher.n_jobs=3"]
    seqlab("train", "-m", "model=lstm", "encoder.width=4,5,6,7,8,9", *search, *parallel, *tiny, "run_dir=s")
    seqlab("resume", "s", more)
    assert [(used.kind, used.at_once) for used, _ in launches] == [("JoblibLauncher", 3)] * 2
    seqlab("resume", "s", "trainer.max_steps=4", "hydra.launcher.n_jobs=2")
    assert launches[-1][0].at_once == 2
    seqlab("resume", "s", "trainer.max_steps=5", "hydra/launcher=slurm_local")
    seqlab("resume", "s", "trainer.max_steps=6")
    used, safe_path = launches[-1]
    assert used.kind == "LocalLauncher" and safe_path and "resumed-" in used.launcher.params["submitit_folder"]


def test_slurm_keeps_its_resources_and_not_its_commands(seqlab, tiny, launches, monkeypatch):
    slurm = ["hydra/launcher=slurm", "hydra.launcher.partition=gpu", "hydra.launcher.setup=[date]"]
    with monkeypatch.context() as cluster:
        cluster.setattr("submitit.SlurmExecutor.affinity", lambda: 2)
        seqlab("train", "-m", "model=lstm", *slurm, *tiny, "run_dir=s")
        assert "hydra.launcher.setup is not read" in seqlab("resume", "s", "trainer.max_steps=3").err
    first, second = (used.launcher.params for used, _ in launches)
    assert {name for name in first if first[name] != second[name]} == {"setup", "submitit_folder"}
    monkeypatch.setattr("submitit.SlurmExecutor.affinity", lambda: -1)
    assert "hydra/launcher=parallel" in seqlab("resume", "s", "trainer.max_steps=3", status=2).err


@pytest.mark.parametrize(
    "option",
    [
        {"_target_": "os.getpid"},
        {"setup": ["date"]},
        {"additional_parameters.wrap": "date"},
        {"partition": "gpu\ndate"},
        {"comment": "${oc.env:HOME}"},
        {"submitit_folder": "theirs"},
    ],
)
def test_a_stored_option_that_could_name_code_is_left_out(option):
    with collected_notices() as notices:
        overrides = stored_launcher({"name": "slurm", "options": {"mem_gb": 3, **option}})
    assert overrides == ["hydra/launcher=slurm", "hydra.launcher.mem_gb=3"] and len(notices) == 1


def test_a_launcher_that_is_not_seqlabs_must_be_typed_again(seqlab, tiny, mock_training):
    seqlab("train", "-m", "model=lstm", *tiny, "run_dir=s")
    write_json(Path("s/sweep.json"), read_json(Path("s/sweep.json")) | {"launcher": {"name": "theirs", "options": {}}})
    find_runs(Path("s"))[0].update(status="stopped")
    assert "hydra/launcher=NAME" in seqlab("resume", "s").err and len(mock_training.order) == 2
