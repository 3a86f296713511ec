"""Starting and resuming one run, and recording how it went."""

import itertools
import os
import re
import shlex
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framework.config.catalog import default_settings
from framework.config.overrides import key_of, value_of
from framework.config.resolution import Plan, absolute
from framework.core.errors import ConfigError, DataError, Interrupted, SeqlabError, Stopped, TrainingError
from framework.core.messages import log, notice, say
from framework.core.options import REQUIRED, options_of
from framework.core.registry import KINDS, Part, lookup
from framework.io.storage import write_yaml, writing
from framework.store.inputs import data_digests, other_digests, other_files, refuse_unknown_files
from framework.store.run_folder import RECORD, STOP_REQUEST, SWEEP_RECORD, Run, flat_settings, refuse_used
from framework.training.job import Job
from framework.training.memory import is_out_of_memory, memory_advice
from framework.training.processes import process_rank, run_workers

if TYPE_CHECKING:
    from framework.training.fit import Fit

Adjust = Callable[["Fit"], None]

# What may change between a stop and a resume. Data may move, as long as its content is the same.
RESUMABLE = re.compile(
    r"trainer\.\w+|data\.(train|val|test|folder)|data_dir|patience|planned_steps|checkpoint_minutes|threads|compile|fast"
)


def new_folder(*words: str) -> Path:
    """Claim a new folder under `outputs/`, also when other runs start in the same second."""
    stem = "_".join([time.strftime("%Y-%m-%d_%H-%M-%S"), *(re.sub(r"[^\w.-]+", "-", word) for word in words)])
    for number in itertools.count(1):
        folder = Path("outputs", stem if number == 1 else f"{stem}_{number}").absolute()
        with writing(folder):
            folder.parent.mkdir(exist_ok=True)
            try:
                folder.mkdir()
                return folder
            except FileExistsError:
                continue
    raise AssertionError


def shown(path: Path) -> str:
    """A path as it can be typed from here."""
    return shlex.quote(os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else str(path))


def command(name: str, folder: Path, plugins: Sequence[str] | None) -> str:
    """The command line that applies a command to a run."""
    return " ".join(["seqlab", name, shown(folder), *(f"--plugins {shown(Path(p))}" for p in plugins or ())])


def create(plan: Plan, folder: Path, job: Job | None = None) -> Run:
    """Write a planned run's folder. A `job` that has read its data need not do so again."""
    plan.refuse_open_folds()
    job = job or Job(plan.config)
    monitor, higher = job.task.monitored_on_data(job.settings.monitor)
    record = {"overrides": plan.overrides, "names": plan.names, "monitor": monitor, "higher": higher}
    record["files"] = data_digests(plan.config) | other_digests(plan.config)
    return Run.create(folder, plan.config | {"run_dir": str(folder)}, record | {"changed": _changed(job)})


def _changed(job: Job) -> list[str]:
    """The settings that do not have their defaults. A run from before an option existed is like one that left it."""
    plain = default_settings()
    held = {
        key: Part.from_config(key, node) for key, node in job.config.items() if key in KINDS and _is_part(key, node)
    }
    for key, part in {**held, **job.task.parts}.items():
        known = options_of(lookup(part.kind, part.name))
        required = {name: part.options[name] for name, option in known.items() if option.default is REQUIRED}
        plain[key] = Part.from_config(part.kind, {"name": part.name, **required}).to_config()
    defaults = flat_settings(plain, {})
    changed = [key for key, value in flat_settings(job.config, {}).items() if value != defaults.get(key)]
    return changed + [key for key in held if key not in job.task.parts]  # Such as `mlp`, which is absent unless chosen.


def _is_part(key: str, node: Any) -> bool:
    return key != "logger" and isinstance(node, dict) and "name" in node


def start(plan: Plan, adjust: Adjust = lambda _: None) -> Run:
    """Train one run. If its config or its data is refused, no folder is left behind.

    `adjust` adds what a config cannot hold, such as a program's own callbacks.
    """
    plan.refuse_open_folds()
    named = Path(absolute(plan.config["run_dir"])) if plan.config["run_dir"] else None
    if process_rank():  # Under torchrun or Slurm, the first process alone has a folder.
        log.disabled = True
        run = Run(Path(os.devnull))
        adjust(fit := _prepare(plan.config, None))
        fit.train(run)
        return run
    if named:
        refuse_used(named)
    for text in plan.notices:
        notice(text)
    adjust(fit := _prepare(plan.config, None))
    name = plan.names.get("experiment") or f"{plan.names['model']}_{plan.names['data']}"
    run = create(plan, named or new_folder(name), fit.job)
    with run.locked(), _recorded(run, plan.config["plugins"]):
        _train(fit, run)
    return run


def resume(folder: Path, overrides: Sequence[str], plugins: Sequence[str], adjust: Adjust = lambda _: None) -> Run:
    """Go on with one run, or extend it."""
    if not (folder / RECORD).exists():
        hint = "Resume a sweep with `seqlab resume`." if (folder / SWEEP_RECORD).exists() else ""
        raise DataError(f"{shown(folder)} is not the folder of a run. {hint}".strip())
    run = Run(folder)
    if run.status == "done" and not overrides:
        notice("This run is done. To extend it, add a new limit such as trainer.max_epochs=20.")
        return run
    if (folder.parent / SWEEP_RECORD).exists():  # A sweep that was killed while stopping has left its request.
        with suppress(OSError):
            (folder.parent / STOP_REQUEST).unlink()
    execute(run, stored_config(run, overrides, plugins), adjust=adjust)
    return run


def execute(run: Run, config: dict[str, Any], gpu: int | None = None, adjust: Adjust = lambda _: None) -> None:
    """Train in a folder that exists, from its checkpoint if it has one. The `gpu` is not kept in its config."""
    if process_rank():
        log.disabled = True
        adjust(worker := _prepare(config, run))
        worker.train(run)
        return
    run.refuse_links()
    placed = config if gpu is None else config | {"trainer": config["trainer"] | {"devices": [gpu]}}
    with run.locked():
        begun = run.checkpoint.exists()
        if not begun and run.status == "done" and run.history:
            raise ConfigError(
                f"{shown(run.dir)} has no checkpoint, so it cannot be extended. Start a new run from its weights "
                f"with init={shown(run.dir)}."
            )
        fit = _prepare(placed, run) if begun else None  # A refused resume leaves the record as it was.
        with _recorded(run, config["plugins"]):
            if not begun and run.record["status"] != "pending":
                notice("This run has no checkpoint, so it starts from the beginning.")
            adjust(fit := fit or _prepare(placed, run))
            places = {"data": run.config["data"] | config["data"], "run_dir": str(run.dir)}
            write_yaml(run.dir / "config.yaml", config | places)
            _train(fit, run)


def stored_config(
    run: Run, overrides: Sequence[str], plugins: Sequence[str], typed: Sequence[str] | None = None
) -> dict[str, Any]:
    """A run's config for resuming. It may be someone else's, so it names no code, no download and no new file.

    If some of the overrides were stored too, `typed` are the others.
    """
    config: dict[str, Any] = run.config | {"plugins": list(plugins) or None}
    if not all(isinstance(config.get(key), dict) for key in ("data", "trainer")):
        raise ConfigError(f"{run.dir / 'config.yaml'} is damaged.")
    config["data"].pop("download", None)
    begun = run.checkpoint.exists()
    files = {} if begun else other_files(config)
    for override in overrides:
        key, value = key_of(override), value_of(override)
        if not (RESUMABLE.fullmatch(key) or key in files):
            raise ConfigError(
                f"{key}: a resumed run can change only trainer.*, patience, planned_steps, checkpoint_minutes, "
                f"threads, compile, fast and where its data lies. "
                f"To change more, start a new one with init={shown(run.dir)}."
            )
        group, _, name = key.rpartition(".")
        node = config
        for step in filter(None, group.split(".")):
            node = node[int(step)] if isinstance(node, list) else node[step]
        if value and (group == "data" or key in ("data_dir", *files)):
            value = absolute(str(value))
            if name in ("folder", "data_dir"):
                _move_data(config["data"], node.get(name), value)
        node[name] = value
    # A new length replaces the old one, whichever unit that had. A run that is under way keeps its deadline.
    keys, limits = {key_of(override) for override in overrides}, {"trainer.max_epochs", "trainer.max_steps"}
    limits |= {"trainer.max_time"} if run.status == "done" else set()
    if keys & {*limits, "planned_steps"}:
        config["trainer"] |= {key.removeprefix("trainer."): None for key in limits - keys}
    Job(config)
    refuse_unknown_files(config, run.dir, overrides if typed is None else typed, begun)
    return config


def _move_data(data: dict[str, Any], old: Any, new: str) -> None:
    """Point the paths below one folder at another."""
    for name in ("train", "val", "test", "folder") if isinstance(old, str) else ():
        if isinstance(data.get(name), str) and Path(data[name]).is_relative_to(absolute(old)):
            data[name] = str(new / Path(data[name]).relative_to(absolute(old)))


def _prepare(config: dict[str, Any], resumed: Run | None) -> "Fit":
    from framework.training.fit import Fit  # Lightning is slow to import, so the config's errors come first.

    return Fit(Job(config), resumed)


def _train(fit: "Fit", run: Run) -> None:
    from framework.training import refit
    from framework.training.fit import INHERITED

    reader = fit.task.reader
    files = (run.record.get("files") or {}) | reader.digests | ({} if fit.checkpoint else other_digests(fit.job.config))
    run.update(status="running", reason=None, data=reader.identity(), files=files)
    if fit.source and fit.source.rows:
        fit.source.rows.save(run.dir / INHERITED)
    run.remove_reports()
    (run.dir / "metrics.json").unlink(missing_ok=True)
    refit.undo_refit(run)
    try:
        _launch(fit, run)
        if fit.job.refits:
            say("Training again, with the validation rows too")
            second, config = refit.plan_refit(fit, run)
            second.refuse_links()
            _launch(refit.prepare_refit(second, config), second)
            refit.adopt_refit(fit, run, second)
    finally:
        with suppress(SeqlabError):
            run.remove_reports()  # One may have been written of the model half-way.


def _launch(fit: "Fit", run: Run) -> None:
    if fit.workers_needed:
        run_workers(run.dir, fit.workers_needed, fit.job.config["plugins"] or [])
    else:
        fit.train(run)


@contextmanager
def _recorded(run: Run, plugins: Sequence[str] | None) -> Iterator[None]:
    def record(status: str, reason: str) -> None:
        with suppress(SeqlabError):  # On a full disk, the first error is the one to show.
            run.update(status=status, reason=reason)

    go_on = f"To go on: {command('resume', run.dir, plugins)}"
    with run.logging():
        try:
            yield
        except KeyboardInterrupt as stop:
            record("stopped", str(stop) or "Stopped.")
            raise Stopped(f"{str(stop) or 'Stopped.'} {go_on}", getattr(stop, "exit_status", 130)) from None
        except Exception as error:
            log.debug(traceback.format_exc())
            reason = str(error) if isinstance(error, SeqlabError) else f"{type(error).__name__}: {error}"
            if is_out_of_memory(error):
                reason = memory_advice(error)
                record("failed", reason)
                raise TrainingError(reason) from error
            record("failed", reason)
            if isinstance(error, Interrupted):
                raise TrainingError(f"{reason} {go_on}") from error
            raise
    run.update(status="done")
