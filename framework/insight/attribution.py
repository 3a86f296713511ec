"""The weight of each part of an input in one prediction, by captum.

Tokens, pixels and steps get integrated gradients (Sundararajan et al., 2017), and columns get Shapley values. Both
share out the change in the output between a blank input and this one.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from framework.core.extras import require
from framework.data import Example
from framework.insight.embedded import embedded, embedding_as, inspecting
from framework.insight.questions import Question
from framework.nn import Batch

_STEPS, _AT_ONCE, _ORDERS = 64, 16, 200  # Of the integral, of a batch, and of columns for Shapley values.


def attribute(task: Any, model: Any, example: Example, question: Question) -> dict[str, Any]:
    """The weights under `tokens`, `pixels`, `steps` or `positions`, and under `columns` if it has any."""
    found: dict[str, Any] = {}
    with inspecting(model):
        if task.reader.gives != "columns":
            found |= _BY_INPUT.get(task.reader.gives, _positions)(task, model, question)
        if "columns" in task.fields:
            found["columns"] = _columns(task, model, example, question)
    return found


def _methods() -> Any:
    return require("captum.attr", "explain", "Explaining a prediction")


def _repeated(batch: Batch, times: int) -> Batch:
    return {name: values.expand(times, *values.shape[1:]) for name, values in batch.items()}


def _integrated(score: Callable[[Tensor], Tensor], values: Tensor, blank: Tensor) -> Tensor:
    method = _methods().IntegratedGradients(score)
    return method.attribute(values, blank, n_steps=_STEPS, internal_batch_size=_AT_ONCE)[0].detach()


def _of_vectors(model: Any, question: Question, vectors: Tensor, blank: Tensor) -> list[float]:
    def score(variants: Tensor) -> Tensor:
        with embedding_as(model, variants):
            return question.score(model(_repeated(question.batch, len(variants))))

    return _integrated(score, vectors, blank).sum(-1).tolist()


def _of_array(model: Any, question: Question, name: str) -> Tensor:
    """For inputs that are standardized, so that zero is their mean."""

    def score(variants: Tensor) -> Tensor:
        return question.score(model(_repeated(question.batch, len(variants)) | {name: variants}))

    return _integrated(score, question.batch[name], torch.zeros_like(question.batch[name]))


def _tokens(task: Any, model: Any, question: Question) -> dict[str, Any]:
    """A blank text has the padding token's vector in place of each of its own, between the same start and end."""
    batch, text = question.batch, task.text
    ids = batch["tokens"][0]
    frame = ids.new_tensor([token for part in text.framing for token in part] * (task.targets != "stream"))
    own = ~torch.isin(ids, frame) & (ids != text.pad)
    own[question.read or len(ids) :] = False
    blank = batch | {"tokens": ids.masked_fill(own, text.pad)[None]}
    if "spelling" in batch:
        blank["spelling"] = torch.zeros_like(batch["spelling"])
    with torch.no_grad():  # The blank's own mask has holes, so no encoder may read it.
        vectors, blank_vectors = (model.embedding(inputs)[0] for inputs in (batch, blank))
    weights = _of_vectors(model, question, vectors, blank_vectors)
    places = own.nonzero()[:, 0].tolist()
    return {"tokens": [{"token": text.tokenizer.tokens[ids[place]], "weight": weights[place]} for place in places]}


def _pixels(task: Any, model: Any, question: Question) -> dict[str, Any]:
    return {"pixels": _of_array(model, question, "image").sum(0).tolist()}


def _steps(task: Any, model: Any, question: Question) -> dict[str, Any]:
    """A forecast's steps count back from -1, the last that it read, and those of a whole series from 1."""
    weights = _of_array(model, question, "series").tolist()
    first = -len(weights) if task.targets == "future" else 1
    return {
        "steps": [
            {"step": step, "column": column, "weight": weight}
            for step, row in enumerate(weights, first)
            for column, weight in zip(task.reader.value_columns, row, strict=True)
        ]
    }


def _positions(task: Any, model: Any, question: Question) -> dict[str, Any]:
    vectors = embedded(model, question.batch)[0]
    weights = _of_vectors(model, question, vectors, torch.zeros_like(vectors))
    return {"positions": [{"position": place, "weight": weight} for place, weight in enumerate(weights, 1)]}


_BY_INPUT = {"text": _tokens, "image": _pixels, "series": _steps}


def _columns(task: Any, model: Any, example: Example, question: Question) -> list[dict[str, Any]]:
    batch, field = question.batch, task.fields["columns"]
    blank = batch["numbers"].new_tensor(field.encode(field.blank())["numbers"])

    def score(kept: Tensor) -> Tensor:
        numbers, categories = kept.bool().split([len(field.numeric), len(field.categorical)], 1)
        blanked = {"numbers": batch["numbers"].where(numbers, blank), "categories": batch["categories"] * categories}
        return question.score(model(_repeated(batch, len(kept)) | blanked))

    names = [*field.numeric, *field.categorical]
    everything = batch["numbers"].new_ones(1, len(names))
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(0)
        method = _methods().ShapleyValueSampling(score)
        weights = method.attribute(everything, n_samples=_ORDERS, perturbations_per_eval=len(names))[0].tolist()
    values = [*(None if number != number else number for number in example.numbers), *example.categories]
    return [{"column": n, "value": v, "weight": w} for n, v, w in zip(names, values, weights, strict=True)]
