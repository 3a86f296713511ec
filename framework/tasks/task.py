"""The contract of a task, and what all tasks do alike with their inputs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from framework.core.errors import ConfigError, suggest
from framework.core.registry import Part, components
from framework.data import Example, Reader, Stream, Targets, TextReader, batching
from framework.data.fields import ColumnsField, ImageField, TextField
from framework.data.reader import ImageReader
from framework.data.readers.table import listed
from framework.data.store import Row, Split, pad
from framework.decoding import Search
from framework.models import EncoderModel
from framework.nn import Batch, Embedding, Encoder, Head
from framework.tasks.attention_maps import AttentionMap, collect_maps
from framework.text import Usage

Parts = Mapping[str, Part[Any]]
Tally = dict[str, Any]  # Sums, counters and lists: whatever `+` joins across batches and devices.
Prediction = dict[str, Any]
Chance = np.random.Generator | None  # Given in training; None asks for the same result every time.


class Slot(NamedTuple):
    """A component that a task needs. Where a model offers one for each form of data, `form` picks it."""

    kind: str
    form: str | None = None


class Loss(NamedTuple):
    """A summed loss, how many terms it has, the real tokens behind it, and state for the next batch."""

    total: Tensor
    terms: Tensor | int
    tokens: Tensor | int
    state: Any = None


def build_task(config: Mapping[str, Any]) -> "Task":
    """The task of a resolved config, before it has seen any data."""
    task = Part.from_config("task", config.get("task"))
    data = Part.from_config("data", config.get("data"))
    slots = task.component.slots(open_reader(task, data), task.options)
    parts = {key: Part.from_config(slot.kind, config.get(key), key) for key, slot in slots.items()}
    built: Task = task({"task": task, "data": data, **parts})
    return built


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


def _column_names(reader: Reader) -> tuple[list[str], list[str]]:
    return listed(getattr(reader, "numeric", None)), listed(getattr(reader, "categorical", None))


class Task:
    """Turns examples into batches, and a model's outputs into a loss, metrics and predictions."""

    kind: ClassVar[str] = "task"
    targets: ClassVar[Targets]
    needs: ClassVar[str]  # The targets in words, for messages.
    usage: ClassVar[Usage] = Usage.READ
    predicts: ClassVar[str] = "sequence"  # What its head must predict for.
    # Each metric, and whether higher is better. The first picks the best model unless `monitor` says otherwise.
    reports: dict[str, bool]
    usual_steps: ClassVar[int] = 1500  # About how long it trains when no limit is set.
    search: Search | None = None  # The default, in a task that generates.

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.reader: Any = open_reader(parts["task"], parts["data"])
        # All that is learned from the training data, by the name of the file that it is saved in.
        self.fields: dict[str, Any] = {}
        self.adopted: dict[str, Any] = {}
        if self.reader.gives == "text":
            self.fields["tokenizer"] = TextField(parts["tokenizer"](self.usage), cast(TextReader, self.reader))
        if self.reader.gives == "image":
            self.fields["image"] = ImageField(cast(ImageReader, self.reader))
        if any(_column_names(self.reader)) and self.targets not in ("stream", "sentences"):
            self.fields["columns"] = ColumnsField(*_column_names(self.reader))
        self.inputs = list(self.fields.values())

    @classmethod
    def slots(cls, reader: Reader, options: Mapping[str, Any]) -> dict[str, Slot]:
        """The components that the task needs for this data, by their key in the config."""
        slots = {"tokenizer": Slot("tokenizer")} if reader.gives == "text" else {}
        slots["embedding"] = Slot("embedding", reader.gives)
        if reader.gives == "text" and any(_column_names(reader)) and cls.targets not in ("stream", "sentences"):
            slots["columns"] = Slot("embedding", "columns")
        return slots | {"encoder": Slot("encoder"), "head": Slot("head", cls.predicts)}

    def monitored(self, name: str | None) -> tuple[str, bool]:
        """The validation metric that picks the best model, and whether higher is better."""
        metric = (name or next(iter(self.reports))).removeprefix("val/")
        if metric not in self.reports:
            task = self.parts["task"].name
            raise ConfigError(f'monitor: task "{task}" reports no "{metric}". {suggest(metric, self.reports)}')
        return f"val/{metric}", self.reports[metric]

    # Preparing data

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
                field.fit(self.material(name, examples()))

    def material(self, name: str, examples: Iterable[Example]) -> Iterable[Any]:
        """What the named field learns from."""
        return examples

    def encode_inputs(self, example: Example) -> Row:
        """The arrays of an example's inputs."""
        return {name: values for field in self.inputs for name, values in field.encode(example).items()}

    def encode(self, example: Example) -> list[Row]:
        """An example with its target, as the rows that are stored."""
        raise NotImplementedError

    # Batches

    def plan(self, split: Split, chance: Chance) -> Sequence[Any]:
        """The batches of one pass, each as whatever `collate` needs to make it."""
        sides = [split.lengths(name) for name in ("tokens", "target_tokens") if name in split.values]
        return self.group(np.stack(sides or [np.ones(len(split), np.int64)], 1), chance)

    def group(self, lengths: np.ndarray, chance: Chance) -> list[np.ndarray]:
        """Batch rows by their lengths, (rows, sides)."""
        if isinstance(self.reader, TextReader) and self.reader.batch_tokens:
            if self.reader.fixed_length:
                lengths = np.full_like(lengths, self.reader.max_length)
            return batching.by_tokens(lengths, self.reader.batch_tokens, chance)
        return batching.by_count(lengths.sum(1), self.reader.batch_size, chance)

    def collate(self, split: Split, item: Any, chance: Chance) -> Batch:
        """One batch of a plan."""
        return self.stack([split[index] for index in item.tolist()], chance)

    def stack(self, rows: Sequence[Row], chance: Chance = None) -> Batch:
        """Rows as padded tensors."""
        fixed = isinstance(self.reader, TextReader) and self.reader.fixed_length
        batch = {}
        for name in dict.fromkeys(name for row in rows for name in row):
            # A single text among pairs has no segments: it is all first segment, as padding is.
            values = [row.get(name, np.zeros(0, np.uint8)) for row in rows]
            if name == "image":
                batch[name] = self.fields["image"].batch(torch.from_numpy(np.stack(values)), chance)
            else:
                aligned = name in ("tokens", "segments", "word")
                longest = max(len(row["tokens"]) for row in rows) if aligned else 0
                batch[name] = pad(values, self.reader.max_length if aligned and fixed else longest)
        return batch

    def batch_for(self, model: nn.Module, rows: Sequence[Row]) -> Batch:
        """Rows as tensors on the model's device."""
        return to_device(self.stack(rows), model)

    # The model

    def build(self) -> nn.Module:
        """A new model, whose widths flow from the fields."""
        raise NotImplementedError

    def build_reader(self) -> tuple[Embedding, Encoder, Embedding | None]:
        """The embedding, the encoder, and the embedding of any columns beside the text."""
        embedding = self.build_embedding("embedding", self.inputs[0], self.reader.gives, "encoder")
        columns = None
        if "columns" in self.parts:
            columns = self.build_embedding("columns", self.fields["columns"], "columns", "encoder")
        return embedding, self.parts["encoder"](embedding.output_width), columns

    def build_embedding(self, key: str, field: Any, form: str, stack: str) -> Embedding:
        """An embedding of a field for the stack that reads it."""
        part = self.parts[key]
        if part.component.reads != form:
            raise ConfigError(f'{key}: "{part.name}" embeds {part.component.reads}, but the data is {form}.')
        embedding: Embedding = part(field.describe(), self.parts[stack].component.needs_positions)
        return embedding

    def build_head(self, key: str, predicts: str, *from_parent: Any) -> Head:
        """A head, if it predicts for what the task needs."""
        part = self.parts[key]
        if part.component.predicts != predicts:
            raise ConfigError(
                f'{key}: "{part.name}" predicts for a {part.component.predicts}, but task '
                f'"{self.parts["task"].name}" needs a prediction for each {predicts}.'
            )
        head: Head = part(*from_parent)
        return head

    def build_pooled(self, outputs: int) -> EncoderModel:
        """A model with so many outputs for each example."""
        embedding, encoder, columns = self.build_reader()
        side_width = columns.output_width if columns else 0
        head = self.build_head("head", "sequence", encoder.output_width, outputs, side_width)
        return EncoderModel(embedding, encoder, head, columns)

    # Learning and predicting

    def loss(self, model: Any, batch: Batch, state: Any = None) -> Loss:
        """The training loss. `state` is what the epoch's previous batch returned."""
        raise NotImplementedError

    def tally(self, model: Any, batch: Batch, quick: bool) -> Tally:
        """One batch's share of the metrics. `quick` allows a cheaper search, between epochs."""
        raise NotImplementedError

    def metrics(self, tally: Tally) -> dict[str, float]:
        """The numbers in `reports`, from the joined tallies."""
        raise NotImplementedError

    def details(self, model: Any, tally: Tally) -> dict[str, Any]:
        """Whatever else is worth showing: `confusion` and `labels`, `samples`, or a `signature`."""
        return {}

    def predict(self, model: Any, examples: Sequence[Example], search: Any, numbers: Sequence[int]) -> list[Prediction]:
        """One prediction for each example. `numbers` are their places in the whole input."""
        raise NotImplementedError

    def attention_inputs(self, example: Example) -> Row:
        """What the model reads when its attention is to be shown."""
        return self.encode_inputs(example)

    def attend(self, model: Any, batch: Batch) -> list[AttentionMap]:
        """The weights of every attention module, for a batch of one."""
        return collect_maps(model, batch, self.input_labels(batch))

    def input_labels(self, batch: Batch) -> list[str]:
        """A name for each position of the first row; none for an image."""
        if "tokens" in batch:
            return [self.text.tokenizer.tokens[i] for i in batch["tokens"][0].tolist() if i]
        return [] if "image" in batch else ["row"]


def to_device(batch: Batch, model: nn.Module) -> Batch:
    """Move a batch to where the model is."""
    device = next(model.parameters()).device
    return {name: values.to(device) for name, values in batch.items()}


def real_tokens(batch: Batch) -> Tensor | int:
    """How many tokens a batch has; an image or a row of columns counts as one."""
    return batch["tokens"].count_nonzero() if "tokens" in batch else len(next(iter(batch.values())))
