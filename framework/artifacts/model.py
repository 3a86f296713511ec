"""A loaded model: predictions, vectors and attention for Python values."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from os import PathLike
from typing import Any

import torch

from framework.artifacts.model_folder import WEIGHTS, SavedModel
from framework.artifacts.weights import load_weights
from framework.core.errors import ConfigError, DataError, suggest
from framework.core.messages import counted, notice
from framework.core.options import Count, check_value, options_of
from framework.data import Example
from framework.data.files.tables import Table
from framework.data.files.typed_tables import as_cell
from framework.data.readers.table import TableReader
from framework.decoding import Search
from framework.nn import set_fast
from framework.tasks.attention_maps import AttentionMap
from framework.tasks.evaluation import evaluating
from framework.tasks.task import Prediction

_SORTED_BATCHES = 16  # So many batches are read ahead and sorted by length.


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


class Model:
    """A trained model with its tokenizer, labels and statistics. `module` is the torch module."""

    def __init__(
        self, saved: SavedModel, device: str = "auto", config: Mapping[str, Any] | None = None, fast: bool = True
    ) -> None:
        self.config = config or saved.config
        self.task = saved.task(self.config)
        with torch.random.fork_rng(devices=[]):  # Loading should not disturb the caller's random numbers.
            self.module: Any = set_fast(self.task.build(), fast)
        load_weights(self.module, saved.weights(), saved.folder / WEIGHTS)
        self.module.to(pick_device(device)).eval()

    def predict(self, inputs: Iterable[Any], *, batch_size: int = 64, **options: Any) -> list[Prediction]:
        """A prediction for each input.

        An input is a text, a pair of texts, a list of words to tag, a row as a dict of its columns, or an
        image as a path, a PIL image or an array of bytes. `vectors=True` adds the encoder's summary. A model
        that generates also takes the fields of `Search`: `beam`, `n_best`, `length_penalty`, `temperature`,
        `top_k`, `top_p`, `seed` and `max_tokens`.
        """
        single = isinstance(inputs, str | PathLike | Mapping)
        return list(self.stream([inputs] if single else inputs, batch_size=batch_size, **options))

    def stream(
        self, inputs: Iterable[Any], *, batch_size: int = 64, vectors: bool = False, **options: Any
    ) -> Iterator[Prediction]:
        """As `predict`, but lazily, for inputs that do not fit in memory."""
        if not isinstance(batch_size, int) or batch_size < 1:
            check_value("batch_size", Count, batch_size)
        if not vectors and "labels" in self.task.fields and len(self.task.fields["labels"].names) == 1:
            raise DataError("This model is a bare encoder with no head. Fine-tune it with init=, or ask for --vectors.")
        return self._stream(iter(inputs), batch_size, vectors, self._search(options))

    def _stream(self, inputs: Iterator[Any], size: int, vectors: bool, search: Any) -> Iterator[Prediction]:
        done, cut = 0, []
        while examples := [self.example(item) for item in islice(inputs, size * _SORTED_BATCHES if size > 1 else 1)]:
            order = sorted(range(len(examples)), key=lambda index: sum(map(len, examples[index].texts)))
            results: dict[int, Prediction] = {}
            for start in range(0, len(order), size):
                rows = order[start : start + size]
                batch = [examples[row] for row in rows]
                with evaluating(self.module):
                    predictions = self.task.predict(self.module, batch, search, [done + row for row in rows])
                    if vectors:
                        for prediction, vector in zip(predictions, self._summaries(batch), strict=True):
                            prediction["vector"] = vector
                results.update(zip(rows, predictions, strict=True))
            cut += [done + row + 1 for row, example in enumerate(examples) if self._is_cut(example)]
            yield from (results[row] for row in range(len(examples)))
            done += len(examples)
        if cut:
            limit = self.task.text.max_length
            notice(f"Cut {counted(len(cut), 'input')} to the model's {limit} tokens, first number {cut[0]}.")

    def _is_cut(self, example: Example) -> bool:
        if self.task.targets in ("tags", "stream", "sentences") or not example.texts:  # These read it all.
            return False
        # No token is shorter than a character, so only a long text needs to be encoded again.
        long = sum(map(len, example.texts)) + len(example.texts) >= self.task.text.max_length - 1
        return long and bool(self.task.text.encode(example)["cut"][0])

    def _summaries(self, examples: list[Example]) -> list[list[float]]:
        batch = self.task.batch_for(self.module, [self.task.encode_inputs(example) for example in examples])
        return list(self.module.encode(batch).summary.tolist())

    def attention(self, item: Any) -> list[AttentionMap]:
        """The weights of each attention module for one input; none if the model does not attend."""
        with evaluating(self.module):
            row = self.task.attention_inputs(self.example(item))
            return self.task.attend(self.module, self.task.batch_for(self.module, [row]))

    def _search(self, options: dict[str, Any]) -> Search | None:
        """The task's own search, changed only as far as the given options need."""
        given = {name: value for name, value in options.items() if value is not None}
        for name in given:
            if name not in options_of(Search):
                raise ConfigError(f"{name}: no such option of predict. {suggest(name, options_of(Search))}")
            if self.task.search is None:
                raise ConfigError(f"{name}: this model does not generate text, so it has no search.")
        if self.task.search is None:
            return None
        implied: dict[str, Any] = {}
        if given.get("temperature") or "top_k" in given or "top_p" in given:
            implied = {"beam": 1, "temperature": self.task.search.temperature or 1.0}
        elif "beam" in given or "n_best" in given:
            implied = {"beam": max(self.task.search.beam, given.get("n_best", 1)), "temperature": 0.0}
        return dataclasses.replace(self.task.search, **implied | given)

    def example(self, item: Any) -> Example:
        """An input in any of the forms that `predict` takes."""
        reader = self.task.reader
        if isinstance(item, Example):
            return item
        if (example := self.task.inputs[0].example(item)) is not None:
            return example
        if isinstance(item, Mapping) and isinstance(reader, TableReader) and reader.input_columns:
            cells = [as_cell(value) for value in item.values()]
            table = Table("the input", [str(name) for name in item], lambda: iter([(1, cells)]))
            return next(reader.inputs(table))[2]
        if "columns" in self.task.fields:
            raise DataError(f"This model reads rows with the columns {', '.join(reader.input_columns)}.")
        if isinstance(item, str):
            return Example(texts=(item,))
        if isinstance(item, Sequence) and all(isinstance(text, str) for text in item):
            if self.task.targets == "tags":
                return Example(texts=(" ".join(item),), words=tuple(item))
            return Example(texts=tuple(item) or ("",))
        raise DataError(f"This model reads text, but got {type(item).__name__} {item!r:.60}.")
