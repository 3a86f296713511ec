"""The model, and the optimizer, of a run that names none."""

from contextlib import suppress
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from framework.config.catalog import BY_FORM, CONF
from framework.config.overrides import key_of
from framework.config.unused import part_keys
from framework.core.errors import UserError
from framework.core.messages import collected_notices
from framework.core.options import options_of
from framework.core.registry import Part, lookup
from framework.training.settings import SHARDED

_GENERAL = "seq2seq_attention"  # The root config's. It has every part, so any of them can be changed.
_BESIDE_THE_MODEL = {"data", "task", "optimizer", "schedule"}


def usual_model(config: DictConfig) -> str | None:
    """The override for the model that suits a config's task and input, unless anything was said about the model."""
    choices, typed = config.hydra.runtime.choices, OmegaConf.to_container(config.hydra.overrides.task) or ()
    keys = {key_of(str(override)).partition(".")[0] for override in typed}
    of_the_model = {"model", "init", "parameters", "freeze", *part_keys(), *BY_FORM.values()} - _BESIDE_THE_MODEL
    if choices.get("model") != _GENERAL or choices.get("experiment") or keys & of_the_model:
        return None
    with suppress(UserError, OmegaConfBaseException), collected_notices():  # The config's own check tells of these.
        data = Part.from_config("data", _known_options("data", OmegaConf.to_container(config.data, resolve=True)))
        task: Any = lookup("task", config.task.name)
        reader = data(task.targets)
        if model := reader.usual_model or task.usual_models.get(reader.gives):
            return f"model={model}"
    return None


def usual_optimizer(config: DictConfig) -> str | None:
    """AdamW in place of a packaged model's Muon: for trained weights, whose safe rates are Adam's, and for shards."""
    choices, typed = config.hydra.runtime.choices, OmegaConf.to_container(config.hydra.overrides.task) or ()
    is_chosen = choices.get("experiment") or "optimizer" in (key_of(str(override)) for override in typed)
    if choices.get("optimizer") != "muon" or is_chosen or not (CONF / f"model/{choices.get('model')}.yaml").is_file():
        return None
    with suppress(OmegaConfBaseException):
        if config.get("init") or OmegaConf.select(config, "trainer.strategy") in SHARDED:
            return "optimizer=adamw"
    return None


def _known_options(kind: str, node: Any) -> dict[str, Any]:
    known = options_of(lookup(kind, node["name"]))
    return {name: value for name, value in node.items() if name == "name" or name in known}
