"""Making a race from typed overrides, or from the folder of one that was stopped."""

import math
import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from framework import runs
from framework.config.composition import plan
from framework.config.overrides import key_of
from framework.config.resolution import Plan, absolute
from framework.core.errors import ConfigError, DataError, SeqlabError
from framework.core.messages import counted, notice, say
from framework.io.storage import read_json, write_json
from framework.store.inputs import other_digests, refuse_unknown_files
from framework.store.migrations import FORMAT_VERSION, check_format, migrate_config
from framework.store.run_folder import RACE_RECORD, RECORD, Run, refuse_used
from framework.sweeps.auto.portfolio import Entrant, portfolio
from framework.sweeps.auto.race import TRIALS, Contender, Race
from framework.sweeps.auto.selection import Selection
from framework.sweeps.trials import cut_off, trials_of
from framework.tasks import build_task
from framework.training.progress import usual_epochs

_CHOSEN_HERE = ("model", "experiment", "init", "trainer.max_time", "trainer.max_epochs", "trainer.max_steps")
_FEW_ROWS = 3000
_PLACES = ("train", "val", "test", "folder")


def start_race(
    overrides: Sequence[str],
    seconds: float,
    start: float,
    config_dir: str | None = None,
    plugins: Sequence[str] = (),
    downloads: bool = False,
) -> Race:
    """Check the request and make its folder. The race ends `seconds` after `start`, a time of `time.monotonic`."""
    keys = list(map(key_of, overrides))
    for key in (key for key in keys if key in _CHOSEN_HERE):
        raise ConfigError(f"{key}: auto chooses that itself. To choose it yourself, use `seqlab train`.")
    if "data" not in keys:
        raise ConfigError("data: name it, as in data=table data.train=FILE data.text=COLUMN data.label=COLUMN.")
    base = plan(["model=lstm", *overrides], config_dir, plugins)
    base.refuse_open_folds()
    task = build_task(base.config)
    if not (entrants := portfolio(task.reader, config_dir)):
        raise ConfigError(
            f'auto has no portfolio for task "{base.config["task"]["name"]}" on {task.reader.gives}. '
            "Add files to portfolio/ in a --config-dir, or use `seqlab train`."
        )
    named = Path(absolute(base.config["run_dir"])) if base.config["run_dir"] else None
    if named:
        refuse_used(named)
    selection, contenders = Selection(task, _places(base.config)), []
    entrants = [entrant for entrant in entrants if entrant.suits(task.reader, selection.rows, seconds / 60)]
    if not downloads:
        _offer_downloads(entrants, selection.rows)
    for entrant in (entrant for entrant in entrants if downloads or not entrant.downloads):
        typed = {key_of(item): item for item in [*entrant.overrides, *overrides] if key_of(item) != "run_dir"}
        try:
            planned = plan(list(typed.values()), config_dir, plugins)
        except SeqlabError as error:
            notice(f"{entrant.name} is left out. {error}")
            continue
        flags = [f"--config-dir={config_dir}"] if config_dir else []
        contenders.append(
            Contender(entrant.name, [*typed.values(), *flags], _steps(entrant, planned, selection), planned)
        )
    if not contenders:
        raise ConfigError("No model of the portfolio fits these overrides. The notes above say why.")
    say(f"Racing {counted(len(contenders), 'model')} for {seconds / 60:g} min")
    result = runs.create(base, named or runs.new_folder("auto", base.names["data"]))
    left = start + seconds - time.monotonic()
    record = {"format_version": FORMAT_VERSION, "seconds": seconds, "left": left, "killed": []}
    write_json(result.dir / RACE_RECORD, record | {"contenders": [asdict(contender) for contender in contenders]})
    others = {f"{c.name}/{key}": found for c in contenders for key, found in other_digests(c.plan.config).items()}
    result.update(data=task.reader.identity(), files=result.record["files"] | others)
    return Race(result, dict(enumerate(contenders)), selection, seconds, start + seconds, plugins)


def _offer_downloads(entrants: Sequence[Entrant], rows: int) -> None:
    named = (item for entrant in entrants if entrant.downloads for item in entrant.overrides if key_of(item) == "init")
    if rows <= _FEW_ROWS and (init := next(named, None)):
        notice(
            f"With {counted(rows, 'training row')}, a pre-trained encoder usually does far better than any model that "
            f"starts from nothing. --allow-downloads would fetch {init.partition('=')[2]} and race it too."
        )


def _steps(entrant: Entrant, planned: Plan, selection: Selection) -> int:
    steps: int = planned.config["planned_steps"] or selection.task.usual_steps
    if not selection.task.rows_are_examples:
        return steps
    per_epoch = math.ceil(selection.rows / build_task(planned.config).reader.rows_in_a_batch(selection.rows))
    return per_epoch * max(entrant.epochs, usual_epochs(steps, per_epoch))


def _places(config: dict[str, Any]) -> dict[str, Any]:
    return {name: config["data"][name] for name in _PLACES if name in config["data"]}


def resume_race(
    folder: Path, overrides: Sequence[str], plugins: Sequence[str], start: float, downloads: bool = False
) -> Race:
    """It has the time that was left after its last whole trial, counted from `start`.

    The folder may be someone else's, so it names no code and no download, and its data must be what it began with.
    """
    result, record = Run(folder), read_json(folder / RACE_RECORD)
    version = check_format(record, folder / RACE_RECORD)
    for key in map(key_of, overrides):
        if key not in ("data_dir", *(f"data.{name}" for name in _PLACES)):
            raise ConfigError(f"{key}: an unfinished auto can change only where its data lies.")
    result.refuse_links()
    if (folder / TRIALS).is_symlink():
        raise ConfigError(f"{folder / TRIALS} is a link, and training would write through it. Replace or remove it.")
    config = runs.stored_config(result, overrides, plugins)
    task, places = build_task(config), _places(config)
    if task.reader.identity() != result.record.get("data"):
        raise DataError("The data has changed since this race began, so it cannot go on. Restore it, or start again.")
    contenders = {}
    for number, stored in enumerate(record["contenders"]):
        contender = Contender(**stored | {"plan": Plan(**stored["plan"])})
        config = migrate_config(contender.plan.config, version) | {"plugins": list(plugins) or None}
        config["data"] = {name: value for name, value in config["data"].items() if name != "download"} | places
        if config["init"] and not (downloads or os.path.exists(config["init"])):
            notice(f"{contender.name} is left out, as it needs a download. To keep it, add --allow-downloads.")
        else:
            refuse_unknown_files(config, folder, overrides)
            contenders[number] = replace(contender, plan=replace(contender.plan, config=config))
    with result.locked():
        _forget_unfinished(folder, record)
    say(f"The race goes on for {max(0, record['left']) / 60:.2g} min")
    return Race(result, contenders, Selection(task, places), record["seconds"], start + record["left"], plugins)


def _forget_unfinished(folder: Path, record: dict[str, Any]) -> None:
    """A trial has no checkpoint, so it is proposed anew. If it has ended the whole process twice, it has failed."""
    for trial in trials_of(folder / TRIALS):
        if trial.status != "stopped":
            continue
        if cut_off(trial) and trial.dir.name in record["killed"]:
            trial.update(status="failed", reason="It was killed twice, as happens when memory runs out.")
            continue
        if cut_off(trial):
            record["killed"].append(trial.dir.name)
            write_json(folder / RACE_RECORD, record)
        shutil.rmtree(trial.dir)
    for rest in (folder / TRIALS).glob("*/"):  # One that was killed before it had a record.
        if not (rest / RECORD).exists():
            shutil.rmtree(rest)
