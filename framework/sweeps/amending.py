"""What is typed to `resume` a sweep, as changes to the record of its search."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from framework import runs
from framework.config.catalog import groups
from framework.config.overrides import for_hydra, key_of, parse, value_of
from framework.core.errors import ConfigError
from framework.core.options import Count, check_value
from framework.store.inputs import other_files
from framework.store.migrations import migrate_overrides
from framework.store.run_folder import Run

_NAMES_CODE = re.compile(r"hydra\b|plugins\b|data\.download")


def amend(record: dict[str, Any], overrides: Sequence[str], trials: Sequence[Run]) -> tuple[list[str], list[str]]:
    """Keep the overrides for any later resume too. Returns those that change every trial, and those that add trials."""
    changes, added, adaptive = [], [], record["sweeper"] == "optuna"
    files = {key for trial in trials for key in other_files(trial.config)} if overrides else set()
    for override in overrides:
        key, line = key_of(override), for_hydra(override, groups())
        if key == "hydra.sweeper.n_trials" and adaptive:
            record["search"]["n_trials"] = check_value(key, Count, value_of(override))
        elif (runs.RESUMABLE.fullmatch(key) or key in files) and not parse(line).is_sweep_override():
            changes.append(override)
        elif _NAMES_CODE.match(key) or key in ("run_dir", "data") or adaptive:
            more = "hydra.sweeper.n_trials=N" if adaptive else "values, as in seed=4,5"
            raise ConfigError(f"{key}: this sweep cannot change that. To add trials, give it {more}.")
        else:
            added.append(line)
    if added and "search" not in record:
        record |= {"sweeper": "grid", "search": _grid_of(trials)}
    if options := record.get("search"):
        options["overrides"] = _without_code(migrate_overrides(options["overrides"]))
        options["added"] = [lines for lines in (*map(_without_code, options.get("added", ())), added) if lines]
        options["resumed_with"] = [*options.get("resumed_with", ()), *changes]
    return changes, added


def _without_code(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if not _NAMES_CODE.match(key_of(line))]


def _grid_of(trials: Sequence[Run]) -> dict[str, Any]:
    """The search of a sweep that recorded none, such as one of another package, from what its trials were given."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for trial in trials:
        for override in trial.record.get("overrides", ()):
            key, equals, value = for_hydra(override, groups()).partition("=")
            values[key + equals][value] = None
    overrides = [key + ",".join(listed) for key, listed in values.items()]
    return {"overrides": overrides, "config_name": "config", "config_dirs": [], "started_in": str(Path.cwd())}
