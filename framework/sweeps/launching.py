"""Handing trials to a Hydra launcher: sharing the cores, and outliving a worker that dies."""

import os
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import torch
from hydra.core.plugins import Plugins
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from framework.config.hydra_private import error_of
from framework.config.overrides import key_of, quoted
from framework.core.errors import ConfigError
from framework.core.extras import require
from framework.core.messages import collected_notices, notice, say
from framework.store.run_folder import RECORD, STOP_REQUEST, Run
from framework.sweeps.execution import THREADS, TrialJob
from framework.sweeps.forking import in_forks, room_for_forks, slowest_first
from framework.sweeps.submitting import submit
from framework.sweeps.trials import Trial, cut_off

# For each launcher's class, what `hydra/launcher=` calls it.
LAUNCHERS = {
    "auto": "auto",  # The basic launcher, which is called in forks where that helps.
    "BasicLauncher": "basic",
    "JoblibLauncher": "parallel",
    "LocalLauncher": "slurm_local",
    "SlurmLauncher": "slurm",
}

_PACKAGES = {
    **dict.fromkeys(("parallel", "joblib"), "joblib"),
    **dict.fromkeys(("slurm", "slurm_local", "submitit_slurm", "submitit_local"), "submitit"),
}
_CLUSTERS = {"LocalLauncher": "local", "SlurmLauncher": "slurm"}
_DIED = "Its process died without an error of its own, as happens when it is killed or the machine runs out of memory."


def stamp(run: Run) -> tuple[int, dict[str, Any]]:
    """It changes when a trial begins, also one that had ended before."""
    return (run.dir / RECORD).stat().st_mtime_ns, run.record


def require_launcher(overrides: Sequence[str]) -> None:
    """Say what to install, if the chosen launcher is missing."""
    for override in overrides:
        if key_of(override) == "hydra/launcher" and (package := _PACKAGES.get(override.partition("=")[2])):
            require(f"hydra_plugins.hydra_{package}_launcher", "sweeps", override)


class Dispatcher:
    """Runs trials through any launcher, and knows how joblib's and submitit's behave."""

    def __init__(self, launcher: Launcher, options: DictConfig, folder: Path, forked: TrialJob | None = None) -> None:
        self.launcher, self.options, self.folder, self.launched = launcher, options, folder, 0
        self.batch_size: int | None = None  # The most trials that the launcher gets at a time.
        self._before: dict[Run, object] = {}
        # The trials of a batch whose worker died. Each then gets a fork, lest it take the sweep down with it.
        self._crashed_among = 0
        self._forked = forked  # The launcher's job, if that may run in forks.
        self.kind = "auto" if forked else type(launcher).__name__
        self.cores = torch.get_num_threads()
        self.threads_on_cluster = options.get("cpus_per_task") if self.kind == "SlurmLauncher" else None
        # How many trials run on this machine at once; None if they run on others. Forks do not count, so
        # that a search proposes the same trials on any machine.
        self.at_once = {"auto": 1, "BasicLauncher": 1, "LocalLauncher": self.cores}.get(self.kind)
        if self.kind == "JoblibLauncher":
            from joblib import effective_n_jobs

            if not options.n_jobs:
                raise ConfigError("hydra.launcher.n_jobs: give a number of trials, or -1 for one on each core.")
            self.at_once = effective_n_jobs(options.n_jobs)
        if self.kind == "SlurmLauncher":
            from submitit import SlurmExecutor

            if SlurmExecutor.affinity() <= 0:
                raise ConfigError(
                    "hydra/launcher=slurm: this machine has no Slurm. Try hydra/launcher=parallel or basic."
                )

    @classmethod
    def open(cls, context: HydraContext, job: TrialJob, config: DictConfig, folder: Path) -> "Dispatcher":
        """With the launcher that a config chooses, which calls `job` for each trial."""
        config.hydra.sweep.dir = str(folder).replace("${", r"\${")
        launcher = Plugins.instance().instantiate_launcher(context, job, config)
        may_fork = config.hydra.runtime.choices["hydra/launcher"] == "auto"
        return cls(launcher, config.hydra.launcher, folder, job if may_fork else None)

    @property
    def record(self) -> dict[str, Any]:
        """What a sweep keeps of its launcher, to be resumed with it. Others' options may hold secrets."""
        known = self.options if self.kind in LAUNCHERS else ()
        names = [str(name) for name in known if name not in ("_target_", "submitit_folder")]
        options = OmegaConf.to_container(OmegaConf.masked_copy(self.options, names), resolve=True)
        return {"name": LAUNCHERS.get(self.kind, self.kind), "options": options}

    @property
    def elsewhere(self) -> bool:
        """Whether trials run in other processes. With `n_jobs=1`, joblib starts none."""
        return self.at_once != 1 or self.kind == "LocalLauncher"

    def run(self, trials: Sequence[Trial]) -> None:
        """Return once every trial has ended, or the sweep has been asked to stop."""
        if self.kind == "LocalLauncher":  # It starts all that it is given at once.
            self.at_once = self.batch_size = self.batch_size or self.at_once
        self._before = {run: stamp(run) for run, _ in trials}
        size = self.batch_size or max(1, len(trials))
        batches = [trials[start : start + size] for start in range(0, len(trials), size)]
        while batches and not self._stopping:
            batch = batches.pop(0)
            try:
                self._launch(batch)
            except BrokenExecutor:
                self._crashed_among = max(self._crashed_among, len(batch))
                batches[:0] = self._after_crash(batch)

    @property
    def _stopping(self) -> bool:
        return (self.folder / STOP_REQUEST).exists()

    def _launch(self, batch: Sequence[Trial]) -> None:
        shared = [f"hydra.sweep.dir={quoted(str(self.folder))}"]
        forks, order = self._forks_for(batch)
        at_once = forks or (self.at_once and min(self.at_once, len(batch)))
        threads = max(1, self.cores // at_once) if at_once else self.threads_on_cluster
        if threads and (self.elsewhere or forks):
            shared.append(f"++hydra.job.env_set.{THREADS}='{threads}'")
        if self.kind == "LocalLauncher" and self.options.get("gpus_per_node") == 1 and torch.cuda.device_count() > 1:
            # submitit would show each job the first GPU alone. Seeing all, it takes one in turn.
            gpus = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(torch.cuda.device_count())))
            shared.append(f"++hydra.job.env_set.CUDA_VISIBLE_DEVICES={quoted(gpus)}")
        jobs = [[*overrides, *shared, f"hydra.sweep.subdir={quoted(run.dir.name)}"] for run, overrides in batch]
        first, self.launched = self.launched, self.launched + len(jobs)

        def launch_one(number: int) -> Any:
            return error_of(self.launcher.launch([jobs[number]], initial_job_idx=first + number)[0])

        if forks:
            errors = in_forks(launch_one, order, min(forks, len(jobs)), (self.folder / STOP_REQUEST).touch)
        elif self.kind in _CLUSTERS:
            errors = [*map(error_of, self._await(submit(self.launcher, _CLUSTERS[self.kind], jobs, first), batch))]
        else:
            errors = [*map(error_of, self.launcher.launch(jobs, initial_job_idx=first))]
        for error in filter(None, errors):
            raise error  # Something went wrong outside a trial's own training.

    def _forks_for(self, batch: Sequence[Trial]) -> tuple[int, list[int]]:
        """Among how many forks the cores are shared, and the trials' order. None, unless all trials are small."""
        if not self._forked or (forks := min(room_for_forks(self.cores), max(len(batch), self._crashed_among))) < 2:
            return 0, []
        with collected_notices():  # Each trial gives its own.
            order = slowest_first(self._forked.config_of(trial.run) for trial in batch)
        return forks if order else 0, order

    def _await(self, jobs: Sequence[Any], batch: Sequence[Trial]) -> Sequence[Any]:
        """The results of those of submitit's jobs that have one."""
        say(f"Submitted {', '.join(trial.run.dir.name for trial in batch)}")
        results = []
        try:
            for job, (run, _) in zip(jobs, batch, strict=True):
                if job.exception():
                    self._record_death(run, f"{_DIED} Job {job.job_id} is {job.state}; see {job.paths.stderr}.")
                else:
                    results.append(job.results()[0])
        except BaseException:
            for job in jobs:
                job.cancel(check=False)
            raise
        return results

    def _not_begun(self, run: Run) -> bool:
        return stamp(run) == self._before[run]

    def _after_crash(self, batch: Sequence[Trial]) -> list[Sequence[Trial]]:
        """A pool ends all workers when one dies, and does not say which. Running each suspect alone tells."""
        if len(batch) == 1:
            self._record_death(batch[0].run, _DIED)
            return []
        running = [trial for trial in batch if cut_off(trial.run)]
        waiting = [trial for trial in batch if self._not_begun(trial.run) and trial not in running]
        if not running:
            running, waiting = waiting, []
        if running and not self._stopping:
            notice(f"A worker died, so these go on one at a time: {', '.join(t.run.dir.name for t in running)}.")
        return [*([trial] for trial in running), *filter(None, [waiting])]

    def _record_death(self, run: Run, reason: str) -> None:
        unrecorded = cut_off(run) or (self._not_begun(run) and run.status != "done")
        if unrecorded and not self._stopping:
            run.update(status="failed", reason=reason)
            say(f"Trial {run.dir.name} failed: {reason}")
