import json
import os
import signal
import sys
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from framework.core import registry
from framework.core.signals import handling
from framework.store.run_folder import Run
from framework.sweeps.execution import gpu_in_turn
from framework.sweeps.launching import Dispatcher
from framework.sweeps.trials import Trial

pytest.importorskip("joblib", reason="needs the sweeps extra")
pytest.importorskip("hydra_plugins.hydra_submitit_launcher", reason="needs the sweeps extra")

# In a worker, the trial with seed 2 dies as it would at the hands of the kernel. The other notes its process.
PLUGIN = """
import os, pathlib
from hydra.core.hydra_config import HydraConfig
from framework.core.registry import register
from framework.nn.cells.simple import SimpleCell

def doomed():
    return HydraConfig.initialized() and "seed-2" in HydraConfig.get().runtime.output_dir

if doomed():
    os.kill(os.getpid(), 9)

@register("cell", "mortal")
class Mortal(SimpleCell):
    def step(self, x, state):
        if doomed():
            os.kill(os.getpid(), 9)
        pathlib.Path("pid").write_text(str(os.getpid()))
        return super().step(x, state)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(("launcher", "seeds"), [("parallel hydra.launcher.n_jobs=2", "2,1"), ("slurm_local", "1")])
def test_workers_load_plugins_and_one_that_is_killed_fails_alone(
    seqlab, listed, tiny, launcher, seeds, monkeypatch, no_report, tmp_path
):
    from joblib.externals.loky import get_reusable_executor

    monkeypatch.setitem(registry._components, "cell", registry.components("cell"))
    monkeypatch.setattr(HydraConfig.instance(), "cfg", None)  # An earlier test may have left its own.
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    Path("mortal.py").write_text(f"# {tmp_path}\n{PLUGIN}")
    sweep = ["model=lstm", "cell=mortal", "plugins=[mortal.py]", f"seed={seeds}", *tiny, "run_dir=s"]
    try:
        seqlab("train", "-m", *f"hydra/launcher={launcher}".split(), *sweep, status=seeds.count("2"))
    finally:
        get_reusable_executor().shutdown()
    *killed, fine = listed("s")
    assert [(trial["status"], "killed" in trial["reason"]) for trial in killed] == [("failed", True)] * seeds.count("2")
    assert fine["status"] == "done" and int(Path("pid").read_text()) != os.getpid()


@pytest.fixture
def as_worker(monkeypatch):
    """Trials run in this process, as they would in a launcher's."""
    monkeypatch.setattr("framework.sweeps.execution.this_process", object)


def dispatcher(kind, launch, folder, cores=8, **options):
    """A dispatcher for a launcher that only has the name of a real one."""
    made = Dispatcher(type(kind, (), {"launch": staticmethod(launch)})(), OmegaConf.create(options), folder)
    made.cores = cores
    return made


def trials(folder, count):
    return [Trial(Run.create(folder / str(number), {}, {}), [str(number)]) for number in range(count)]


@pytest.mark.parametrize(("n_jobs", "count", "threads"), [(2, 5, "4"), (8, 2, "4"), (3, 3, "2"), (16, 16, "1")])
def test_parallel_trials_share_the_cores(tmp_path, n_jobs, count, threads):
    jobs = []
    launch = dispatcher("JoblibLauncher", lambda batch, **_: jobs.extend(batch) or [], tmp_path, n_jobs=n_jobs)
    launch.run(trials(tmp_path, count))
    assert len(jobs) == count and all(f"++hydra.job.env_set.OMP_NUM_THREADS='{threads}'" in job for job in jobs)


def test_a_worker_takes_its_share_of_the_threads(seqlab, tiny, mock_training, as_worker, monkeypatch):

    seen = []
    monkeypatch.setattr(Dispatcher, "elsewhere", True)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 6)
    monkeypatch.setattr("framework.sweeps.execution.set_threads", seen.append)
    result = seqlab("train", "-m", "model=lstm", "seed=7", *tiny)
    assert seen == [6] and "[00] Done: val/accuracy" in result.err


def test_after_a_crash_only_the_trial_that_dies_alone_is_blamed(tmp_path):
    batch, launched = trials(tmp_path, 5), []

    def launch(jobs, **_):
        launched.append(numbers := [int(job[0]) for job in jobs])
        for number in numbers:  # Trial 2 kills its worker while trial 1 runs.
            batch[number].run.update(status="running" if number in (1, 2) and 2 in numbers else "done")
            if number == 2:
                raise BrokenProcessPool
        return []

    dispatcher("JoblibLauncher", launch, tmp_path, n_jobs=2).run(batch)
    assert launched == [[0, 1, 2, 3, 4], [1], [2], [3, 4]]
    assert [trial.run.status for trial in batch] == ["done", "done", "failed", "done", "done"]


def test_a_signal_reaches_trials_in_other_processes(seqlab, listed, tiny, monkeypatch):
    asked = []

    def launch(self, batch):
        signal.raise_signal(signal.SIGTERM)
        asked.append(batch[0].run.asked_to_stop)

    monkeypatch.setattr(Dispatcher, "_launch", launch)
    sweep = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.sweeper.max_batch_size=1", "seed=1,2"]
    assert "seqlab resume s" in seqlab("train", "-m", "model=lstm", *sweep, *tiny, "run_dir=s", status=143).err
    assert asked == [True] and not Run(Path(listed("s")[0]["dir"])).asked_to_stop


def test_slurm_is_asked_for_one_job_for_each_trial(seqlab, listed, tiny, monkeypatch, no_report):
    import submitit

    scripts = []

    def submit(executor, delayed):
        scripts.append((len(delayed), executor._make_submission_file_text("python", "id")))
        lost = submitit.core.utils.UncompletedJobError()
        job = {"job_id": "7", "state": "OUT_OF_MEMORY", "paths": SimpleNamespace(stderr="7.err")}
        return [SimpleNamespace(exception=lambda: lost, **job)] * 2

    monkeypatch.setattr(submitit.SlurmExecutor, "affinity", classmethod(lambda cls: 2))
    monkeypatch.setattr(submitit.SlurmExecutor, "_internal_process_submissions", submit)
    cluster = ["hydra/launcher=slurm", "hydra.launcher.partition=gpu"]
    seqlab("train", "-m", "model=lstm", "seed=1,2", *cluster, *tiny, "run_dir=s", status=1)
    ((count, script),) = scripts
    assert count == 2 and "--partition=gpu" in script and "--cpus-per-task=4" in script
    assert json.dumps(listed("s")).count("OUT_OF_MEMORY") == 2


def test_a_missing_launcher_says_what_to_install(seqlab, monkeypatch):
    monkeypatch.setitem(sys.modules, "hydra_plugins.hydra_joblib_launcher", None)
    assert '".[sweeps]"' in seqlab("train", "-m", "hydra/launcher=parallel", status=2).err


# In its first job, the cell sends its own process these signals during the first step.
PREEMPTED = """
import os, pathlib, signal
import framework
from framework.nn.cells.simple import SimpleCell

@framework.register("cell", "preempted")
class Preempted(SimpleCell):
    def step(self, x, state):
        if self.training and not x.is_meta and not pathlib.Path("sent").exists():
            pathlib.Path("sent").touch()
            for name in os.environ["SIGNALS"].split():
                os.kill(os.getpid(), signal.Signals[name])
        return super().step(x, state)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_preempted_trial_is_saved_and_queued_again(seqlab, tiny, monkeypatch, no_report, private_registry):
    monkeypatch.setenv("SIGNALS", "SIGTERM SIGUSR2")  # Slurm sends both.
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    Path("mylab").mkdir()
    Path("mylab/__init__.py").write_text("from . import cells")
    Path("mylab/cells.py").write_text(PREEMPTED)
    seqlab(
        "train",
        "-m",
        "hydra/launcher=slurm_local",
        "model=lstm",
        "cell=preempted",
        "plugins=[mylab]",
        *tiny,
        "run_dir=s",
    )
    trial = Run(Path("s/00"))
    assert (trial.status, trial.metrics["steps"]) == ("done", 2)
    assert "Resuming, at step 1," in (trial.dir / "train.log").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(("sent", "status"), [("SIGTERM", 143), ("SIGUSR2", 144)])
def test_a_job_that_stopped_is_no_success(seqlab, tiny, mock_training, as_worker, monkeypatch, sent, status):

    monkeypatch.setenv("SUBMITIT_FOLDER", "jobs")
    mock_training.score = lambda config: signal.raise_signal(signal.Signals[sent])
    with handling((signal.SIGUSR2,), lambda _: sys.exit(144)):  # So submitit asks to be queued again.
        seqlab("train", "-m", "model=lstm", *tiny, "run_dir=s", status=status)
    assert Run(Path("s/00")).record["status"] == "stopped"


def test_trials_side_by_side_take_a_gpu_each_in_turn(monkeypatch, tmp_path):

    def trial(**trainer):
        return gpu_in_turn(tmp_path, {"trainer": trainer})

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    with trial() as first:
        with trial() as second, trial() as third:
            assert (first, second, third) == (0, 1, 0)
        with trial() as fourth, trial(devices=[0]) as chosen, trial(accelerator="cpu") as cpu:
            assert (fourth, chosen, cpu) == (1, None, None)  # The first is still at work.


def test_a_trials_gpu_reaches_its_trainer_and_not_its_stored_config(
    seqlab, tiny, mock_training, as_worker, monkeypatch
):

    seen = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    mock_training.score = lambda config: seen.append(config["trainer"]["devices"]) or 0.5
    seqlab("train", "-m", "model=lstm", *tiny, "run_dir=s")
    assert seen == [[0]] and Run(Path("s/00")).config["trainer"]["devices"] == 1
