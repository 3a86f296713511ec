"""Texts to aligned token ids."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import regex

from framework.core.arrays import Arrays
from framework.core.inputs import TextInput
from framework.core.registry import Part, register
from framework.data.buckets import to_bucket
from framework.data.example import Example
from framework.data.fields.converter import Converter
from framework.data.fields.field import Attribution, InputField, Windows, ragged_mask
from framework.data.fields.row_form import RowForm
from framework.data.fields.rows import RowConverter
from framework.data.input_readers import TextReader
from framework.data.reader import Reader
from framework.data.store import Row, padded
from framework.text import Tokenizer, Usage
from framework.text.published import published_settings
from framework.text.tokenizer import Framing
from framework.text.windows import split_evenly

_VISIBLE = regex.compile(r"[^\s\p{Z}\p{Cc}\p{Cf}]")
_REMEMBERED = 1024  # Texts. Windows, notices and the batch all need the tokens of an input.


@register("input", "text")
class TextField(InputField):
    """Frames texts as their tokenizer says, usually `[START] first [END] second [END]`, cut to the maximum length."""

    saved_as, needs_parts = "tokenizer", ("tokenizer",)

    def __init__(self, tokenizer: Tokenizer, reader: Reader, usage: Usage = Usage.READ) -> None:
        assert isinstance(reader, TextReader), "A reader that gives text extends TextReader."
        self.tokenizer, self.max_length, self.keep = tokenizer, reader.max_length, reader.keep
        self.running, self.fixed_length = usage is Usage.STREAM, reader.fixed_length
        self.encoding = reader.encoding
        self.ids = lru_cache(_REMEMBERED)(tokenizer.encode)

    @classmethod
    def for_task(cls, reader: Reader, parts: Mapping[str, Part[Any]], usage: Usage) -> "TextField":
        return cls(parts["tokenizer"](usage), reader, usage)

    @property
    def pad(self) -> int:
        """The tokenizer's padding id."""
        return self.tokenizer.special.pad

    @property
    def keeps_tail(self) -> bool:
        """Whether a text that must be cut loses its head. Unless `data.keep` names an end, a checkpoint may say."""
        side = published_settings(self.tokenizer, "tokenizer").get("truncation_side")
        return self.keep == "tail" or (self.keep == "all" and side == "left")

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
        own = self.tokenizer
        return TextInput(own.tokens, self.max_length, self.running, self.pad, self.encoding, own.idf, own.parts)

    def fit(self, examples: Iterable[Example]) -> None:
        """Learn the vocabulary."""
        self.tokenizer.fit(text for example in examples for text in example.texts)
        self.ids.cache_clear()

    def state(self) -> Any:
        """What was learned."""
        return self.tokenizer.state()

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.tokenizer.restore(state)
        self.ids.cache_clear()

    def inherits_from(self, source: InputField) -> bool:
        return True

    def encode(self, example: Example) -> Row:
        """The ids of an example's texts."""
        return self.frame([self.ids(text) for text in example.texts])

    def collate(self, rows: Sequence[Row], rng: np.random.Generator | None) -> Row:
        return {"tokens": padded([row["tokens"] for row in rows], self.max_length * self.fixed_length, self.pad)}

    def bucketed(self, batch: Arrays) -> Arrays:
        return {"tokens": to_bucket(batch["tokens"], self.pad, self.max_length)}

    def compact(self, ids: Sequence[int] | np.ndarray) -> np.ndarray:
        """Ids in the smallest type that holds the vocabulary."""
        size = len(self.tokenizer.tokens)
        return np.array(ids, np.uint8 if size <= 1 << 8 else np.uint16 if size <= 1 << 16 else np.int32)

    def frame(self, parts: Sequence[Sequence[int]]) -> Row:
        """`tokens`, how many were `cut`, and for a pair the `segments`. The longer text is cut first."""
        before, between, after = self.framing
        room = self._room(len(parts))
        kept = [0] * len(parts)
        for done, index in enumerate(sorted(range(len(parts)), key=lambda i: len(parts[i]))):
            kept[index] = min(len(parts[index]), room // (len(parts) - done))
            room -= kept[index]
        ids = list(before)
        for number, (part, count) in enumerate(zip(parts, kept, strict=True), 1):
            ids.extend(part[len(part) - count :] if self.keeps_tail else part[:count])
            ids.extend(between if number < len(parts) else after)
        ids = ids or [self.tokenizer.special.end]  # Without a frame, an empty text would leave nothing to read.
        row = {"tokens": self.compact(ids), "cut": np.array([sum(map(len, parts)) - sum(kept)], np.int32)}
        if len(parts) > 1:
            row["segments"] = (np.arange(len(ids)) >= len(before) + kept[0] + len(between)).astype(np.uint8)
        return row

    def _room(self, texts: int) -> int:
        """How many tokens so many texts may have together."""
        return max(0, self.max_length - self.before - len(self.framing.between) * (texts - 1) - self.after)

    def converter(self, reader: Reader) -> RowConverter:
        return RowConverter(reader)

    def form(self, converter: Converter, columns: Mapping[str, Any]) -> RowForm:
        return RowForm(converter, columns)

    def windows(self, example: Example) -> Windows:
        """The longer text is cut into even pieces, each beside the other text, and so on until all fit."""
        lengths, room = [len(self.ids(text)) for text in example.texts], self._room(len(example.texts))
        if self.keep != "all" or sum(lengths) <= room:
            return [(example, 1.0)]
        longer = lengths.index(max(lengths))
        spare = max(1, room - min(sum(lengths) - lengths[longer], room // 2))
        pieces = split_evenly(example.texts[longer], max(2, math.ceil(1.1 * lengths[longer] / spare)))
        sizes = [len(self.ids(piece)) for piece in pieces]
        if len(pieces) < 2 or not any(sizes):  # One character may be more tokens than there is room for.
            return [(example, 1.0)]
        found, total = [], sum(sizes)
        for piece, size in zip(pieces, sizes, strict=True):
            part = replace(example, texts=(*example.texts[:longer], piece, *example.texts[longer + 1 :]))
            found += [(window, share * size / total) for window, share in self.windows(part) if size]
        return found

    def is_empty(self, example: Example) -> bool:
        return not any(map(_VISIBLE.search, example.texts))

    def notices(self, example: Example) -> list[str]:
        ids = [token for text in example.texts for token in self.ids(text)]
        unknown = ids.count(self.tokenizer.special.unknown)
        if unknown == len(ids) and not self.is_empty(example):
            return ["The model knows no token of this text."]
        if unknown > len(ids) / 2:
            return [f"The model does not know {unknown:,} of the {len(ids):,} tokens of this text."]
        return []

    def left_out(self, example: Example) -> str:
        length, room = sum(len(self.ids(text)) for text in example.texts), self._room(len(example.texts))
        end = "last" if self.keeps_tail else "first"
        return f"The model read only the {end} {room:,} of {length:,} tokens." if length > room else ""

    def position_names(self, batch: Arrays) -> list[str]:
        return [self.tokenizer.tokens[token] for token in batch["tokens"][0].tolist() if token != self.pad]

    def explain(self, example: Example, windows: Sequence[Attribution]) -> dict[str, Any]:
        """A blank text has the padding token in place of each of its own, between the same start and end."""
        frame, found = [] if self.running else [token for part in self.framing for token in part], []
        for window in windows:
            ids = window.batch["tokens"][0]
            own = ~np.isin(ids, [*frame, self.pad])
            own[window.read or len(ids) :] = False
            blank = {"tokens": np.where(own, self.pad, ids)[None]}
            if "spelling" in window.batch:
                blank["spelling"] = np.zeros_like(window.batch["spelling"])
            weights = window.of_positions(blank)
            found += [{"token": self.tokenizer.tokens[ids[at]], "weight": weights[at]} for at in np.flatnonzero(own)]
        return {"tokens": found}

    def sample(self, rows: int, length: int, rng: np.random.Generator) -> Arrays:
        length = min(length, self.max_length)
        real = ragged_mask(rows, length, rng)
        ids = rng.choice(np.setdiff1d(np.arange(len(self.tokenizer.tokens)), [self.pad]), real.shape)
        return {"tokens": np.where(real, ids, self.pad), "segments": real * (np.arange(length) > length // 2) * 1}

    def free_lengths(self) -> dict[str, str]:
        return {"tokens": "length", "segments": "length"}
