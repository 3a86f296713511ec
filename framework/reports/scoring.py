"""Scoring a saved model on its own held-out data, or on other data."""

import copy
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import OmegaConf

from framework.artifacts.model import Model
from framework.artifacts.model_folder import SavedModel
from framework.config.composition import Request, explained
from framework.config.overrides import key_of, mapping_from, value_of
from framework.core.errors import ConfigError, DataError
from framework.core.messages import notice
from framework.core.options import options_of
from framework.core.registry import lookup
from framework.data.store import Split
from framework.tasks.evaluation import evaluating, tally_batches
from framework.tasks.preparation import encode_splits
from framework.tasks.survey import concerns

# How inputs are shaped and held out belongs to the model, whichever data it is given.
_MODELS_OWN = ("max_length", "keep", "size", "channels", "group_repeats")
_LENGTH_GROUPS = 5


@dataclass(frozen=True)
class Scores:
    """What `seqlab evaluate` reports."""

    metrics: dict[str, float]
    details: dict[str, Any]
    by_length: list[dict[str, float]]  # `shortest`, `longest`, `examples` and the metrics of each group


def evaluate(
    path: str, overrides: Sequence[str], split: str | None = None, by_length: bool = False, device: str = "auto"
) -> Scores:
    """Score the test split or, if there is none or `data.val` is given, the validation split."""
    saved = SavedModel.open(path)
    model = Model(saved, device, _overridden(saved.config, overrides))
    task, keys = model.task, {key_of(override) for override in overrides}
    has_test = task.reader.test or task.reader.test_share
    name = split or ("test" if has_test and ("data.test" in keys or "data.val" not in keys) else "val")
    if not (getattr(task.reader, name) or task.reader.train or task.reader.generated) or (
        name == "test" and not has_test
    ):
        raise DataError(f"This model names no {name} data. Give some with data.{name}=FILE.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for concern in concerns(encode_splits(task, [name], Path(folder))):
            notice(concern)
        rows = Split(Path(folder) / name)
        tally = tally_batches(task, model.module, rows, task.plan(rows, None))
        with evaluating(model.module):
            details = task.details(model.module, tally)
        metrics = {f"{name}/{metric}": value for metric, value in task.metrics(tally).items()}
        return Scores(metrics, details, _by_length(model, rows) if by_length else [])


def _overridden(saved: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    config = copy.deepcopy(saved)
    for override in sorted(overrides, key=lambda override: key_of(override) != "data"):
        group, _, name = key_of(override).partition(".")
        if (group, name) == ("data", ""):
            with explained():
                data: Any = OmegaConf.to_container(Request([override]).compose().data, resolve=True)
            known = options_of(lookup("data", data["name"]))
            config["data"] = data | {k: v for k, v in saved["data"].items() if k in _MODELS_OWN and k in known}
        elif group in ("data", "task") and name:
            config[group][name] = mapping_from(value_of(override))
        else:
            raise ConfigError(f"{key_of(override)}: evaluate can change only data, data.* and task.*.")
    return config


def _by_length(model: Model, rows: Split) -> list[dict[str, float]]:
    task = model.task
    if "tokens" not in rows.values or task.targets in ("stream", "sentences"):
        raise ConfigError("--by-length needs a model that reads one text for each example.")
    lengths = rows.lengths("tokens") - 2
    ends = np.unique(np.quantile(lengths, np.arange(1, _LENGTH_GROUPS + 1) / _LENGTH_GROUPS, method="lower"))
    groups = []
    for shorter, longest in pairwise([-1, *ends.tolist()]):
        inside = (lengths > shorter) & (lengths <= longest)
        plan = [item[inside[item]] for item in task.plan(rows, None) if inside[item].any()]
        metrics = task.metrics(tally_batches(task, model.module, rows, plan))
        groups.append(
            {"shortest": int(lengths[inside].min()), "longest": longest, "examples": int(inside.sum())} | metrics
        )
    return groups
