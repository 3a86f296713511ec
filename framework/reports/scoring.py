"""Scoring a saved model on its own held-out data, or on other data."""

import copy
from collections.abc import Sequence
from typing import Any

import yaml

from framework.core.errors import ConfigError
from framework.core.options import options_of
from framework.core.registry import lookup
from framework.inference.model import Model
from framework.inference.scores import Scores, score
from framework.store.saved_model import SavedModel

# How inputs are shaped and held out belongs to the model, whichever data it is given.
_MODELS_OWN = ("max_length", "keep", "size", "channels", "group_repeats")


def evaluate(
    path: str, overrides: Sequence[str], split: str | None = None, by_length: bool = False, device: str = "auto"
) -> Scores:
    """Score the test split or, if there is none or `data.val` is given, the validation split."""
    model, split = on_data(path, overrides, split, device)
    return score(model.task, model.module, split, by_length)


def on_data(path: str, overrides: Sequence[str], split: str | None, device: str) -> tuple[Model, str | None]:
    """A model whose reader has these overrides, and the split that they ask for."""
    saved = SavedModel.open(path)
    typed = {key.lstrip("+~"): value for key, _, value in (override.partition("=") for override in overrides)}
    if split is None and "data.val" in typed and "data.test" not in typed:
        split = "val"
    return Model(saved, device, _overridden(saved, typed)).for_split(split), split


def _overridden(saved: SavedModel, typed: dict[str, str]) -> dict[str, Any]:
    config = copy.deepcopy(saved.config)
    for key in sorted(typed, key=lambda key: key != "data"):
        group, _, name = key.partition(".")
        if key == "data" and not saved.export:
            data = _named_data(typed[key])
            known = options_of(lookup("data", data["name"]))
            config["data"] = data | {k: v for k, v in saved.config["data"].items() if k in _MODELS_OWN and k in known}
        elif group in ("data", "task") and name:
            config[group][name] = (_yaml_value if saved.export else _hydra_value)(key, typed[key])
        else:
            raise ConfigError(f"{key}: evaluate can change only {'data, ' * (not saved.export)}data.* and task.*.")
    return config


def _named_data(name: str) -> Any:
    from omegaconf import OmegaConf

    from framework.config.composition import Request, explained

    with explained():
        return OmegaConf.to_container(Request([f"data={name}"]).compose().data, resolve=True)


def _hydra_value(key: str, text: str) -> Any:
    from framework.config.overrides import mapping_from, value_of

    return mapping_from(value_of(f"{key}={text}"))


def _yaml_value(key: str, text: str) -> Any:
    """An export runs without Hydra. YAML spells numbers, lists and null as Hydra does, and a path is taken as it is."""
    try:
        return text if key in ("data.train", "data.val", "data.test") and text != "null" else yaml.safe_load(text)
    except yaml.YAMLError:
        return text
