"""For each kind of target, the one number in a model's output that an explanation accounts for."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from framework.core.errors import ConfigError, suggest
from framework.data import Example
from framework.decoding import Search
from framework.nn import Batch
from framework.tasks.generation import ids_for
from framework.tasks.task import Prediction


class Question(NamedTuple):
    """What is to be explained."""

    name: str
    batch: Batch  # Of one row.
    score: Callable[[Tensor], Tensor]  # From the model's output for some variants of that row, a number for each.
    read: int | None = None  # How many of the tokens are the input, where the output follows them.


def question_for(task: Any, model: Any, example: Example, prediction: Prediction, target: str | None) -> Question:
    """`target` is a label, or the number of a word, a token or a step. The default is what was predicted."""
    if task.targets not in _QUESTIONS:
        raise ConfigError(f'Task "{task.parts["task"].name}" has no single prediction to explain. Fine-tune it first.')
    return _QUESTIONS[task.targets](task, model, example, prediction, target)


def _inputs(task: Any, model: Any, example: Example) -> Batch:
    return task.batch_for(model, [task.attention_inputs(example)])


def _log_odds(logits: Tensor, index: int) -> Tensor:
    """Unlike a probability, this still moves when the model is sure."""
    others = logits.index_fill(-1, torch.tensor([index], device=logits.device), -torch.inf)
    return logits[..., index] - others.logsumexp(-1) if logits.size(-1) > 1 else logits[..., index]


def _place(target: str, count: int, noun: str) -> int:
    if not (target.isdecimal() and 1 <= int(target) <= count):
        raise ConfigError(f'--target: found "{target}", but it should be the number of a {noun}, from 1 to {count}.')
    return int(target) - 1


def _label(task: Any, model: Any, example: Example, prediction: Prediction, target: str | None) -> Question:
    name, labels = (
        target or max(prediction["probabilities"], key=prediction["probabilities"].get),
        task.fields["labels"],
    )
    if (index := labels.find(name)) is None:
        raise ConfigError(f'--target: the model has no label "{name}". {suggest(name, labels.names)}')
    score = (lambda logits: logits[:, index]) if task.targets == "labels" else lambda logits: _log_odds(logits, index)
    return Question(f'the log-odds of "{name}"', _inputs(task, model, example), score)


def _number(task: Any, model: Any, example: Example, prediction: Prediction, target: str | None) -> Question:
    if target:
        raise ConfigError("--target: this model predicts one number, so there is nothing to choose.")
    return Question("the predicted number", _inputs(task, model, example), lambda z: z[:, 0] * task.scale.deviation)


def _tag(task: Any, model: Any, example: Example, prediction: Prediction, target: str | None) -> Question:
    words, tags = prediction["words"], prediction["tags"]
    if not words:
        raise ConfigError("The text has no word to explain.")
    word = _place(target, len(words), "word") if target else next((n for n, tag in enumerate(tags) if tag != "O"), 0)
    place = word + 1
    for row in task.encode(Example(words=tuple(words), target=tuple(tags))):  # A long text has several.
        if place <= row["word"].max():
            break
        place -= int(row["word"].max())
    batch, index = task.batch_for(model, [row]), task.fields["labels"].find(tags[word])
    own = batch["word"][0] == place
    name = f'the log-odds of "{tags[word]}" for word {word + 1}, "{words[word]}"'
    return Question(name, batch, lambda logits: _log_odds(logits[:, own].mean(1), index))


def _text(task: Any, model: Any, example: Example, prediction: Prediction, target: str | None) -> Question:
    batch, tokenizer = _inputs(task, model, example), task.target.tokenizer
    written = [*task.generate(model, batch, task.search or Search(), [0])[0][0].tokens, tokenizer.special.end]
    chosen = [_place(target, len(written), "token")] if target else list(range(len(written)))
    name = f'token {target}, "{tokenizer.tokens[written[chosen[0]]]}"' if target else "the output"
    read, first = None, 0
    if hasattr(model, "decoder"):
        batch["previous"] = ids_for(model, [[tokenizer.special.start, *written[:-1]]])
    else:
        read = batch["tokens"].size(1)
        batch, first = {"tokens": ids_for(model, [batch["tokens"][0].tolist() + written[:-1]])}, read - 1

    def score(logits: Tensor) -> Tensor:
        return logits.log_softmax(-1)[:, [first + n for n in chosen], [written[n] for n in chosen]].sum(1)

    return Question(f"the log-probability of {name}", batch, score, read)


def _next_token(task: Any, model: Any, example: Example, prediction: Prediction, target: str | None) -> Question:
    batch, tokenizer = _inputs(task, model, example), task.text.tokenizer
    with torch.no_grad():
        index = (tokenizer.encode(target) if target else [int(model(batch)[0, -1].argmax())])[0]
    name = f"the log-odds that {tokenizer.tokens[index]!r} comes next"
    return Question(name, batch, lambda logits: _log_odds(logits[:, -1], index))


def _forecast(task: Any, model: Any, example: Example, prediction: Prediction, target: str | None) -> Question:
    steps = [_place(target, task.series.horizon, "step")] if target else slice(None)
    which = f"step {target} of the forecast" if target else "the mean of the forecast"
    name = f'{which} of "{task.series.targets[0]}", in deviations of its window'
    return Question(name, _inputs(task, model, example), lambda forecast: forecast[:, steps, 0].mean(1))


_QUESTIONS: dict[str, Callable[..., Question]] = {
    "label": _label,
    "labels": _label,
    "number": _number,
    "tags": _tag,
    "text": _text,
    "stream": _next_token,
    "future": _forecast,
}
