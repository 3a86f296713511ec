"""A saved model, loaded into torch."""

from collections.abc import Mapping
from typing import Any

import torch

from framework.artifacts.model_folder import WEIGHTS, SavedModel
from framework.artifacts.predictor import Predictor
from framework.artifacts.weights import load_weights
from framework.core.errors import ConfigError
from framework.models.ensemble import Ensemble
from framework.nn import set_fast
from framework.tasks.attention_maps import AttentionMap
from framework.tasks.evaluation import evaluating


def pick_device(name: str) -> torch.device:
    """`auto` is the accelerator if there is one."""
    present = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto":
        return present or torch.device("cpu")
    try:
        device = torch.device(name)
    except RuntimeError:
        raise ConfigError(f'device: "{name}" is not auto, cpu, cuda, cuda:N or mps.') from None
    if device.type not in ("cpu", present and present.type):
        raise ConfigError(f'device: there is no "{name}" on this machine.')
    return device


class Model(Predictor):
    """A trained model with its tokenizer, labels and statistics. `module` is the torch module."""

    def __init__(
        self, saved: SavedModel, device: str = "auto", config: Mapping[str, Any] | None = None, fast: bool = True
    ) -> None:
        weights = saved.weights()
        self.config = config or saved.config
        self.task = saved.task(self.config)
        with torch.random.fork_rng(devices=[]):  # Loading should not disturb the caller's random numbers.
            self.module: Any = set_fast(self.task.build(), fast)
        load_weights(self.module, weights, saved.folder / WEIGHTS)
        if saved.members:
            others = [Model(member, "cpu", fast=fast).module for member in saved.members]
            self.module = Ensemble([self.module, *others], saved.manifest["shares"])
        self.module.to(pick_device(device)).eval()

    def attention(self, item: Any) -> list[AttentionMap]:
        """The weights of each attention module for one input; none if the model does not attend."""
        with evaluating(self.module):
            row = self.task.attention_inputs(self.example(item))
            return self.task.attend(self.module, self.task.batch_for(self.module, [row]))
