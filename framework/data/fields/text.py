"""Texts to aligned token ids."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from framework.core.inputs import TextInput
from framework.core.registry import Part, register
from framework.data.example import Example
from framework.data.fields.field import InputField
from framework.data.reader import TextReader
from framework.data.store import Row, padded
from framework.text import Tokenizer, Usage
from framework.text.tokenizer import Framing


@register("input", "text")
class TextField(InputField):
    """Frames texts as their tokenizer says, usually `[START] first [END] second [END]`, cut to the maximum length."""

    saved_as, needs_parts = "tokenizer", ("tokenizer",)

    def __init__(self, tokenizer: Tokenizer, reader: TextReader) -> None:
        self.tokenizer, self.max_length, self.keep = tokenizer, reader.max_length, reader.keep
        self.running, self.fixed_length = reader.targets == "stream", reader.fixed_length
        self.encoding = reader.encoding

    @classmethod
    def for_task(cls, reader: Any, parts: Mapping[str, Part[Any]], usage: Usage) -> "TextField":
        return cls(parts["tokenizer"](usage), reader)

    @property
    def pad(self) -> int:
        """The tokenizer's padding id."""
        return self.tokenizer.special.pad

    @property
    def framing(self) -> Framing:
        """The ids that `frame` puts round the texts."""
        return self.tokenizer.framing

    @property
    def before(self) -> int:
        """How many tokens `frame` puts before a text."""
        return len(self.framing.before)

    @property
    def after(self) -> int:
        """How many tokens `frame` puts after a text."""
        return len(self.framing.after)

    def describe(self) -> TextInput:
        """What the embedding needs to know."""
        return TextInput(self.tokenizer.tokens, self.max_length, self.running, self.pad, self.encoding)

    def fit(self, examples: Iterable[Example]) -> None:
        """Learn the vocabulary."""
        self.tokenizer.fit(text for example in examples for text in example.texts)

    def state(self) -> Any:
        """What was learned."""
        return self.tokenizer.state()

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.tokenizer.restore(state)

    def encode(self, example: Example) -> Row:
        """The ids of an example's texts."""
        return self.frame([self.tokenizer.encode(text) for text in example.texts])

    def collate(self, rows: Sequence[Row], rng: np.random.Generator | None) -> Row:
        return {"tokens": padded([row["tokens"] for row in rows], self.max_length * self.fixed_length, self.pad)}

    def example(self, item: Any) -> None:
        return None

    def compact(self, ids: Sequence[int] | np.ndarray) -> np.ndarray:
        """Ids in the smallest type that holds the vocabulary."""
        size = len(self.tokenizer.tokens)
        return np.array(ids, np.uint8 if size <= 1 << 8 else np.uint16 if size <= 1 << 16 else np.int32)

    def frame(self, parts: Sequence[Sequence[int]]) -> Row:
        """`tokens`, how many were `cut`, and for a pair the `segments`. The longer text is cut first."""
        before, between, after = self.framing
        room = max(0, self.max_length - len(before) - len(between) * (len(parts) - 1) - len(after))
        kept = [0] * len(parts)
        for done, index in enumerate(sorted(range(len(parts)), key=lambda i: len(parts[i]))):
            kept[index] = min(len(parts[index]), room // (len(parts) - done))
            room -= kept[index]
        ids = list(before)
        for number, (part, count) in enumerate(zip(parts, kept, strict=True), 1):
            ids.extend(part[:count] if self.keep == "head" else part[len(part) - count :])
            ids.extend(between if number < len(parts) else after)
        ids = ids or [self.tokenizer.special.end]  # Without a frame, an empty text would leave nothing to read.
        row = {"tokens": self.compact(ids), "cut": np.array([sum(map(len, parts)) - sum(kept)], np.int32)}
        if len(parts) > 1:
            row["segments"] = (np.arange(len(ids)) >= len(before) + kept[0] + len(between)).astype(np.uint8)
        return row
