"""A saved model or an export, ready to use: inputs go to its task, then to a back end, then to the task again."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING, Any

from framework.core.errors import ConfigError, DataError, suggest
from framework.core.messages import say
from framework.core.options import Count, check_value, options_of
from framework.core.traces import AttentionMap
from framework.data import Example
from framework.data.frames import frame_file, is_frame
from framework.decoding import Search
from framework.inference.loading import load_network
from framework.inference.scores import score, split_to_score
from framework.store.saved_model import SavedModel
from framework.tasks.backends import Backend, evaluating
from framework.tasks.reporting import Prediction

if TYPE_CHECKING:
    from framework.models import SequenceModel

_SORTED_BATCHES = 16  # So many batches are read ahead and sorted by length.


class Model:
    """A trained network with its tokenizer, labels and statistics. `config` may change how data is read.

    `module` is the torch module or, for an export, what runs in its place.
    """

    def __init__(
        self, saved: SavedModel, device: str = "auto", config: Mapping[str, Any] | None = None, fast: bool = True
    ) -> None:
        self.saved, self.config = saved, config or saved.config
        self.task = saved.task(self.config)
        self.module: Any = load_network(saved, self.task, device, fast)
        self._device, self._fast = device, fast

    def for_split(self, split: str | None) -> Model:
        """The model to score on a split. A refit has learned its validation rows, so there it is the one before."""
        own = all(self.config["data"].get(name) == self.saved.config["data"].get(name) for name in ("train", "val"))
        if self.saved.validated is self.saved or not own or split_to_score(self.task.reader, split) != "val":
            return self
        say("The validation split is scored with the model from before the refit, which has not seen it.")
        return Model(self.saved.validated, self._device, self.config, self._fast)

    def predict(self, inputs: Any, *, batch_size: int = 64, **options: Any) -> list[Prediction]:
        """A prediction for each input, or for each row of a data frame or a dict of columns.

        An input is a text, a pair of texts, a list of words to tag, a row as a dict of its columns, or an
        image as a path, a PIL image or an array of bytes. `vectors=True` adds the encoder's summary. With
        `min_probability`, a `prediction` that is less likely than that is None. A model
        that generates also takes the fields of `Search`: `beam`, `n_best`, `length_penalty`, `temperature`,
        `top_k`, `top_p`, `seed` and `max_tokens`.

        A model of series takes a table or its path. It gives a class for each series, or a forecast for each step.
        Where the model could not use all of an input, its prediction has `notices`.
        """
        return list(self.stream(inputs, batch_size=batch_size, **options))

    def stream(
        self,
        inputs: Any,
        *,
        batch_size: int = 64,
        vectors: bool = False,
        min_probability: float | None = None,
        **options: Any,
    ) -> Iterator[Prediction]:
        """As `predict`, but lazily, for inputs that do not fit in memory."""
        if not isinstance(batch_size, int) or batch_size < 1:
            check_value("batch_size", Count, batch_size)
        self.check(vectors, min_probability)
        lines = self._stream(iter(self.task.converter.items(inputs)), batch_size, vectors, self.search_for(options))
        return (self.unless_unsure(line, min_probability) for line in lines)

    def unless_unsure(self, line: Prediction, min_probability: float | None) -> Prediction:
        """A prediction, with None for its answer if that is not likely enough."""
        unsure = min_probability and line["prediction"] is not None and self.task.confidence(line) < min_probability
        return line | {"prediction": None} if unsure else line

    def evaluate(self, data: Any = None, *, split: str | None = None) -> dict[str, float]:
        """The metrics on a file or a data frame, named as in a run: `test/accuracy`, for example.

        Without `data` they are those of the model's own `split`: by default its test split or, if it has none,
        its validation split. `test/lower_accuracy` and `test/upper_accuracy` are the main score's 95% interval.
        If the model has seen some of the rows, `test/seen_rows` counts them, and `test/unseen_accuracy` and the
        like are the scores without them.
        """
        self.check()
        if data is None:
            model = self.for_split(split)
            return score(model.task, model.module, split).metrics
        if not is_frame(data):
            if not isinstance(data, str | os.PathLike):
                raise DataError(f"evaluate takes the path of a file or a data frame, but got {type(data).__name__}.")
            source = {split or "test": os.fspath(data)}
        elif self.task.reader.input_columns:
            source = {split or "test": str(frame_file(data)), "encoding": "utf-8"}
        else:
            name = self.config["data"]["name"]
            raise DataError(f'This model reads "{name}" data, which is no table. Give evaluate a path.')
        return score(self.task.on_data(source), self.module, split).metrics

    def explain(self, item: Any, target: str | None = None) -> dict[str, Any]:
        """The prediction for one input, with a `weight` for each of its `tokens`, `pixels`, `columns` or `steps`.

        `target` says what they explain. By default that is the prediction; or name a label, or the number of a word
        to tag, of a token that is written or of a step of a forecast.
        """
        module = self.layers()
        from framework.insight.attribution import attribute

        self.check()
        example, task = self.example(item), self.task
        (lines,) = self.answer([example], [0], task.search)
        with evaluating(module):
            question = task.question(module, example, lines[0], target)
        prediction = {task.parts["task"].name: lines} if task.answers_in_rows else lines[0]
        return prediction | {"target": question.name} | attribute(task, module, example, question)

    def attention(self, item: Any) -> list[AttentionMap]:
        """The weights of each attention module for one input; none if the model does not attend."""
        module = self.layers()
        with evaluating(module):
            return self.task.attend(module, self.task.backend(module).place(self.task.inspected(self.example(item))))

    def layers(self) -> SequenceModel:
        """The torch module to look into: of a blend, the first. An export has none."""
        if isinstance(self.module, Backend):
            raise ConfigError(
                "An export cannot show its attention, gates or gradients. Name the run that it came from."
            )
        from framework.insight.embedded import single_model

        return single_model(self.module)

    def check(self, vectors: bool = False, min_probability: float | None = None) -> None:
        """Refuse to predict with a model that has no head, or to use vectors or probabilities where there are none."""
        if min_probability is not None:
            if not self.task.has_probabilities or self.task.is_bare:
                raise ConfigError("min_probability: this model does not predict labels for whole inputs.")
            if isinstance(min_probability, bool) or not (
                isinstance(min_probability, Real) and 0 <= min_probability <= 1
            ):
                raise ConfigError(f"min_probability: found {min_probability!r}, but it should be from 0 to 1.")
        if vectors and self.task.answers_in_rows:
            raise ConfigError("vectors: this model gives a line for each step, and a step has no vector.")
        if not vectors and self.task.is_bare:
            raise DataError("This model is a bare encoder with no head. Fine-tune it with init=, or ask for --vectors.")

    def example(self, item: Any) -> Example:
        """An input in any of the forms that `predict` takes."""
        return self.task.converter.example(item)

    def _stream(self, inputs: Iterator[Any], size: int, vectors: bool, search: Search | None) -> Iterator[Prediction]:
        done = 0
        while examples := [self.example(item) for item in islice(inputs, size * _SORTED_BATCHES if size > 1 else 1)]:
            for lines in self.answer(examples, range(done, done + len(examples)), search, size, vectors):
                yield from lines
            done += len(examples)

    def answer(
        self,
        examples: Sequence[Example],
        numbers: Sequence[int],
        search: Search | None,
        size: int = 64,
        vectors: bool = False,
    ) -> list[list[Prediction]]:
        """For each example the lines of its prediction, which are one unless it is a table. `numbers` seed sampling."""
        task = self.task
        answers: dict[int, list[Prediction]] = {}
        for rows in self.batches(examples, size):
            batch = [examples[row] for row in rows]
            with evaluating(self.module):
                if task.is_bare:  # Its answer is known, so the pass for the vectors is enough.
                    found = [task.bare_answer() for _ in batch]
                else:
                    predictions = task.predict(self.module, batch, search, [numbers[row] for row in rows])
                    found = [task.qualified(*pair) for pair in zip(batch, predictions, strict=True)]
                if vectors:
                    self._add_vectors(batch, found)
            answers.update(zip(rows, map(task.lines, found), strict=True))
        return [answers[row] for row in range(len(examples))]

    def batches(self, examples: Sequence[Example], size: int = 64) -> list[list[int]]:
        """The numbers of the examples that go together."""
        return self.task.backend(self.module).batches([sum(map(len, example.texts)) for example in examples], size)

    def _add_vectors(self, examples: list[Example], predictions: list[Prediction]) -> None:
        """A vector is that of one window, as in the libraries that published encoders come from."""
        task = self.task
        batch = task.batch_for(self.module, [task.encode_inputs(example) for example in examples])
        summaries = task.backend(self.module).summary(batch).tolist()
        for example, prediction, vector in zip(examples, predictions, summaries, strict=True):
            prediction["vector"] = vector
            if (cut := task.inputs[0].left_out(example)) and cut not in (known := prediction.get("notices", [])):
                prediction["notices"] = [*known, f"{cut.removesuffix('.')} for the vector."]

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
