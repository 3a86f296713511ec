"""Scoring a saved model on its own held-out data, or on other data."""

import copy
from collections.abc import Sequence
from typing import Any

from omegaconf import OmegaConf

from framework.artifacts.model import Model
from framework.artifacts.model_folder import SavedModel
from framework.artifacts.scores import Scores, score
from framework.config.composition import Request, explained
from framework.config.overrides import key_of, mapping_from, value_of
from framework.core.errors import ConfigError
from framework.core.options import options_of
from framework.core.registry import lookup

# How inputs are shaped belongs to the model, whichever data it is given.
_MODELS_OWN = ("max_length", "keep", "size", "channels")


def evaluate(
    path: str, overrides: Sequence[str], split: str | None = None, by_length: bool = False, device: str = "auto"
) -> Scores:
    """Score the test split or, if there is none or `data.val` is given, the validation split."""
    saved = SavedModel.open(path)
    model = Model(saved, device, _overridden(saved.config, overrides))
    keys = {key_of(override) for override in overrides}
    if split is None and "data.val" in keys and "data.test" not in keys:
        split = "val"
    return score(model.task, model.module, split, by_length)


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
