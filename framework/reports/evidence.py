"""What a comparison works out from a run's data: its baselines, and how much its scores depend on the examples.

Both are cached. If the data has gone or changed, or a plug-in is missing, there is none, and the rest of the
comparison stands.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from framework.config.comparable import task_of
from framework.core.errors import DataError, UserError
from framework.core.messages import collected_notices, say
from framework.core.version import VERSION
from framework.data import Reader
from framework.inference.model import Model
from framework.io.storage import cache_folder, cached_folder, read_json, write_json
from framework.reports.blocks import block_effects
from framework.reports.results import Result
from framework.store.saved_model import SavedModel
from framework.tasks import build_task


def baselines_of(result: Result) -> dict[str, dict[str, float]]:
    """Each baseline's metrics on the run's own splits."""
    task = task_of(result.settings)
    if scored := task.baselines_in(result.metrics):
        return scored

    def fit() -> dict[str, dict[str, float]]:
        say("Fitting the baselines" + (f" of fold {result.fold}" if result.fold else ""))
        found = task.baselines(reader)
        if refitted:  # For the test split, they get the same rows as the model.
            reader.trains_on_val = True
            for name, scores in task.baselines(reader).items():
                found[name] |= {key: value for key, value in scores.items() if key.startswith("test/")}
        return found

    refitted = "refit_steps" in result.metrics and any(key.startswith("test/") for key in result.metrics)

    with suppress(UserError), collected_notices():  # The run gave them already.
        reader = _unchanged_reader(result)
        settings = reader.settings() | dict.fromkeys(("max_length", "keep"))
        facts = [result.record["data"], result.settings["reader"], task.__name__, settings, refitted]
        return _cached("baselines", facts, fit)
    return {}


def block_effects_of(result: Result) -> dict[str, list[float]]:
    """The run's `block_effects`. Once they are known, they outlast its model and its data."""

    def score() -> dict[str, list[float]]:
        _unchanged_reader(result)
        model = Model(SavedModel.open(result.run.dir).validated)
        return block_effects(model, result.settings.get("trainer.limit_val_batches"))

    with suppress(UserError), collected_notices():  # A run's metrics are its own, if only for the time that it took.
        return _cached("blocks", [result.record["data"], result.metrics], score)
    return {}


def _unchanged_reader(result: Result) -> Reader:
    reader: Reader = build_task(SavedModel.open(result.run.dir).config, layers=False).reader
    if reader.identity() != result.record["data"]:
        raise DataError(f"The data of {result.run.dir} has changed.")
    return reader


def _cached(kind: str, facts: list[Any], compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    folder = cache_folder() / kind / hashlib.sha256(json.dumps([VERSION, *facts]).encode()).hexdigest()[:32]
    cached_folder(folder, lambda partial: write_json(partial / "found.json", compute()))
    return dict(read_json(folder / "found.json"))
