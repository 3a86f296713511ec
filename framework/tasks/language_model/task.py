"""The next token of running text."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from framework.core.arrays import Arrays
from framework.core.errors import ConfigError, DataError
from framework.core.registry import register
from framework.data import Example, TextReader
from framework.data.store import Row, Split, padded
from framework.decoding import Search
from framework.tasks.backends import Network
from framework.tasks.batches import Parts, Rng
from framework.tasks.generation import continue_prompts, published_search, tokenizing, written
from framework.tasks.language_model.view import LanguageModelView
from framework.tasks.questions import Question, log_odds
from framework.tasks.reporting import Prediction
from framework.tasks.task import Loss, Tally, Task
from framework.text import Usage

if TYPE_CHECKING:
    from torch import Tensor, nn

    from framework.models import SequenceModel
    from framework.nn import Batch

# A model that carries its state is scored on stretches of this many windows, each from a fresh state. That
# makes the score the same for any batch size and any number of devices. Training starts afresh as often, at
# random: a model that has never seen a fresh state can fail on one, and every prompt begins with one.
_SCORED_WINDOWS = 16
_MOST_LOGITS = 1 << 28  # In a batch that is scored. A published model has long windows and a large vocabulary.


@register("task", "language_model")
class LanguageModelling(Task):
    """Predict each next token of one continuous text, in windows of `data.max_length`.

    Options:
        carry_state: A recurrent encoder starts each window from the state that the last one left, and the
            gradient stops there (truncated backpropagation through time).
    """

    view = LanguageModelView
    targets = "stream"
    needs = "running text"
    usage = Usage.STREAM
    predicts = "token"
    needs_causal = True
    usual_steps = 1000
    usual_models: ClassVar = {"text": "llama"}
    from_layers = ("carries",)
    rows_are_examples, needs_tensors, writes_lines = False, False, True
    reader: TextReader

    def __init__(self, parts: Parts, *, carry_state: bool = True) -> None:
        super().__init__(parts)
        self.reports = {"loss": False, "perplexity": False, "bits_per_character": False}
        self.search: Search = Search(temperature=0.8, max_tokens=200)
        self.carry_state = carry_state

    @classmethod
    def scoring(cls, settings: Mapping[str, Any], monitor: str) -> dict[str, Any]:
        per_token = monitor != "val/bits_per_character"
        return super().scoring(settings, monitor) | (tokenizing(settings) if per_token else {})

    def output_meaning(self) -> str:
        return "tokens"

    def adopt(self, states: Mapping[str, Any]) -> None:
        super().adopt(states)
        self.search = published_search(self.text.tokenizer, self.search)

    @cached_property
    def carries(self) -> bool:
        """Whether the state goes on from one window to the next."""
        embedding, encoder = self.parts["embedding"], self.parts["encoder"]
        placeless = embedding.options.get("positions", "none") in ("auto", "none")
        return bool(self.carry_state and placeless and encoder.component.has_fixed_state(encoder.options))

    def training_data(self, name: str, examples: Any) -> Any:
        return (Example(texts=(_running_text(example),)) for example in examples)

    def encode(self, example: Example) -> list[Row]:
        text = _running_text(example)
        ids = self.text.compact(self.text.tokenizer.encode_long(text))
        return [{"tokens": ids, "characters": np.array([len(text)], np.int64)}]

    def plan(self, split: Split, rng: Rng) -> Sequence[Any]:
        """Each batch is an array of (start, length) in the stream of tokens."""
        total, window = len(split.values["tokens"]) - 1, self.reader.max_length
        if total < 1:
            raise DataError("A split of the text has fewer than two tokens. Give more text, or set data.val.")
        tokens = self.reader.batch_tokens
        size = max(1, tokens // window) if tokens else self.reader.rows_in_a_batch()
        if rng is None:
            if self.carries:
                window *= _SCORED_WINDOWS
            else:
                size = min(size, max(1, _MOST_LOGITS // (window * len(self.text.tokenizer.tokens))))
            starts = np.arange(0, total, window)
            spans = np.stack([starts, np.minimum(window, total - starts)], 1)
            return np.split(spans, range(size, len(spans), size))
        # Each epoch shifts the windows, so that every token is seen at every place in one.
        window = min(window, total)
        count = max(1, total // window - 1)
        size = min(size, count)
        starts = rng.integers(total - count * window + 1) + window * np.arange(count)
        used = count // size * size
        # A row that carries its state must find its text continued in the same row of the next batch.
        grid = starts[:used].reshape(size, -1).T if self.carries else rng.permutation(starts)[:used]
        grid = grid.reshape(-1, size)
        return np.stack([grid, np.full_like(grid, window)], -1)  # type: ignore[return-value]

    def collate(self, split: Split, item: Any, rng: Rng) -> Arrays:
        stream, spans = split.values["tokens"], item.tolist()
        following = padded([stream[start + 1 : start + length + 1] for start, length in spans], fill=-1).ravel()
        real = np.flatnonzero(following >= 0)
        tokens = padded([stream[start : start + length] for start, length in spans], fill=self.text.pad)
        batch = {"tokens": tokens, "real": real, "following": following[real]}
        if rng is None:
            batch["characters"] = np.array(len(real) * split.values["characters"].sum() / len(stream), np.float32)
        elif self.carries:
            batch["fresh"] = rng.random((len(tokens), 1)) < 1 / _SCORED_WINDOWS
        return batch

    def in_few_shapes(self, batch: Arrays, filler: bool = True) -> Arrays:
        """All its batches have one shape already, but for the last that is scored."""
        return batch

    def build(self) -> SequenceModel:
        from framework.models import LanguageModel

        embedding, encoder, _ = self.build_reader()
        if not encoder.causal:
            raise ConfigError(
                f'encoder: a language model needs a causal encoder, and this "{self.parts["encoder"].name}" is '
                "not one: reading both ways, it would see the answer. Try model=lstm or model=transformer_lm."
            )
        vocabulary, table = len(self.text.tokenizer.tokens), embedding.token_table()
        head = self.build_head("head", "token", encoder.output_width, vocabulary, table)
        return LanguageModel(embedding, encoder, head, None if self.carries else self.reader.max_length)

    def loss(self, model: SequenceModel, batch: Batch, state: Any = None) -> Loss:
        from framework.nn.state import map_state

        if state is not None:
            initial = model.encoder.initial_state(len(batch["fresh"]))
            state = map_state(partial(_restarted, batch["fresh"]), state, initial)
        encoding = model.encoder(*model.embedding(batch), state)
        total = model.head.loss(encoding.states.flatten(0, 1).index_select(0, batch["real"]), batch["following"])
        carried = map_state(lambda part: part.detach(), encoding.state) if self.carries else None
        return Loss(total, len(batch["real"]), len(batch["real"]), carried)

    def tally(self, model: Network, batch: Batch, quick: bool) -> Tally:
        loss = self.backend(model).token_loss(batch["tokens"][:, :0], batch["tokens"], batch)
        return {"loss": loss, "tokens": len(batch["real"]), "characters": batch["characters"].item()}

    def metrics(self, tally: Tally) -> dict[str, float]:
        loss, bits = tally["loss"] / tally["tokens"], tally["loss"] / tally["characters"] / math.log(2)
        return {"loss": loss, "perplexity": math.exp(min(loss, 700)), "bits_per_character": bits}

    def _prompt(self, example: Example) -> list[int]:
        """A published model's prompt opens as its texts did. For any other, an empty one is the start of a line."""
        tokenizer = self.text.tokenizer
        ids = tokenizer.encode(" ".join(example.texts))
        if tokenizer.stop_tokens:
            return [*tokenizer.framing.before, *ids] or [max(tokenizer.special.start, 0)]
        return ids or tokenizer.encode("\n") or [tokenizer.special.start]

    def predict(
        self, model: Network, examples: Sequence[Example], search: Any, numbers: Sequence[int]
    ) -> list[Prediction]:
        tokenizer = self.text.tokenizer
        prompts = [self._prompt(example) for example in examples]
        limits = [search.max_tokens] * len(prompts)
        found = continue_prompts(self.backend(model), tokenizer, prompts, limits, search, numbers, endless=True)
        predictions = []
        for prompt, hypotheses in zip(prompts, found, strict=True):
            skip = len(tokenizer.decode(prompt))  # Decoded along, for the right spacing after the prompt.
            predictions.append(written([(tokenizer.decode(prompt + h)[skip:], s) for h, s in hypotheses], search))
        return predictions

    def details(self, model: Network, tally: Tally) -> dict[str, Any]:
        return {"samples": [("", self.predict(model, [Example()], self.search, [0])[0]["prediction"], "")]}

    def notices(self, example: Example) -> list[str]:
        found, length, context = self.text.notices(example), len(self._prompt(example)), self.reader.max_length
        if length > context and not self.carries:
            found.append(f"The model read only the last {context:,} of {length:,} tokens.")
        return found

    def source_of(self, batch: Batch) -> Any:
        return batch["tokens"][:, : self.text.max_length // 2].clip(1)

    def inspected(self, example: Example) -> Arrays:
        return self.stack([{"tokens": np.array(self._prompt(example)[-self.reader.max_length :])}])

    def question(self, model: nn.Module, example: Example, prediction: Prediction, target: str | None) -> Question:
        batch, tokenizer = self.inspected(example), self.text.tokenizer
        ids = tokenizer.encode(target) if target else [int(model(self.backend(model).place(batch))[0, -1].argmax())]
        name = f"the log-odds that {tokenizer.tokens[ids[0]]!r} comes next"
        return Question(name, [(batch, 1.0)], lambda logits: log_odds(logits[:, -1], ids[0]))


def _restarted(rows: Tensor, carried: Tensor, initial: Tensor | None) -> Tensor:
    """A part of a state, in which the chosen rows are initial ones again. No initial state stands for zeros."""
    return carried.where(~rows.view(-1, *[1] * (carried.ndim - 1)), 0 if initial is None else initial)


def _running_text(example: Example) -> str:
    """Examples that stand alone, such as the rows of a table, become lines."""
    return " ".join(example.texts) + ("\n" if example.document is None else "")
