"""Small trials side by side, which is what a sweep does by default."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from framework.config.composition import plan
from framework.core import registry
from framework.nn.cells.simple import SimpleCell
from framework.store.run_folder import Run
from framework.sweeps import forking
from tests.training.forks import PATIENCE_SECONDS
from tests.training.recipes import checkpoint

can_fork = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2 or torch.accelerator.is_available(),
    reason="needs two cores under Linux, and no accelerator",
)
SWEEP = ["train", "-m", "data=keyword", "model=lstm", "encoder.width=8", "seed=1,2,3", "trainer.logger=false"]
LONG = ["trainer.max_steps=600", "patience=null"]


def start(*overrides):
    command = [sys.executable, "-m", "framework", *SWEEP, *overrides]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    threads = {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2"}
    return subprocess.Popen(command, env=os.environ | threads, start_new_session=True, **streams)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def forks_of(sweep):
    """Once two trials are training."""
    wait_until(lambda: len(list(Path("s").glob("*/history.json"))) >= 2)
    return [int(pid) for pid in Path(f"/proc/{sweep.pid}/task/{sweep.pid}/children").read_text().split()]


def statuses():
    return [Run(record.parent).record["status"] for record in sorted(Path("s").glob("*/run.json"))]


def assert_as_one_after_the_other(seqlab, *overrides):
    seqlab(*SWEEP, *overrides, "hydra/launcher=basic", "run_dir=alone")
    for name in ("00_seed-1", "01_seed-2", "02_seed-3"):
        torch.testing.assert_close(*(checkpoint(Path(folder, name))["weights"] for folder in ("s", "alone")))


@can_fork
def test_trials_in_forks_learn_what_they_would_alone(seqlab, no_report):
    sweep = start("trainer.max_steps=20", "run_dir=s")
    output = sweep.communicate()[0]
    assert sweep.returncode == 0 and "[02_seed-3] Done" in output, output
    assert json.loads(Path("s/sweep.json").read_text())["launcher"]["name"] == "auto"
    assert_as_one_after_the_other(seqlab, "trainer.max_steps=20")


@can_fork
@pytest.mark.parametrize(("send", "number"), [("killpg", signal.SIGINT), ("kill", signal.SIGTERM)])
def test_a_signal_saves_every_fork_and_the_sweep_resumes(seqlab, no_report, send, number):
    sweep = start(*LONG, "run_dir=s")
    forks_of(sweep)
    getattr(os, send)(sweep.pid, number)
    output = sweep.communicate()[0]
    assert sweep.returncode == 128 + number and "seqlab resume s" in output and "Traceback" not in output, output
    assert statuses() == ["stopped", "stopped", "pending"]
    seqlab("resume", "s")
    assert_as_one_after_the_other(seqlab, *LONG)


@can_fork
def test_the_sweep_outlives_a_fork_that_is_killed():
    sweep = start(*LONG, "run_dir=s")
    os.kill(forks_of(sweep)[0], signal.SIGKILL)
    output = sweep.communicate()[0]
    assert sweep.returncode == 0 and "A worker died" in output and statuses() == ["done"] * 3, output


@can_fork
def test_no_fork_outlives_the_sweep():
    sweep = start("trainer.max_steps=1000000", "patience=null", "run_dir=s")
    assert len(forks_of(sweep)) == 2
    sweep.kill()
    sweep.communicate(timeout=PATIENCE_SECONDS)  # The forks hold its output open.


@pytest.mark.parametrize(
    ("overrides", "small"),
    [
        ("model=lstm", True),
        ("model=lstm encoder.width=2048", False),
        ("model=lstm threads=2", False),
        ("model=lstm trainer.max_time=00:00:01:00", False),
        ("model=lstm trainer.devices=2", False),
    ],
)
def test_only_a_small_trial_without_a_clock_shares_the_machine(overrides, small):
    configs = [plan(words.split()).config for words in (overrides, "model=vit")]
    assert forking.slowest_first(configs) == ([1, 0] if small else [])


@can_fork
def test_a_users_component_never_runs_in_a_fork(private_registry, monkeypatch):
    for kind, named in registry._components.items():  # An earlier test may have left its own.
        built_in = {name: component for name, component in named.items() if registry.is_built_in(component)}
        monkeypatch.setitem(registry._components, kind, built_in)
    monkeypatch.setattr("threading.active_count", lambda: 1)
    assert forking.room_for_forks(2) == 2
    registry.register("cell", "mine")(type("Mine", (SimpleCell,), {"__module__": __name__}))
    assert forking.room_for_forks(2) == 1
