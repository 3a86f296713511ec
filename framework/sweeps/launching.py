"""Handing trials to a Hydra launcher: sharing the cores, and outliving a worker that dies."""

from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch
from hydra.core.utils import JobStatus
from hydra.plugins.launcher import Launcher

from framework.artifacts.run_folder import STOP_REQUEST, Run
from framework.config.overrides import quoted
from framework.core.errors import ConfigError
from framework.core.messages import notice, say

THREADS = "OMP_NUM_THREADS"

_DIED = "Its process died without an error of its own, as happens when it is killed or the machine runs out of memory."


class Trial(NamedTuple):
    """A trial's folder, and the overrides that it was planned from."""

    run: Run
    overrides: Sequence[str]


def cut_off(run: Run) -> bool:
    """Whether a trial began and recorded no end. It stays pending while its data is prepared, but has a log."""
    status = run.record["status"]
    return status == "running" or (status == "pending" and (run.dir / "train.log").exists())


class Dispatcher:
    """Runs trials through any launcher, and knows the habits of joblib's and submitit's."""

    def __init__(self, launcher: Launcher, options: Any, folder: Path) -> None:
        self.launcher, self.folder, self.launched = launcher, folder, 0
        self.kind = type(launcher).__name__
        self.cores = torch.get_num_threads()
        self.threads_on_cluster = options.get("cpus_per_task") if self.kind == "SlurmLauncher" else None
        # How many trials run on this machine at once; None if they run on others.
        self.at_once = {"BasicLauncher": 1, "LocalLauncher": self.cores}.get(self.kind)
        if self.kind == "JoblibLauncher":
            from joblib import effective_n_jobs

            if not options.n_jobs:
                raise ConfigError("hydra.launcher.n_jobs: give a number of trials, or -1 for one on each core.")
            self.at_once = effective_n_jobs(options.n_jobs)

    @property
    def elsewhere(self) -> bool:
        """Whether trials run in other processes. With `n_jobs=1`, joblib starts none."""
        return self.at_once != 1 or self.kind == "LocalLauncher"

    def run(self, trials: Sequence[Trial], batch_size: int | None = None) -> None:
        """Return once every trial has ended, or the sweep has been asked to stop."""
        if self.kind == "LocalLauncher":  # It starts all that it is given at once.
            self.at_once = batch_size = batch_size or self.at_once
        size = batch_size or max(1, len(trials))
        batches = [trials[start : start + size] for start in range(0, len(trials), size)]
        while batches and not self._stopping:
            batch = batches.pop(0)
            try:
                with self._awaiting_jobs(batch):
                    self._launch(batch)
            except BrokenExecutor:
                batches[:0] = self._after_crash(batch)

    @property
    def _stopping(self) -> bool:
        return (self.folder / STOP_REQUEST).exists()

    def _launch(self, batch: Sequence[Trial]) -> None:
        shared = [f"hydra.sweep.dir={quoted(str(self.folder))}"]
        threads = max(1, self.cores // min(self.at_once, len(batch))) if self.at_once else self.threads_on_cluster
        if threads and self.elsewhere:
            shared.append(f"++hydra.job.env_set.{THREADS}='{threads}'")
        jobs = [[*overrides, *shared, f"hydra.sweep.subdir={quoted(run.dir.name)}"] for run, overrides in batch]
        first, self.launched = self.launched, self.launched + len(jobs)
        for result in self.launcher.launch(jobs, initial_job_idx=first):
            if result.status == JobStatus.FAILED:  # Something went wrong outside a trial's own training.
                raise result._return_value

    def _after_crash(self, batch: Sequence[Trial]) -> list[Sequence[Trial]]:
        """joblib ends all workers when one dies, and does not say which. Running each suspect alone tells."""
        if len(batch) == 1:
            self._record_death(batch[0].run, _DIED)
            return []
        running = [trial for trial in batch if cut_off(trial.run)]
        waiting = [trial for trial in batch if trial.run.record["status"] == "pending" and trial not in running]
        if not running:
            running, waiting = waiting, []
        if running and not self._stopping:
            notice(f"A worker died, so these go on one at a time: {', '.join(t.run.dir.name for t in running)}.")
        return [*([trial] for trial in running), *filter(None, [waiting])]

    def _record_death(self, run: Run, reason: str) -> None:
        if run.record["status"] in ("pending", "running") and not self._stopping:
            run.update(status="failed", reason=reason)
            say(f"Trial {run.dir.name} failed: {reason}")

    @contextmanager
    def _awaiting_jobs(self, batch: Sequence[Trial]) -> Iterator[None]:
        """submitit's launcher gives up at the first job that dies, and keeps the others to itself."""
        if self.kind not in ("LocalLauncher", "SlurmLauncher"):
            yield
            return
        import submitit
        from submitit.core.utils import UncompletedJobError

        jobs: list[Any] = []
        submit = submitit.AutoExecutor.map_array

        def submit_and_note(*arguments: Any) -> list[Any]:
            jobs.extend(submit(*arguments))
            say(f"Submitted {', '.join(trial.run.dir.name for trial in batch)}")
            return jobs

        try:
            with mock.patch.object(submitit.AutoExecutor, "map_array", submit_and_note), suppress(UncompletedJobError):
                yield
            for job, (run, _) in zip(jobs, batch, strict=True):
                if job.exception():
                    self._record_death(run, f"{_DIED} Job {job.job_id} is {job.state}; see {job.paths.stderr}.")
        except KeyboardInterrupt:
            for job in jobs:
                job.cancel(check=False)
            raise
