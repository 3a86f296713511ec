"""A sweep's folder: its trials, and running them so that one failure does not end the rest."""

import gc
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from framework import runs
from framework.config.overrides import key_of
from framework.core.errors import SeqlabError
from framework.core.messages import in_decimals, notice, say
from framework.io.storage import write_json
from framework.store.migrations import FORMAT_VERSION
from framework.store.run_folder import RECORD, SWEEP_RECORD, Run, claiming
from framework.sweeps.planning import Candidate
from framework.sweeps.pruning import Pace
from framework.training.processes import process_rank

if TYPE_CHECKING:
    from framework.training.fit import Fit


class Proposal(NamedTuple):
    """A trial that has no folder yet. The `label` follows its number in the folder's name."""

    candidate: Candidate
    label: str
    facts: Mapping[str, Any]  # For its record: all that the search must know of it later.


class Trial(NamedTuple):
    """A trial's folder, and the overrides that it was planned from."""

    run: Run
    overrides: Sequence[str]


def create_sweep(folder: Path, **facts: Any) -> None:
    """Claim a folder for a sweep's trials."""
    with claiming(folder):
        write_json(folder / SWEEP_RECORD, {"format_version": FORMAT_VERSION, **facts})


def trials_of(folder: Path) -> list[Run]:
    """A sweep's own trials, without any runs that lie deeper in its folder."""
    return [Run(record.parent) for record in sorted(folder.glob(f"*/{RECORD}"))]


def cut_off(run: Run) -> bool:
    """Whether a trial began and recorded no end. It stays pending while its data is prepared, but has a log."""
    status = run.record["status"]
    return status == "running" or (status == "pending" and (run.dir / "train.log").exists())


def standing(trial: Run) -> tuple[float, float]:
    """Less is better. The loss breaks ties."""
    record, metrics = trial.record, trial.metrics
    return metrics[record["monitor"]] * (-1 if record["higher"] else 1), metrics.get("val/loss", 0.0)


def add_trials(folder: Path, proposals: Sequence[Proposal]) -> list[Trial]:
    """Write a folder for each. Returns those that can run."""
    trials, first = [], len(trials_of(folder))
    digits = max(2, len(str(first + len(proposals) - 1)))
    for number, (candidate, label, facts) in enumerate(proposals, first):
        usual = f"{number:0{digits}}_{label}" if label else f"{number:0{digits}}"
        place = folder / (trial_name(candidate.subdir(number)) or trial_name(usual))
        if place.exists():
            place = place.with_name(f"{place.name}_{number}")
        if candidate.plan:
            run = runs.create(candidate.plan, place)
            trials.append(Trial(run, candidate.overrides))
        else:
            run = Run.create(place, {}, {"status": "failed", "reason": candidate.refusal, "overrides": candidate.typed})
            notice(f"Trial {place.name} cannot run: {candidate.refusal}")
        run.update(**facts)
    return trials


def label_of(overrides: Sequence[str], swept: Sequence[str]) -> str:
    """A trial's swept settings, for the name of its folder, which TensorBoard shows."""
    settings = [override.partition("=") for override in overrides if key_of(override) in swept]
    return "_".join(f"{key}-{_short(value)}" for key, _, value in settings)


def trial_name(text: str) -> str:
    """Any text as one plain file name."""
    return re.sub(r"[^\w.+-]+", "-", text).encode()[:120].decode(errors="ignore").strip("-.")


def _short(value: str) -> str:
    if value.startswith("["):
        return "+".join(re.findall(r"[\w.-]+", value.replace("name:", ""))) or "none"
    return f"{float(value):.4g}" if re.fullmatch(r"\d*\.\d{8,}(e-?\d+)?", value) else Path(value).name or value


def attempt(run: Run, config: dict[str, Any], gpu: int | None = None) -> float | None:
    """Run a trial, and return its monitored metric. A failure is recorded, and is no exception."""
    if process_rank():  # One of the other tasks of a Slurm job.
        runs.execute(run, config)
        return None
    from framework.training.pruning import Pruned, Pruner  # Lightning is slow to import.

    def add_pruner(fit: "Fit") -> None:
        if (pace := run.record.get("pace")) and run.status != "done" and fit.trainer.world_size == 1:
            fit.callbacks.append(Pruner(Pace(**pace).is_hopeless))

    gc.freeze()  # No collection need search the millions of objects that the imports have made.
    try:
        runs.execute(run, config, gpu, add_pruner)
    except Pruned as pruned:
        run.update(status="pruned", steps=pruned.steps)
        say(str(pruned))
        return None
    except Exception as error:
        reason = str(error) if isinstance(error, SeqlabError) else f"{type(error).__name__}: {error}"
        say(f"Failed: {reason}")
        return None
    finally:
        gc.collect()  # A trainer holds its model in a cycle, and the next trial needs the memory.
        gc.unfreeze()
    monitor = run.record["monitor"]
    say(f"Done: {monitor} {in_decimals(run.metrics[monitor])}")
    return run.metrics[monitor]
