"""A trial in the process that a launcher gave it: its share of the machine, its messages, and pre-emption."""

import io
import itertools
import os
import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import Any, TextIO, cast

import torch
from filelock import FileLock, Timeout
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from framework import runs
from framework.config.overrides import key_of
from framework.core.errors import Stopped
from framework.core.messages import say
from framework.core.plugins import load_plugins
from framework.core.signals import stopping_before
from framework.store.run_folder import Run
from framework.sweeps.trials import attempt
from framework.training.cpu import set_threads
from framework.training.processes import launched_by_cluster, process_rank

THREADS = "OMP_NUM_THREADS"
_LENGTHS = ("trainer.max_epochs", "trainer.max_steps", "trainer.max_time", "planned_steps")


class _Prefixed(io.TextIOBase):
    """Whole lines under a trial's name, so that trials side by side can be told apart. It is no terminal."""

    def __init__(self, name: str, stream: TextIO) -> None:
        self.prefix, self.stream, self.begun = f"[{name}] ", stream, ""

    def write(self, text: str) -> int:
        *lines, self.begun = (self.begun + text).split("\n")
        self.stream.write("".join(f"{self.prefix}{line}\n" for line in lines if line))
        self.stream.flush()
        return len(text)


def this_process() -> tuple[str, int]:
    """What tells this process from a launcher's workers, on any machine."""
    return socket.gethostname(), os.getpid()


class TrialJob:
    """What a launcher calls for each trial, here or in a worker. It returns the monitored metric.

    The trial's config is the one in its folder. In a resumed sweep it gets the `changes`, and is not trusted.
    """

    def __init__(
        self, plugins: Sequence[str], changes: Sequence[str] | None = None, typed: Sequence[str] | None = None
    ) -> None:
        self.plugins, self.changes, self.typed, self.origin = list(plugins), changes, typed, this_process()

    def __call__(self, config: DictConfig) -> float | None:
        load_plugins(self.plugins if self.changes is not None else config.get("plugins") or ())
        run = self.trial(config)
        settings = self.config_of(run)
        if this_process() != self.origin:
            return _attempt_in_worker(run, settings)
        say(f"\nTrial {run.dir.name}")
        return attempt(run, settings)

    def config_of(self, run: Run) -> dict[str, Any]:
        """What a trial is trained with."""
        if self.changes is None:
            return run.config
        fixed = _LENGTHS if run.record.get("role") == "tuning" else ()  # Or they could not be compared.
        changes = [change for change in self.changes if key_of(change) not in fixed]
        return runs.stored_config(run, changes, self.plugins, self.typed)

    def trial(self, config: DictConfig) -> Run:
        """The folder that this job trains in."""
        return Run(Path(HydraConfig.get().runtime.output_dir))


def _attempt_in_worker(run: Run, config: dict[str, Any]) -> float | None:
    if run.asked_to_stop:
        return None
    if threads := HydraConfig.get().job.env_set.get(THREADS):  # torch has read the variable already.
        set_threads(int(threads))
    prefixed = cast(TextIO, _Prefixed(run.dir.name, sys.stderr))
    # A stop is recorded, and the process that started the sweep will say so.
    with suppress(Stopped), redirect_stderr(prefixed), _preemptible(run), gpu_in_turn(run.dir.parent, config) as gpu:
        return attempt(run, config, gpu)
    return None


@contextmanager
def gpu_in_turn(sweep: Path, config: dict[str, Any]) -> Iterator[int | None]:
    """The GPU for a trial that needs any one. It takes the first free turn, so the GPUs stay evenly loaded."""
    trainer, count = config["trainer"], torch.cuda.device_count()
    needs_one = trainer.get("devices", 1) == 1 and trainer.get("accelerator", "auto") in ("auto", "gpu", "cuda")
    if count < 2 or not needs_one or launched_by_cluster():
        yield None
        return
    with ExitStack() as held:
        for turn in itertools.count():
            with suppress(Timeout):
                held.enter_context(FileLock(sweep / f".gpu-{turn}.lock", timeout=0))
                break
        yield turn % count


@contextmanager
def _preemptible(run: Run) -> Iterator[None]:
    """Under submitit, save before the job is queued again. A job that only stopped must not end as a success."""
    if "SUBMITIT_FOLDER" not in os.environ:
        yield
        return
    import submitit
    from submitit.core.utils import UncompletedJobError

    try:
        with stopping_before(signal.Signals[f"SIG{submitit.JobEnvironment.USR_SIG}"]):
            yield
    except (Stopped, UncompletedJobError) as stop:  # The latter is submitit's refusal to queue it once more.
        say(str(stop))
        if not (run.asked_to_stop or process_rank()):
            raise SystemExit(128 + signal.SIGTERM) from None
