"""A sweep's folder: its trials, and running them so that one failure does not end the rest."""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from framework import runs
from framework.config.overrides import key_of
from framework.core.errors import SeqlabError, Stopped
from framework.core.messages import notice, say
from framework.core.signals import DeferredSignals
from framework.io.storage import write_json
from framework.store.migrations import FORMAT_VERSION
from framework.store.run_folder import STOP_REQUEST, SWEEP_RECORD, Run, claiming, find_runs
from framework.sweeps.launching import Trial
from framework.sweeps.planning import Candidate
from framework.training.processes import process_rank


def create_sweep(folder: Path, **facts: Any) -> None:
    """Claim a folder for a sweep's trials."""
    with claiming(folder):
        write_json(folder / SWEEP_RECORD, {"format_version": FORMAT_VERSION, **facts})


def trials_of(folder: Path) -> list[Run]:
    """A sweep's own trials, without any runs that lie deeper in its folder."""
    return [run for run in find_runs(folder) if run.dir.parent == folder]


def add_trials(folder: Path, candidates: Sequence[Candidate], swept: Sequence[str], **facts: Any) -> list[Trial]:
    """Write a folder for each, with these facts in its record. Returns those that can run."""
    trials, first = [], len(trials_of(folder))
    digits = max(2, len(str(first + len(candidates) - 1)))
    for number, candidate in enumerate(candidates, first):
        place = folder / trial_name(f"{number:0{digits}}", candidate.typed, swept)
        if candidate.plan:
            run = runs.create(candidate.plan, place)
            trials.append(Trial(run, candidate.overrides))
        else:
            run = Run.create(place, {}, {"status": "failed", "reason": candidate.refusal, "overrides": candidate.typed})
            notice(f"Trial {place.name} cannot run: {candidate.refusal}")
        if facts:
            run.update(**facts)
    return trials


def trial_name(number: str, overrides: Sequence[str], swept: Sequence[str]) -> str:
    """The name of a trial's folder, which TensorBoard shows: its number and its swept settings."""
    settings = [override.partition("=") for override in overrides if key_of(override) in swept]
    name = "_".join([number, *(f"{key}-{_short(value)}" for key, _, value in settings)])
    return re.sub(r"[^\w.+-]+", "-", name).encode()[:120].decode(errors="ignore").strip("-.")


def _short(value: str) -> str:
    if value.startswith("["):
        return "+".join(re.findall(r"[\w.-]+", value.replace("name:", ""))) or "none"
    return f"{float(value):.4g}" if re.fullmatch(r"\d*\.\d{8,}(e-?\d+)?", value) else Path(value).name or value


def attempt(run: Run, config: dict[str, Any], gpu: int | None = None) -> float | None:
    """Run a trial, and return its monitored metric. A failure is recorded, and is no exception."""
    if process_rank():  # One of the other tasks of a Slurm job.
        runs.execute(run, config)
        return None
    try:
        runs.execute(run, config, gpu)
    except Exception as error:
        reason = str(error) if isinstance(error, SeqlabError) else f"{type(error).__name__}: {error}"
        say(f"Failed: {reason}")
        return None
    finally:
        gc.collect()  # A trainer holds its model in a cycle, and the next trial needs the memory.
    monitor = run.record["monitor"]
    say(f"Done: {monitor} {run.metrics[monitor]:.4f}")
    return run.metrics[monitor]


def attempt_here(run: Run, config: dict[str, Any]) -> float | None:
    """The same, under a heading, for trials that run one after the other."""
    say(f"\nTrial {run.dir.name}")
    return attempt(run, config)


@contextmanager
def stoppable(folder: Path, plugins: Sequence[str] | None, elsewhere: bool = False) -> Iterator[None]:
    """Make a stop end the whole sweep. Trials that run `elsewhere` are asked to save and stop."""
    request = folder / STOP_REQUEST
    signals = DeferredSignals(request.touch)
    message = f"The sweep has stopped. To go on: {runs.command('resume', folder, plugins)}"
    with Run(folder).locked():
        request.unlink(missing_ok=True)
        try:
            with signals if elsewhere else nullcontext():
                yield
        except KeyboardInterrupt as stop:
            raise Stopped(message, getattr(stop, "exit_status", 130)) from None
        finally:
            request.unlink(missing_ok=True)
    if signals.received:
        raise Stopped(message, 128 + signals.received)
