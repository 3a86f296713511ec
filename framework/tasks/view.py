"""What people are shown of a task: its answers on the served page, and what its metrics mean in a report."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

from framework.core.messages import in_digits
from framework.data import Example
from framework.data.fields.form import Form
from framework.io.spreadsheets import flat
from framework.pages.blocks import Blocks, percent
from framework.tasks.batches import BatchMaker
from framework.tasks.reporting import Prediction, short
from framework.text.scripts import chinese_share

_MOST_NAMED = 12
_MOST_TEXTS, _SAMPLED_TOKENS = 3, 500
_PLAIN_FIELDS = ("prediction", "probabilities", "notices")
_COMMON_MEANINGS = {
    "loss": "The error that training tries to reduce. Lower is better.",
    "accuracy": "The share of examples that the model gets right, from 0 to 1. Higher is better.",
    "mae": "Mean absolute error: how far off a prediction is on average, in the data's units. Lower is better.",
    "mse": "Mean squared error, in the square of the data's units. Large misses count most. Lower is better.",
    "rmse": "Root mean squared error: a typical miss, in the data's units. Large ones count more. Lower is better.",
}


class View:
    """The plain view, which suits any task. A task names a subclass as its `view` to show more."""

    title = "Try the model"
    action = "Predict"  # On the button.
    meanings: ClassVar[dict[str, str]] = {}  # A line for each metric that needs one of its own.
    # Made-up inputs for a model of text. The page offers those that the model knows best.
    texts: ClassVar[tuple[str, ...]] = (
        "The food was great, and the staff were friendly.",
        "It was slow, cold and far too expensive.",
        "My order has not arrived, and I was charged twice.",
        "I cannot log in to my account.",
        "A dull film with one good scene.",
        "The team won the final on Sunday.",
        "味道很好，服务也很热情。",
        "等了两个小时，太失望了。",
        "我的订单还没有到，可以退款吗？",
        "这家酒店位置不错，就是房间有点小。",
    )

    def __init__(self, task: BatchMaker) -> None:
        self.task = task

    @classmethod
    def meaning(cls, metric: str) -> str:
        """One line, or nothing for a metric that it does not know."""
        return cls.meanings.get(metric) or _COMMON_MEANINGS.get(metric, "")

    @cached_property
    def form(self) -> Form:
        """How the page asks for the input."""
        task = self.task
        return task.inputs[0].form(task.converter, task.fields["columns"].state() if "columns" in task.fields else {})

    @property
    def subject(self) -> str:
        """The input in words."""
        reader = self.task.reader
        if len(reader.input_columns) > 1 and reader.gives != "series":
            return in_a_list(reader.input_columns)
        return {"columns": "a row", "image": "an image"}.get(reader.gives, f"a {reader.gives}")

    def purpose(self) -> str:
        """What the model does, in a sentence or two."""
        return f"This model predicts {in_a_list(self.task.reader.target_columns) or 'an answer'} from {self.subject}."

    def show(self, page: Blocks, example: Example, lines: Sequence[Prediction]) -> None:
        """The answer to one input. It has one line, unless the task `answers_in_rows`."""
        if len(lines) > 1:
            names = [name for name in lines[0] if name != "notices"]
            page.table("lines", names, [[_readable(line.get(name)) for name in names] for line in lines])
            return
        (prediction,) = lines
        answer, named = prediction["prediction"], self.task.reader.target_columns
        name = named[0] if len(named) == 1 else "prediction"
        page.add("answer", self.said(answer), after="" if answer is None else f"{name}: ")
        if isinstance(probabilities := prediction.get("probabilities"), dict):
            page.shares(probabilities, answer if isinstance(answer, list) else [answer])
        if others := {name: _readable(value) for name, value in prediction.items() if name not in _PLAIN_FIELDS}:
            page.terms(others)

    def said(self, answer: object) -> str:
        """The field `prediction` in words."""
        if isinstance(answer, list) and all(isinstance(label, str) for label in answer):
            return ", ".join(answer) or "none"
        return "No answer" if answer is None else _readable(answer)

    def cells(self, example: Example, prediction: Prediction) -> dict[str, object]:
        """An answer in the table of a dropped file, by column."""
        answer, probabilities = prediction["prediction"], prediction.get("probabilities")
        cells: dict[str, object] = {"prediction": self.said(answer)}
        if isinstance(probabilities, dict) and isinstance(answer, str) and answer in probabilities:
            cells["probability"] = percent(probabilities[answer])
        return cells

    def examples(self) -> list[Example]:
        """Made-up inputs to try."""
        if "tokenizer" not in self.task.fields:
            return self.form.invented(self.texts[:_MOST_TEXTS])
        tokenizer = self.task.text.tokenizer
        size, special = len(tokenizer.tokens), set(tokenizer.special)
        sampled = (tokenizer.decode([n]) for n in range(0, size, 1 + size // _SAMPLED_TOKENS) if n not in special)
        words = [word for word in sampled if any(map(str.isalpha, word))]
        chinese = sum(chinese_share(word) > 0 for word in words) > len(words) / 3
        texts = sorted((text for text in self.texts if bool(chinese_share(text)) == chinese), key=self._unknown)
        return self.form.invented([text for text in texts if self._unknown(text) < 1][:_MOST_TEXTS])

    def _unknown(self, text: str) -> float:
        """The share of a text's tokens that the model does not know."""
        ids = self.task.text.ids(text)
        return ids.count(self.task.text.tokenizer.special.unknown) / len(ids) if ids else 1.0


class VectorView(View):
    """For an encoder that has no head."""

    title, action = "Try the encoder", "Encode"

    def purpose(self) -> str:
        return f"This model turns {self.subject} into a vector of numbers. Inputs that are alike get similar vectors."

    def show(self, page: Blocks, example: Example, lines: Sequence[Prediction]) -> None:
        page.add("answer", f"A vector of {len(lines[0]['vector']):,} numbers")
        page.add("command", ", ".join(f"{value:.4g}" for value in lines[0]["vector"]))

    def cells(self, example: Example, prediction: Prediction) -> dict[str, object]:
        return {"vector": ", ".join(f"{value:.3g}" for value in prediction["vector"][:4]) + ", …"}


def in_a_list(names: Sequence[str], last: str = "and") -> str:
    """`a, b and c`, or the first few of many."""
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED // 2], f"{len(names) - _MOST_NAMED // 2:,} others"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _readable(value: object) -> str:
    return in_digits(value) if isinstance(value, float) and not value.is_integer() else short(flat(value))
