"""The local files that a config names. A stored config may be someone else's, and so may name any file here."""

import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from framework.core.errors import DataError, UserError
from framework.core.messages import collected_notices
from framework.io.digests import digest
from framework.store.run_folder import RECORD, SWEEP_RECORD, Run, flat_settings
from framework.store.saved_model import find_model
from framework.tasks import build_task

_READ_AGAIN = ("teacher", "data.unlabelled")  # As the data is, whenever a run goes on.


def other_files(config: Mapping[str, Any]) -> dict[str, str]:
    """By their keys, the files besides data that a run reads at its start: `init`, word vectors, stop words."""
    named = ((key, value) for key, value in flat_settings(config, {}).items() if isinstance(value, str))
    exists = dict.fromkeys(("init", *_READ_AGAIN), os.path.exists)
    return {
        key: value
        for key, value in named
        if (key in exists or not key.startswith("data.")) and exists.get(key, os.path.isfile)(os.path.expanduser(value))
    }


def other_digests(config: Mapping[str, Any]) -> dict[str, list[str]]:
    """A hash of each of those. What cannot be read cannot be trained on either, and is left out."""
    found = {}
    for key, value in other_files(config).items():
        with suppress(UserError):
            found[key] = [digest(find_model(value) or Path(value).expanduser())]
    return found


def data_digests(config: Mapping[str, Any]) -> dict[str, list[str]]:
    """The same for the files of each split."""
    reader, found = build_task(config, layers=False).reader, {}
    for name in reader.sources:
        with suppress(UserError), collected_notices():
            found[name] = reader.digests_of(name)
    return found


def _whole(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def recorded_digests(folder: Path) -> set[str]:
    """Those of a run, or of all the trials of its sweep. Whoever wrote one down had that file."""
    sweep = next((place for place in (folder, folder.parent) if (place / SWEEP_RECORD).exists()), None)
    found: set[str] = set()
    for record in sweep.glob(f"*/{RECORD}") if sweep else [folder / RECORD]:
        with suppress(DataError):
            found.update(item for items in (Run(record.parent).record.get("files") or {}).values() for item in items)
    return found


def refuse_unknown_files(config: Mapping[str, Any], folder: Path, typed: Sequence[str], begun: bool = False) -> None:
    """Each file must have the content that a folder has on record, or stand in an override that was `typed` just now.

    A run that has `begun` reads only its data, and any teacher.
    """
    values = [override.partition("=")[2] for override in typed]
    values += [part for value in values for part in value.split(",")]
    named = {_whole(value) for value in values} | {_whole(value.strip("'\"")) for value in values}
    known = recorded_digests(folder)
    files = {f"data.{name}": digests for name, digests in data_digests(config).items()}
    files |= {key: digests for key, digests in other_digests(config).items() if not begun or key in _READ_AGAIN}
    for key, digests in files.items():
        value = flat_settings(config, {}).get(key) or ""
        if _whole(value) not in named and not known.issuperset(digests):
            advice = f"if it is the file that you mean to train on, add {shlex.quote(f'{key}={value}')}"
            if begun and (Run(folder).record.get("files") or {}).get(key.removeprefix("data.")):
                advice = f"to learn from it as it is now, start a new run with init={shlex.quote(str(folder))}"
            raise DataError(
                f"{key}: {value} has changed since this run began, or the run has no record of it. "
                f"Restore it or, {advice}."
            )
