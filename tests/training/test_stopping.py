"""Real signals and real write errors, and then `seqlab resume`."""

import random
import sys
from contextlib import chdir
from pathlib import Path
from signal import SIGINT, SIGTERM

import pytest

import framework
from framework.store.run_folder import STOP_REQUEST, Run
from tests.training.forks import Fault, Fork
from tests.training.recipes import assert_same_outcome, checkpoint, recipe

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and fork")
SIGKILL = 9
STEPS = 16


def unbroken(task, *more):
    """Train without a stop in `whole`, and return the command that does the same in `run`."""
    overrides = recipe(task, f"trainer.max_steps={STEPS}", *more)
    framework.train([*overrides, "run_dir=whole"])
    return ["train", *overrides, "run_dir=run"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A classifier that was never stopped."""
    with chdir(tmp_path_factory.mktemp("unbroken")):
        unbroken("classify")
        return Path("whole").absolute()


def same_again(*more):
    return ["train", *recipe("classify", f"trainer.max_steps={STEPS}", "run_dir=run", *more)]


@pytest.mark.parametrize(
    ("task", "accumulate"),
    [("classify", 3), ("translate", 1), ("language_model", 3), ("pretrain", 2)],
)
def test_a_run_that_is_terminated_and_then_killed_ends_as_one_never_stopped(seqlab, task, accumulate):
    command = unbroken(task, f"trainer.accumulate_grad_batches={accumulate}", "schedule=cosine")
    epochs = {point["step"] for point in Run(Path("whole")).history}
    chance = random.Random(f"{task} {accumulate}")
    first = chance.choice([step for step in range(1, STEPS // 2) if step not in epochs])
    second = chance.randrange(first + 1, STEPS)

    said = Fork(command, Fault(first, [SIGTERM])).ends_with(143)
    assert f"Stopped and saved at step {first}. To go on: seqlab resume run" in said
    assert Run(Path("run")).record["status"] == "stopped"
    assert checkpoint("run")["progress"]["batch"] > 0
    assert bool(checkpoint("run")["carried"][0]) == (task == "language_model")

    Fork(["resume", "run"], Fault(second, [SIGKILL])).ends_with(-SIGKILL)
    assert checkpoint("run")["progress"]["step"] == max([first, *(step for step in epochs if step < second)])
    assert Run(Path("run")).status == "stopped"

    seqlab("resume", "run")
    assert_same_outcome("run", "whole")


def test_a_kill_goes_back_to_the_last_timed_checkpoint(seqlab):
    command = unbroken("images", "checkpoint_minutes=1e-9", "optimizer=rmsprop", "optimizer.momentum=0.5")
    Fork(command, Fault(11, [SIGKILL])).ends_with(-SIGKILL)
    assert checkpoint("run")["progress"]["step"] == 10
    seqlab("resume", "run")
    assert_same_outcome("run", "whole")


@pytest.mark.parametrize(
    ("fault", "status", "saved_step", "message"),
    [
        (Fault(10, [SIGINT]), 130, 10, "Stopped and saved at step 10. To go on: seqlab resume run"),
        (Fault(10, [SIGINT, SIGINT]), 130, 7, "Stopped without waiting to save. To go on: seqlab resume run"),
        (Fault(10, [SIGTERM], "_validate"), 143, 14, "Stopped and saved at step 14."),
        (Fault(STEPS, [SIGTERM], "_validate"), 143, STEPS, f"Stopped and saved at step {STEPS}."),
        (Fault(10, [SIGKILL], "replace"), -SIGKILL, 7, ""),
        (Fault(3, [SIGKILL]), -SIGKILL, None, ""),
        (Fault(10, 12_000), 1, 7, "last.ckpt: File too large. To go on: seqlab resume run"),
    ],
    ids=["ctrl-c", "ctrl-c twice", "validating", "last validation", "saving", "before any checkpoint", "full disk"],
)
def test_nothing_is_lost_at_an_awkward_moment(seqlab, whole, fault, status, saved_step, message):
    said = Fork(same_again(), fault).ends_with(status)
    assert message in said and "Traceback" not in said
    run = Run(Path("run"))
    assert (checkpoint("run")["progress"]["step"] if run.checkpoint.exists() else None) == saved_step
    assert run.status != "done" and not run.metrics
    assert ("starts from the beginning" in seqlab("resume", "run").err) == (saved_step is None)
    assert_same_outcome("run", whole)
    assert not list(run.dir.rglob("*.partial"))


def test_a_disk_too_full_for_the_log_and_the_events_is_one_error_too(seqlab, whole):
    command = same_again("trainer.logger=true", "trainer.log_every_n_steps=1")
    said = Fork(command, Fault(10, 800)).ends_with(1)
    assert said.splitlines()[-1].startswith("Error: Cannot write") and "Traceback" not in said
    assert checkpoint("run")["progress"]["step"] == 7
    seqlab("resume", "run", "trainer.logger=false")
    assert_same_outcome("run", whole)


def test_early_stopping_keeps_its_count_across_a_stop(seqlab):
    command = unbroken("classify", "patience=3", "trainer.val_check_interval=2", "optimizer=sgd", "optimizer.lr=1e-30")
    assert Run(Path("whole")).metrics["steps"] == 9
    Fork(command, Fault(5, [SIGTERM])).ends_with(143)
    assert "Stopped early" in seqlab("resume", "run").err
    assert_same_outcome("run", "whole")


def test_a_stop_ends_a_sweep_and_is_no_success(seqlab):
    command = ["train", "-m", *recipe("classify", "trainer.max_steps=4"), "seed=1,2", "run_dir=sweep"]
    assert "seqlab resume sweep" in Fork(command, Fault(4, [SIGTERM], "_validate")).ends_with(143)
    assert [Run(path.parent).status for path in Path("sweep").glob("*/run.json")] == ["stopped", "stopped"]

    Path("sweep", STOP_REQUEST).touch()
    seqlab("resume", max(path.parent for path in Path("sweep").glob("*/run.json")))
