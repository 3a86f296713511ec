"""What a comparison works out from a run's data: its baselines, and its error on each example.

Both are cached. If the data has gone or changed, or a plug-in is missing, there is none, and the rest of the
comparison stands.
"""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framework.config.comparable import task_of
from framework.core.errors import UserError
from framework.core.messages import collected_notices, say
from framework.core.version import VERSION
from framework.io.storage import cache_folder, cached_folder, read_json, write_json
from framework.reports.comparison import Result

if TYPE_CHECKING:
    from framework.store.saved_model import SavedModel


def baselines_of(result: Result) -> dict[str, dict[str, float]]:
    """Each baseline's metrics on the run's own splits."""
    task = task_of(result.settings)
    if scored := task.baselines_in(result.metrics):
        return scored

    def fit(saved: "SavedModel", reader: Any) -> Any:
        say("Fitting the baselines" + (f" of fold {result.fold}" if result.fold else ""))
        return task.baselines(reader)

    def key(saved: "SavedModel", reader: Any) -> Any:
        return task.__name__, reader.settings() | dict.fromkeys(("max_length", "keep"))

    return _cached(result, "baselines", key, fit) or {}


def errors_of(result: Result, split: str) -> tuple[str, list[float]] | None:
    """What the task's error measures, and its value for each example of a split."""

    def predict(saved: "SavedModel", reader: Any) -> Any:
        from framework.inference.model import Model
        from framework.inference.outcomes import outcomes

        model = Model(saved)
        return model.task.error_unit, [outcome.error for outcome in outcomes(model, split)]

    def key(saved: "SavedModel", reader: Any) -> Any:
        from framework.io.digests import digest

        return split, digest(saved.folder)

    found = _cached(result, "errors", key, predict)
    return found and (found[0], found[1])


def _cached(result: Result, kind: str, key: Callable[..., Any], compute: Callable[..., Any]) -> Any:
    if not result.run.model_dir.is_dir():
        return None
    from framework.store.saved_model import SavedModel
    from framework.tasks import build_task

    def fill(folder: Path) -> None:
        write_json(folder / "found.json", compute(saved, reader))

    try:
        with collected_notices():  # The run gave them already.
            saved = SavedModel.open(result.run.dir)
            reader = build_task(saved.config, layers=False).reader
            if reader.identity() != result.record["data"]:
                return None
            facts = json.dumps([VERSION, result.record["data"], result.settings["reader"], key(saved, reader)])
            folder = cache_folder() / kind / hashlib.sha256(facts.encode()).hexdigest()[:32]
            return read_json(cached_folder(folder, fill) / "found.json")
    except UserError:
        return None
