"""The weight of each part of an input in one prediction, by captum.

Tokens, pixels and steps get integrated gradients (Sundararajan et al., 2017), and columns get Shapley values. Both
share out the change in the output between a blank input and this one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from framework.core.arrays import Arrays, as_array
from framework.core.extras import require
from framework.data import Example
from framework.insight.embedded import embedded, embedding_as, inspecting
from framework.nn import Batch
from framework.tasks import Task
from framework.tasks.members import MemberInputs
from framework.tasks.questions import Question

_STEPS, _AT_ONCE, _ORDERS = 64, 16, 200  # Of the integral, of a batch, and of columns for Shapley values.


def attribute(task: Task, model: nn.Module, example: Example, question: Question) -> dict[str, Any]:
    """The weights that each of the task's inputs gives its parts, such as `tokens` and `columns`."""
    windows = [_Window(task, model, question, batch, share) for batch, share in question.windows]
    own = (field for field in task.inputs if not isinstance(field, MemberInputs))
    with inspecting(model):
        return {name: weights for field in own for name, weights in field.explain(example, windows).items()}


class _Window:
    """The `Attribution` of one piece of an input, which counts by its share."""

    def __init__(self, task: Task, model: nn.Module, question: Question, batch: Arrays, share: float) -> None:
        self.batch, self.read = batch, question.read
        self._model, self._question, self._share = model, question, share
        self._place = task.backend(model).place
        self._tensors = self._place(batch)
        self._methods = require("captum.attr", "explain", "Explaining a prediction")

    def _score(self, variants: int, changes: Batch) -> Tensor:
        repeated = {name: values.expand(variants, *values.shape[1:]) for name, values in self._tensors.items()}
        return self._share * self._question.score(self._model(repeated | changes))

    def _integrated(self, score: Callable[[Tensor], Tensor], values: Tensor, blank: Tensor) -> Tensor:
        method = self._methods.IntegratedGradients(score)
        return method.attribute(values, blank, n_steps=_STEPS, internal_batch_size=_AT_ONCE)[0].detach()

    def of_positions(self, blank: Arrays | None = None) -> list[float]:
        def score(variants: Tensor) -> Tensor:
            with embedding_as(self._model, variants):
                return self._score(len(variants), {})

        vectors = embedded(self._model, self._tensors)
        start = embedded(self._model, self._tensors | self._place(blank)) if blank else torch.zeros_like(vectors)
        return self._integrated(score, vectors, start).sum(-1).tolist()

    def of_values(self, name: str) -> np.ndarray:
        def score(variants: Tensor) -> Tensor:
            return self._score(len(variants), {name: variants})

        return as_array(self._integrated(score, self._tensors[name], torch.zeros_like(self._tensors[name])))

    def of_columns(self, blank: Arrays) -> list[float]:
        blanks = self._place(blank)
        widths = [values.size(1) for values in blanks.values()]

        def score(kept: Tensor) -> Tensor:
            masks = zip(blanks, kept.bool().split(widths, 1), strict=True)
            return self._score(len(kept), {name: self._tensors[name].where(mask, blanks[name]) for name, mask in masks})

        everything = self._place({"kept": np.ones((1, sum(widths)), np.float32)})["kept"]
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            torch.default_generator.manual_seed(0)
            method = self._methods.ShapleyValueSampling(score)
            return method.attribute(everything, n_samples=_ORDERS, perturbations_per_eval=sum(widths))[0].tolist()
