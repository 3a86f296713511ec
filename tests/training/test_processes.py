"""Several processes: seqlab's own workers, `torchrun`, and Slurm as its environment variables show it."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from signal import SIGINT, SIGTERM, getsignal
from types import SimpleNamespace

import pytest
import torch
from filelock import FileLock

import framework
from framework.store.run_folder import Run, find_runs
from framework.tasks.scoring import is_added
from framework.training import processes
from tests.training.forks import PATIENCE_SECONDS, Fault, Fork
from tests.training.recipes import TASKS, assert_same_outcome, checkpoint, recipe, uncalibrated

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and fork")
SIGKILL = 9
TWO = ["trainer.devices=2", "trainer.max_epochs=2"]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
SPY = """
import os

from torch import distributed

all_reduce = distributed.all_reduce


def noting(tensor, op=distributed.ReduceOp.SUM, group=None, **more):
    if op is distributed.ReduceOp.MAX and tensor.ndim:  # Single numbers are the metrics of a validation.
        with open("lines.txt", "a") as file:
            line = "shared" if group in (None, distributed.group.WORLD) else "apart"
            print(distributed.get_backend(group), tensor.device, line, file=file)
    return all_reduce(tensor, op, group, **more)


if "SEQLAB_WORKER" in os.environ:
    distributed.all_reduce = noting
"""


class Worker(Fork):
    """A fork with what torch asks of a `Popen`."""

    @property
    def pid(self):
        return self._process.pid

    def wait(self, timeout=None):
        self._process.join(timeout)


@pytest.fixture
def workers(monkeypatch):
    """torch forks its workers instead of starting them cold. `on_start` is called with each, and its variables."""
    forked = SimpleNamespace(fault=None, started=[], on_start=lambda worker, env: None)

    def start(args, env, **_):
        forked.started.append(Worker(args[args.index("framework.training.worker") + 1 :], forked.fault, env, True))
        forked.on_start(forked.started[-1], env)
        return forked.started[-1]

    monkeypatch.setattr("torch.distributed.elastic.multiprocessing.subprocess_handler.subprocess_handler.Popen", start)
    monkeypatch.setattr(os, "killpg", os.kill)  # A fork leads no group.
    return forked


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def assert_scored_as_by_one_process(seqlab, run):
    best = next(point for point in run.history if point["step"] == run.record["best_step"])
    for split, reported in (("val", best), ("test", run.metrics)):
        alone = json.loads(seqlab("evaluate", run.dir, "--split", split, "--json", "--device", "cpu").out)
        alone = {name: value for name, value in alone.items() if name != "by_class" and not is_added(name)}
        assert {name: reported[name] for name in alone} == pytest.approx(alone, rel=1e-6)


# Each task gets a hardship of its own. Batches of 4 leave three to validate, and the last of them is short.
HARDSHIPS = {
    "classify": ["data.batch_size=4", "freeze=[embedding]"],
    "regress": ["data.batch_size=64"],  # Fewer batches than processes.
    "images": ["data.batch_size=4"],  # Each process has running statistics of its own.
    "tag": ["data.batch_tokens=30", "trainer.accumulate_grad_batches=2"],
    "translate": ["data.batch_tokens=35", "freeze=[encoder]"],
    "language_model": ["data.batch_size=2", "data.max_length=5", "trainer.limit_train_batches=3"],
    "pretrain": ["data.batch_tokens=60", "trainer.strategy=ddp_find_unused_parameters_true"],
}


# The sweep below does regression, and the cold workers classify.
@pytest.mark.parametrize("task", [task for task in TASKS if task not in ("regress", "classify")])
def test_two_processes_report_what_one_computes_from_their_model(seqlab, workers, task):
    seqlab("train", *recipe(task, *TWO, *HARDSHIPS[task], *uncalibrated(task), "run_dir=run"))
    first, second = workers.started
    assert "2 processes" in first.output and "Training" not in second.output
    assert "Preparing" not in first.output and "UserWarning" not in first.output
    assert len(find_runs(Path())) == 1
    assert_scored_as_by_one_process(seqlab, Run(Path("run")))


def test_two_processes_make_the_step_of_two_accumulated_batches(workers):
    plain = ["data.batch_size=25", "embedding.dropout=0", "head.dropout=0", "optimizer=sgd", "trainer.max_steps=3"]
    together = framework.train(recipe("classify", *plain, "trainer.devices=2"))
    alone = framework.train(recipe("classify", *plain, "trainer.accumulate_grad_batches=2"))
    torch.testing.assert_close(checkpoint(together.dir)["weights"], checkpoint(alone.dir)["weights"])
    assert [point["train/loss"] for point in together.history] == pytest.approx(
        [point["train/loss"] for point in alone.history]
    )
    assert 2 * checkpoint(together.dir)["progress"]["tokens"] == checkpoint(alone.dir)["progress"]["tokens"]


def test_at_each_step_the_processes_agree_apart_from_the_devices_own_line(workers):
    Path("spy.py").write_text(SPY, encoding="utf-8")
    framework.train(recipe("classify", *TWO, "plugins=[spy.py]"))
    assert set(Path("lines.txt").read_text(encoding="utf-8").splitlines()) == {"gloo cpu apart"}


def test_a_sweep_starts_workers_for_each_trial_and_outlives_one_that_fails(seqlab, workers):
    overrides = recipe("regress", *TWO, *HARDSHIPS["regress"])
    seqlab("train", "-m", *overrides, "optimizer.lr=1e30,0.01", "run_dir=sweep", status=1)
    failed, done = find_runs(Path("sweep"))
    assert len(workers.started) == 4
    assert failed.status == "failed" and "diverged" in failed.record["reason"]
    assert done.status == "done" and done.config["optimizer"]["lr"] == 0.01
    assert_scored_as_by_one_process(seqlab, done)


def test_a_signal_to_one_process_or_the_parent_stops_all_and_they_resume_exactly(seqlab, workers):
    overrides = recipe("language_model", "trainer.devices=2", "trainer.max_steps=12")
    framework.train([*overrides, "run_dir=whole"])
    workers.fault = Fault(2, [SIGTERM], rank=1)
    assert "Stopped and saved at step 2. To go on" in seqlab("train", *overrides, "run_dir=run", status=143).err
    workers.fault = Fault(4, [SIGTERM], target=os.getpid())
    assert "seqlab resume run" in seqlab("resume", "run", status=143).err
    assert checkpoint("run")["progress"]["step"] >= 4
    workers.fault, handlers = None, (getsignal(SIGINT), getsignal(SIGTERM))
    seqlab("resume", "run")
    assert (getsignal(SIGINT), getsignal(SIGTERM)) == handlers
    assert_same_outcome("run", "whole")
    assert "number of processes was 2" in seqlab("resume", "run", "trainer.devices=1", "trainer.max_steps=13").err


@pytest.mark.parametrize(
    ("what", "reason"),
    [
        ([SIGKILL], "killed by signal 9"),
        ("nan", "The loss is nan at step 4"),
        (RuntimeError("CUDA out of memory."), "Lower data.batch_size"),
    ],
    ids=["killed", "nan", "memory"],
)
def test_a_worker_that_dies_ends_the_run_with_its_reason(seqlab, workers, what, reason):
    workers.fault = Fault(4, what, rank=1)
    assert reason in seqlab("train", *recipe("classify", *TWO, "run_dir=run"), status=1).err
    assert reason in Run(Path("run")).record["reason"]
    assert all(worker.poll() is not None and "Traceback" not in worker.output for worker in workers.started)
    assert checkpoint("run")["progress"]["step"] == 3


def test_a_worker_that_waits_for_a_dead_one_is_ended(seqlab, workers):
    workers.on_start = lambda worker, env: env["RANK"] == "1" and worker.kill()
    assert "killed by signal 9" in seqlab("train", *recipe("classify", *TWO), status=1).err
    assert workers.started[0].poll() in (-SIGTERM, -SIGKILL) and workers.started[1].poll() == -SIGKILL


def test_a_worker_that_waits_for_one_that_failed_ends_itself(seqlab, workers):
    Path("fails.py").write_text("import os\nassert os.environ.get('RANK') != '1', 'not here'\n")
    assert "not here" in seqlab("train", *recipe("classify", *TWO), "plugins=[fails.py]", status=2).err
    assert [worker.poll() for worker in workers.started] == [0, 0]


def test_workers_end_when_their_parent_is_gone(seqlab, workers, monkeypatch):
    locks = []
    monkeypatch.setattr(
        processes, "FileLock", lambda path: locks.append(FileLock(path, thread_local=False)) or locks[0]
    )
    workers.on_start = lambda *_: locks[0].release(force=True)  # As the system does when a process dies.
    assert "ended with status 1" in seqlab("train", *recipe("classify", *TWO), status=1).err


def test_cold_workers_load_plugins_but_nothing_from_the_working_folder(seqlab):
    for decoy in ("torch.py", "framework.py"):
        Path(decoy).write_text("import os; os.mkdir('ran')", encoding="utf-8")
    Path("mylab").mkdir()
    Path("mylab/__init__.py").write_text("from . import schedules", encoding="utf-8")
    Path("mylab/schedules.py").write_text(
        "from framework.core.registry import register\n"
        "from framework.training.schedules import Constant\n"
        "@register('schedule', 'worker_test')\n"
        "class Mine(Constant):\n"
        "    'Stays as it is.'\n",
        encoding="utf-8",
    )
    command = ["train", *recipe("classify", *TWO, *HARDSHIPS["classify"], "run_dir=run")]
    command += ["plugins=[mylab]", "schedule=worker_test", *uncalibrated("classify")]
    # In a process of its own, so that the plug-in does not stay registered in this one.
    said = Fork(command).ends_with(0)
    assert said.count("Training lstm") == 1 and "2 processes" in said
    assert not Path("ran").exists()
    assert_scored_as_by_one_process(seqlab, Run(Path("run")))


def slurm_tasks(commands, fault=None):
    job = {"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "1", "SLURM_NNODES": "2", "SLURM_JOB_ID": "7"}
    job |= {"SLURM_NODELIST": "127.0.0.1", "SLURM_LOCALID": "0", "MASTER_PORT": free_port(), **LOOPBACK}
    places = [{"SLURM_PROCID": rank, "SLURM_NODEID": rank} for rank in "01"]
    return [Fork(command, fault, job | place) for command, place in zip(commands, places, strict=True)]


def test_slurm_tasks_train_one_run_and_resume_it(seqlab):
    Path("hpc_ckpt_1.ckpt").write_text("Lightning would load this", encoding="utf-8")
    command = ["train", *recipe("classify", "trainer.max_epochs=2", *uncalibrated("classify"), "run_dir=run")]
    first, second = slurm_tasks([command] * 2, Fault(2, [SIGTERM], rank=1))
    assert "2 processes" in first.ends_with(143) and "seqlab resume run" in first.output
    second.ends_with(143)
    first, second = slurm_tasks([["resume", "run"]] * 2)
    assert "test/accuracy" in first.ends_with(0) and "accuracy" not in second.ends_with(0)
    assert Run(Path("run")).metrics["steps"] == 6
    assert_scored_as_by_one_process(seqlab, Run(Path("run")))


def test_machines_with_different_data_refuse_to_train():
    command = ["train", *recipe("classify", "trainer.max_epochs=1")]
    Path("other.csv").write_bytes(Path("labels.csv").read_bytes().replace(b"cat", b"dog", 1))
    for task in slurm_tasks([command, [item.replace("labels.csv", "other.csv") for item in command]]):
        assert "The processes differ" in task.ends_with(2)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"SLURM_NTASKS": "1", "SLURM_PROCID": "0"}, None),
        ({"SLURM_NTASKS": "4"}, None),
        ({"SLURM_NTASKS": "4", "SLURM_PROCID": "0", "ENVIRONMENT": "BATCH"}, None),
        ({"SLURM_NTASKS": "4", "SLURM_PROCID": "0", "SLURM_JOB_NAME": "bash"}, None),
        ({"SLURM_NTASKS": "4", "SLURM_PROCID": "3", "ENVIRONMENT": "BATCH", "SLURM_STEP_NUM_TASKS": "4"}, "slurm"),
        ({"SLURM_NTASKS": "4", "SLURM_PROCID": "1", "TORCHELASTIC_RUN_ID": "x", "RANK": "3"}, "torchrun"),
        ({"RANK": "3"}, None),
    ],
)
def test_only_a_launcher_makes_a_process_one_of_many(monkeypatch, variables, expected):
    monkeypatch.setattr(os, "environ", variables)
    assert (processes.cluster(), processes.process_rank()) == (expected, 3 if expected else 0)


def test_two_torchrun_nodes_on_loopback_finish_one_run(seqlab):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    launch += ["--master-addr=127.0.0.1", f"--master-port={free_port()}", "--local-addr=127.0.0.1"]
    command = ["-m", "framework", "train", *recipe("classify", "trainer.max_epochs=2", *uncalibrated("classify"))]
    options = {"env": os.environ | LOOPBACK, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    nodes = [subprocess.Popen([*launch, f"--node-rank={rank}", *command], **options) for rank in (0, 1)]
    try:
        said = "".join(node.communicate(timeout=PATIENCE_SECONDS)[0] for node in nodes)
    finally:
        for node in nodes:
            node.terminate()
    assert [node.returncode for node in nodes] == [0, 0], said
    assert said.count("Preparing") <= 1 and said.count("2 processes") == 1
    (run,) = find_runs(Path())
    assert run.metrics["steps"] == 6
    assert_scored_as_by_one_process(seqlab, run)
