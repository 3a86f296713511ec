"""What all tasks do alike with their data: fit fields, encode examples, and make batches."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from framework.core.arrays import Arrays
from framework.core.errors import ConfigError
from framework.core.registry import Part, components, lookup
from framework.data import Example, Reader, Stream, Targets, TextReader, batching
from framework.data.buckets import COUNTED, to_bucket, widened
from framework.data.fields import InputField, TextField
from framework.data.fields.converter import Converter
from framework.data.fields.field import Windows
from framework.data.store import Row, Split, padded
from framework.text import Usage

if TYPE_CHECKING:
    from torch import Tensor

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
    ragged: ClassVar[tuple[str, ...]] = ()  # Its other arrays whose length varies, and that may end in any zeros.
    flat: ClassVar[tuple[str, ...]] = ()  # The arrays of a batch that are not divided into its rows.
    rows_are_examples: ClassVar[bool] = True  # False if its batches are cut from running text or from series.
    reads_all: ClassVar[bool] = False  # Whether scores and predictions take in all of a long input.

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.reader = open_reader(parts["task"], parts["data"])
        # All that is learned from the training data, by the name of the file that it is saved in.
        self.fields: dict[str, Any] = {}
        self.adopted: dict[str, Any] = {}
        for name, kind in self.input_kinds(self.reader).items():
            self.fields[kind.saved_as or name] = kind.for_task(self.reader, parts, self.usage)
        self.inputs: list[InputField] = list(self.fields.values())

    @classmethod
    def input_kinds(cls, reader: Reader) -> dict[str, type[InputField]]:
        """The reader's kind of input, and then any columns beside it."""
        beside = ["columns"] if any(reader.feature_columns) else []
        return {name: lookup("input", name, "data") for name in [reader.gives, *beside]}

    @property
    def text(self) -> TextField:
        """The field of the input text."""
        field: TextField = self.fields["tokenizer"]
        return field

    @cached_property
    def converter(self) -> Converter:
        """What makes examples of a program's values, a command's arguments and a request."""
        return self.inputs[0].converter(self.reader)

    def adopt(self, states: Mapping[str, Any]) -> None:
        """Take fields as they were saved; `fit` then leaves them alone."""
        for name, state in states.items():
            self.fields[name].restore(state)
        self.adopted.update(states)

    def state(self) -> dict[str, Any]:
        """What each field has learned."""
        return {name: field.state() for name, field in self.fields.items()}

    def target_state(self) -> dict[str, Any]:
        """The same without the inputs: labels, scales, and whatever `calibrate` chose."""
        return {name: field.state() for name, field in self.fields.items() if not isinstance(field, InputField)}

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

    def rows_to_score(self, example: Example, rows: list[Row]) -> list[Row]:
        """An example as it is scored, given its `rows` for training. A row that `follows` stays with the one before."""
        return rows

    def windows(self, example: Example) -> Windows:
        """An example in pieces that fit every input."""
        found = [(example, 1.0)]
        for field in self.inputs:
            found = [(piece, share * part) for whole, share in found for piece, part in field.windows(whole)]
        return found

    def plan(self, split: Split, rng: Rng) -> Sequence[Any]:
        """The batches of one pass, each as whatever `collate` needs to make it."""
        sides = [split.lengths(name) for name in ("tokens", "target_tokens") if name in split.values]
        lengths = np.stack(sides or [np.ones(len(split), np.int64)], 1)
        if rng or "follows" not in split.values or not split.values["follows"].any():
            return self.group(lengths, rng)
        examples = np.split(np.arange(len(split)), np.flatnonzero(split.values["follows"] == 0)[1:])
        totals = np.array([lengths[rows].sum(0) for rows in examples])
        return [np.concatenate([examples[number] for number in batch]) for batch in self.group(totals, None)]

    def group(self, lengths: np.ndarray, rng: Rng) -> list[np.ndarray]:
        """Batch rows by their lengths, (rows, sides)."""
        if isinstance(self.reader, TextReader) and self.reader.batch_tokens:
            if self.reader.fixed_length:
                lengths = np.full_like(lengths, self.reader.max_length)
            return batching.by_tokens(lengths, self.reader.batch_tokens, rng)
        return batching.by_count(lengths.sum(1), self.reader.rows_in_a_batch(len(lengths) if rng else None), rng)

    def collate(self, split: Split, item: Any, rng: Rng) -> Arrays:
        """One batch of a plan."""
        return self.stack([split[index] for index in item.tolist()], rng)

    def stack(self, rows: Sequence[Row], rng: Rng = None) -> Arrays:
        """Rows as a batch. What no input field stacks itself is padded with zeros."""
        own = {name: values for field in self.inputs for name, values in field.collate(rows, rng).items()}
        batch = {}
        for name in dict.fromkeys(name for row in rows for name in row):
            if name not in own:
                # A single text among pairs has no segments: it is all first segment, as padding is.
                values = [row.get(name, np.zeros(0, np.uint8)) for row in rows]
                batch[name] = padded(values, own["tokens"].shape[1] if name in self.per_token else 0)
        return own | batch

    def bucketed(self, batch: Arrays) -> Arrays:
        """A batch with its rows padded further, to one of a few lengths."""
        own = {name: values for field in self.inputs for name, values in field.bucketed(batch).items()}
        if "tokens" in own:
            own |= {name: widened(batch[name], own["tokens"].shape[1]) for name in self.per_token if name in batch}
        return batch | own | {name: to_bucket(batch[name]) for name in self.ragged if name in batch}

    def sample(self, rows: int, length: int, rng: np.random.Generator) -> Arrays:
        """A random ragged batch of all that the model reads, for tracing it and for checking its export."""
        batch: Arrays = {}
        for field in self.inputs:
            if (own := field.sample(rows, length, rng)) is None:
                raise ConfigError(f'The input "{self.reader.gives}" cannot be exported: its field has no `sample`.')
            batch |= own
        return batch

    def free_sizes(self, name: str) -> dict[int, str]:
        """The dimensions of an array of such a batch that may have any size, with their names."""
        lengths = {key: size for field in self.inputs for key, size in field.free_lengths().items()}
        return {0: "batch", 1: lengths[name]} if name in lengths else {0: "batch"}

    def count_tokens(self, batch: Batch) -> Tensor | int:
        """How many real tokens a batch has; any other input counts as one."""
        if "tokens" not in batch:
            return len(next(iter(batch.values())))
        real = batch["tokens"] != (self.text.pad if "tokenizer" in self.fields else 0)
        return (real & batch[COUNTED][:, None] if COUNTED in batch else real).count_nonzero()
