"""A saved model, loaded into torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from framework.core.errors import ConfigError
from framework.core.plugins import Plugins, load_plugins
from framework.inference.onnx import NO_INSIGHT
from framework.inference.predictor import Predictor
from framework.models.ensemble import Ensemble
from framework.nn import set_fast
from framework.store.saved_model import WEIGHTS, SavedModel
from framework.store.weights import load_weights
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


def load_torch_model(path: str | Path, plugins: Plugins, device: str) -> "Model":
    """For what needs a model's layers, which an export lacks."""
    load_plugins(plugins)
    if (saved := SavedModel.open(path)).export:
        raise ConfigError(NO_INSIGHT)
    return Model(saved, device)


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

    def explain(self, item: Any, target: str | None = None) -> dict[str, Any]:
        """The prediction for one input, with a `weight` for each of its `tokens`, `pixels`, `columns` or `steps`.

        `target` says what they explain. By default that is the prediction; or name a label, or the number of a word
        to tag, of a token that is written or of a step of a forecast.
        """
        from framework.insight.attribution import attribute
        from framework.insight.embedded import single_model
        from framework.insight.questions import question_for

        self.check()
        example, module = self.example(item), single_model(self.module)
        (answer,) = self.answer([example], [0], self.task.search)
        with evaluating(module):
            question = question_for(self.task, module, example, answer[0], target)
        prediction = {"forecast": answer} if self.task.targets == "future" else answer[0]
        return prediction | {"target": question.name} | attribute(self.task, module, example, question)

    def attention(self, item: Any) -> list[AttentionMap]:
        """The weights of each attention module for one input; none if the model does not attend."""
        with evaluating(self.module):
            row = self.task.attention_inputs(self.example(item))
            return self.task.attend(self.module, self.task.batch_for(self.module, [row]))
