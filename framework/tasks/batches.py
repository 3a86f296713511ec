"""What all tasks do alike with their data: fit fields, encode examples, and make batches."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from framework.core.arrays import as_tensor
from framework.core.errors import ConfigError
from framework.core.registry import Part, components, lookup
from framework.data import Example, Reader, Stream, Targets, TextReader, batching
from framework.data.fields import ColumnsField, InputField, TextField
from framework.data.store import Row, Split, padded
from framework.text import Usage

if TYPE_CHECKING:
    from torch import Tensor, nn

    from framework.nn import Batch

Parts = Mapping[str, Part[Any]]
Rng = np.random.Generator | None  # Given in training; None asks for the same result every time.


def open_reader(task: Part[Any], data: Part[Any]) -> Reader:
    """The reader, if it has the targets that the task needs."""
    if task.component.targets not in data.component.offers:
        fitting = [name for name, other in components("task").items() if other.targets in data.component.offers]  # type: ignore[attr-defined]
        raise ConfigError(
            f'task: "{task.name}" learns from {task.component.needs}, which data "{data.name}" does not have. '
            f"Tasks for this data: {', '.join(fitting)}."
        )
    reader: Reader = data(task.component.targets)
    return reader


class BatchMaker:
    """The half of a task that faces the data."""

    targets: ClassVar[Targets] = "label"
    usage: ClassVar[Usage] = Usage.READ
    per_token: ClassVar[tuple[str, ...]] = ("segments",)  # The arrays of a row that are as long as its tokens.
    exported = False  # Whether its model is an export, whose batches hold arrays in place of tensors.

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.reader: Any = open_reader(parts["task"], parts["data"])
        # All that is learned from the training data, by the name of the file that it is saved in.
        self.fields: dict[str, Any] = {}
        self.adopted: dict[str, Any] = {}
        for name, kind in self.input_kinds(self.reader).items():
            self.fields[kind.saved_as or name] = kind.for_task(self.reader, parts, self.usage)
        self.inputs: list[Any] = list(self.fields.values())

    @classmethod
    def input_kinds(cls, reader: Reader) -> dict[str, type[InputField]]:
        """The reader's kind of input, and then any columns beside it."""
        beside = any(ColumnsField.names_in(reader)) and cls.targets not in ("stream", "sentences")
        return {name: lookup("input", name, "data") for name in [reader.gives, *["columns"] * beside]}

    @property
    def text(self) -> TextField:
        """The field of the input text."""
        field: TextField = self.fields["tokenizer"]
        return field

    def adopt(self, states: Mapping[str, Any]) -> None:
        """Take fields as they were saved; `fit` then leaves them alone."""
        for name, state in states.items():
            self.fields[name].restore(state)
        self.adopted.update(states)

    def state(self) -> dict[str, Any]:
        """What each field has learned."""
        return {name: field.state() for name, field in self.fields.items()}

    def fit(self, examples: Stream) -> None:
        """Learn vocabularies, labels and statistics from the training split."""
        for name, field in self.fields.items():
            if name not in self.adopted:
                field.fit(self.training_data(name, examples()))

    def training_data(self, name: str, examples: Iterable[Example]) -> Iterable[Any]:
        """What the named field is fitted on."""
        return examples

    def encode_inputs(self, example: Example) -> Row:
        """The arrays of an example's inputs."""
        return {name: values for field in self.inputs for name, values in field.encode(example).items()}

    def encode(self, example: Example) -> list[Row]:
        """An example with its target, as the rows that are stored."""
        raise NotImplementedError

    def plan(self, split: Split, rng: Rng) -> Sequence[Any]:
        """The batches of one pass, each as whatever `collate` needs to make it."""
        sides = [split.lengths(name) for name in ("tokens", "target_tokens") if name in split.values]
        return self.group(np.stack(sides or [np.ones(len(split), np.int64)], 1), rng)

    def group(self, lengths: np.ndarray, rng: Rng) -> list[np.ndarray]:
        """Batch rows by their lengths, (rows, sides)."""
        if isinstance(self.reader, TextReader) and self.reader.batch_tokens:
            if self.reader.fixed_length:
                lengths = np.full_like(lengths, self.reader.max_length)
            return batching.by_tokens(lengths, self.reader.batch_tokens, rng)
        return batching.by_count(lengths.sum(1), self.reader.batch_size, rng)

    def collate(self, split: Split, item: Any, rng: Rng) -> Batch:
        """One batch of a plan."""
        return self.stack([split[index] for index in item.tolist()], rng)

    def stack(self, rows: Sequence[Row], rng: Rng = None) -> Batch:
        """Rows as tensors. What no input field stacks itself is padded with zeros."""
        own = {name: values for field in self.inputs for name, values in field.collate(rows, rng).items()}
        batch = {}
        for name in dict.fromkeys(name for row in rows for name in row):
            if name not in own:
                # A single text among pairs has no segments: it is all first segment, as padding is.
                values = [row.get(name, np.zeros(0, np.uint8)) for row in rows]
                batch[name] = padded(values, own["tokens"].shape[1] if name in self.per_token else 0)
        return self.as_batch(own | batch)

    def as_batch(self, arrays: Mapping[str, Any]) -> Batch:
        """Arrays in the form that the model takes."""
        return dict(arrays) if self.exported else {name: as_tensor(values) for name, values in arrays.items()}

    def batch_for(self, model: nn.Module, rows: Sequence[Row]) -> Batch:
        """Rows as tensors on the model's device."""
        return to_device(self.stack(rows), model)

    def count_tokens(self, batch: Batch) -> Tensor | int:
        """How many real tokens a batch has; any other input counts as one."""
        return real_tokens(batch, self.text.pad if "tokenizer" in self.fields else 0)


def is_exported(model: Any) -> bool:
    """Whether a model is an export, and no torch module."""
    return getattr(model, "exported", False)


def to_device(batch: Mapping[str, Any], model: Any) -> Batch:
    """Move a batch to where the model is."""
    if is_exported(model):
        return dict(batch)
    device = next(model.parameters()).device
    return {name: as_tensor(values).to(device) for name, values in batch.items()}


def real_tokens(batch: Batch, pad: int = 0) -> Tensor | int:
    """How many tokens a batch has that are not `pad`; an image or a row of columns counts as one."""
    return (batch["tokens"] != pad).count_nonzero() if "tokens" in batch else len(next(iter(batch.values())))
