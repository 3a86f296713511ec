"""What a saved model and an export both do: predictions and scores for Python values. It needs no torch."""

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from framework.core.errors import ConfigError, DataError, suggest
from framework.core.messages import counted, notice
from framework.core.options import Count, check_value, options_of
from framework.data import Example
from framework.data.frames import frame_file, is_frame
from framework.decoding import Search
from framework.inference.inputs import example_of, items_of
from framework.inference.scores import score
from framework.store.saved_model import SavedModel
from framework.tasks.evaluation import evaluating
from framework.tasks.task import Prediction, Task

_SORTED_BATCHES = 16  # So many batches are read ahead and sorted by length.


def open_model(
    saved: SavedModel, device: str = "auto", config: Mapping[str, Any] | None = None, fast: bool = True
) -> "Predictor":
    """An export or a torch model, as the folder holds. `config` may change how data is read."""
    if saved.export:
        from framework.inference.onnx import ExportedModel

        return ExportedModel(saved, device, config)
    from framework.inference.torch_model import Model

    return Model(saved, device, config, fast)


class Predictor:
    """A trained model with its tokenizer, labels and statistics."""

    config: Mapping[str, Any]
    task: Task
    module: Any

    def predict(self, inputs: Any, *, batch_size: int = 64, **options: Any) -> list[Prediction]:
        """A prediction for each input, or for each row of a data frame or a dict of columns.

        An input is a text, a pair of texts, a list of words to tag, a row as a dict of its columns, or an
        image as a path, a PIL image or an array of bytes. `vectors=True` adds the encoder's summary. A model
        that generates also takes the fields of `Search`: `beam`, `n_best`, `length_penalty`, `temperature`,
        `top_k`, `top_p`, `seed` and `max_tokens`.

        A model of series takes a table or its path. It gives a class for each series, or a forecast for each step.
        """
        return list(self.stream(inputs, batch_size=batch_size, **options))

    def stream(
        self, inputs: Any, *, batch_size: int = 64, vectors: bool = False, **options: Any
    ) -> Iterator[Prediction]:
        """As `predict`, but lazily, for inputs that do not fit in memory."""
        if not isinstance(batch_size, int) or batch_size < 1:
            check_value("batch_size", Count, batch_size)
        self.check(vectors)
        return self._stream(iter(items_of(self.task, inputs)), batch_size, vectors, self.search_for(options))

    def evaluate(self, data: Any = None, *, split: str | None = None) -> dict[str, float]:
        """The metrics on a file or a data frame, named as in a run: `test/accuracy`, for example.

        Without `data` they are those of the model's own `split`: by default its test split or, if it has none,
        its validation split.
        """
        self.check()
        if data is None:
            return score(self.task, self.module, split).metrics
        if not is_frame(data):
            if not isinstance(data, str | os.PathLike):
                raise DataError(f"evaluate takes the path of a file or a data frame, but got {type(data).__name__}.")
            source = {split or "test": os.fspath(data)}
        elif hasattr(self.task.reader, "input_columns"):
            source = {split or "test": str(frame_file(data)), "encoding": "utf-8"}
        else:
            name = self.config["data"]["name"]
            raise DataError(f'This model reads "{name}" data, which is no table. Give evaluate a path.')
        return score(self.task.on_data(source), self.module, split).metrics

    @property
    def _is_bare(self) -> bool:
        # Training refuses a single class, so only an import has one. A tagger or a set of labels may well.
        return self.task.targets == "label" and len(getattr(self.task.fields.get("labels"), "names", ())) == 1

    def check(self, vectors: bool = False) -> None:
        """Refuse to predict with a model that has no head, or to give vectors where there are none."""
        if vectors and self.task.targets == "future":
            raise ConfigError("vectors: a forecast has a line for each step, and a step has no vector.")
        if not vectors and self._is_bare:
            raise DataError("This model is a bare encoder with no head. Fine-tune it with init=, or ask for --vectors.")

    def _stream(self, inputs: Iterator[Any], size: int, vectors: bool, search: Any) -> Iterator[Prediction]:
        done, cut = 0, []
        while examples := [self.example(item) for item in islice(inputs, size * _SORTED_BATCHES if size > 1 else 1)]:
            answers = self.answer(examples, range(done, done + len(examples)), search, size, vectors)
            cut += [done + row + 1 for row, example in enumerate(examples) if self._is_cut(example)]
            yield from chain.from_iterable(answers)
            done += len(examples)
        if cut:
            limit = self.task.text.max_length
            notice(f"Cut {counted(len(cut), 'input')} to the model's {limit} tokens, first number {cut[0]}.")

    def answer(
        self, examples: Sequence[Example], numbers: Sequence[int], search: Any, size: int = 64, vectors: bool = False
    ) -> list[list[Prediction]]:
        """For each example its one prediction, or the steps of its forecast. `numbers` seed any sampling."""
        answers: dict[int, list[Prediction]] = {}
        for rows in self.batches([sum(map(len, example.texts)) for example in examples], size):
            batch = [examples[row] for row in rows]
            with evaluating(self.module):
                if vectors and self._is_bare:  # Its answer is known, so one pass is enough.
                    label = self.task.fields["labels"].names[0]
                    predictions = [{"prediction": label, "probabilities": {label: 1.0}} for _ in rows]
                else:
                    predictions = self.task.predict(self.module, batch, search, [numbers[row] for row in rows])
                for prediction, vector in zip(predictions, self._summaries(batch) if vectors else (), strict=False):
                    prediction["vector"] = vector
            for row, prediction in zip(rows, predictions, strict=True):
                answers[row] = prediction["steps"] if self.task.targets == "future" else [prediction]
        return [answers[row] for row in range(len(examples))]

    def batches(self, lengths: Sequence[int], size: int) -> list[list[int]]:
        """The numbers of the inputs that go together, given their lengths in characters."""
        order = sorted(range(len(lengths)), key=lengths.__getitem__)
        return [order[start : start + size] for start in range(0, len(order), size)]

    def _is_cut(self, example: Example) -> bool:
        if self.task.targets in ("tags", "stream", "sentences") or not example.texts:  # These read it all.
            return False
        # No token is shorter than a byte, so only a long text needs to be encoded again.
        long = sum(len(text.encode(errors="ignore")) + 3 for text in example.texts) >= self.task.text.max_length
        return long and bool(self.task.text.encode(example)["cut"][0])

    def _summaries(self, examples: list[Example]) -> list[list[float]]:
        batch = self.task.batch_for(self.module, [self.task.encode_inputs(example) for example in examples])
        return list(self.module.encode(batch).summary.tolist())

    def search_for(self, options: dict[str, Any]) -> Search | None:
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
        if self.task.reader.gives == "series" and not isinstance(item, Example):
            return self.example(next(iter(items_of(self.task, item))))
        return example_of(self.task, item)
