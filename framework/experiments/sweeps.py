"""A sweep's folder: its trials, running them so that one failure does not end the rest, and resuming."""

import json
import re
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from framework.artifacts.formats import FORMAT_VERSION
from framework.artifacts.run_folder import STOP_REQUEST, SWEEP_RECORD, Run, find_runs, refuse_used
from framework.core.errors import ConfigError, SeqlabError, Stopped
from framework.core.messages import notice, say
from framework.core.storage import write_json
from framework.experiments import runs
from framework.experiments.overrides import key_of
from framework.experiments.resolution import Plan


def refuse_unused_by_all(plans: Sequence[Plan]) -> None:
    """In a sweep an override is wrong only if no trial uses it."""
    used = {key_of(override) for plan in plans for override in plan.overrides}
    for plan in plans:
        for override, reason in plan.unused.items():
            if key_of(override) not in used:
                raise ConfigError(reason)


def fingerprint(plan: Plan) -> str:
    """Equal for trials that come out the same."""
    return json.dumps(plan.config, sort_keys=True, default=str)


def create_sweep(folder: Path, **facts: Any) -> None:
    """Claim a folder for a sweep's trials."""
    refuse_used(folder)
    write_json(folder / SWEEP_RECORD, {"format_version": FORMAT_VERSION, **facts})


def add_trial(folder: Path, number: int, plan: Plan, swept: Sequence[str]) -> Run:
    """Write a trial's folder. Its name, which TensorBoard shows, is its number and its swept settings."""
    settings = [override.partition("=") for override in plan.overrides if key_of(override) in swept]
    words = [f"{key}-{_short(value)}" for key, _, value in settings]
    name = re.sub(r"[^\w.-]+", "-", "_".join([f"{number:02}", *words])).strip("-.")
    return runs.create(plan, folder / name.encode()[:120].decode(errors="ignore"))


def _short(value: str) -> str:
    return f"{float(value):.3g}" if re.fullmatch(r"\d*\.\d{6,}(e-?\d+)?", value) else Path(value).name or value


def attempt(run: Run, config: dict[str, Any]) -> float | None:
    """Run a trial, and return its monitored metric. A failure is recorded, and is no exception."""
    say(f"\nTrial {run.dir.name}")
    try:
        runs.execute(run, config)
    except Exception as error:
        reason = str(error) if isinstance(error, SeqlabError) else f"{type(error).__name__}: {error}"
        say(f"Failed: {reason}")
        return None
    monitor = run.record["monitor"]
    say(f"  {monitor} {run.metrics[monitor]:.4f}")
    return run.metrics[monitor]


@contextmanager
def stoppable(folder: Path, plugins: Sequence[str] | None, elsewhere: bool = False) -> Iterator[None]:
    """Make a stop end the whole sweep. Trials that run `elsewhere` are asked to save and stop."""
    request, received = folder / STOP_REQUEST, []
    request.unlink(missing_ok=True)

    def ask(number: int, _: object) -> None:
        if received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.append(number)
        request.touch()

    numbers = (signal.SIGINT, signal.SIGTERM) if elsewhere else ()
    earlier = {number: signal.signal(number, ask) for number in numbers}
    message = f"The sweep has stopped. To go on: {runs.command('resume', folder, plugins)}"
    try:
        yield
    except KeyboardInterrupt as stop:
        raise Stopped(message, getattr(stop, "exit_status", 130)) from None
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        request.unlink(missing_ok=True)
    if received:
        raise Stopped(message, 128 + received[0])


def resume_sweep(folder: Path, overrides: Sequence[str], plugins: Sequence[str]) -> None:
    """Run the trials that are not done, one after the other. With overrides, which may extend them, all."""
    trials = [run for run in find_runs(folder) if overrides or run.status != "done"]
    configs = [runs.stored_config(run, overrides, plugins) for run in trials]
    if not trials:
        notice("Every trial is done already.")
    with stoppable(folder, plugins):
        for run, config in zip(trials, configs, strict=True):
            attempt(run, config)
