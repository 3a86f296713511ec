"""Tokenizers whose tokens are whole words, runs of them, or single characters."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Literal

import numpy as np

from framework.core.errors import ConfigError
from framework.core.options import Count
from framework.core.registry import register
from framework.text.scripts import join_words, mark_spacing, split_words
from framework.text.tokenizer import SplittingTokenizer, Usage, VocabularySize
from framework.text.vocabulary import SPECIAL_NAMES, Vocabulary

_LONG = 4096  # From so many characters on, arrays are quicker than a loop.


@register("tokenizer", "word")
@dataclass(eq=False, kw_only=True)
class WordTokenizer(SplittingTokenizer):
    """Words and punctuation marks. Chinese is segmented into words; it needs no spaces."""

    vocab_size: VocabularySize | None = 20_000

    def split(self, text: str) -> Sequence[str]:
        words = split_words(text)
        return words if self.usage is Usage.READ else mark_spacing(text, words)

    def join(self, tokens: list[str]) -> str:
        return join_words(tokens)


@register("tokenizer", "ngrams")
@dataclass(eq=False, kw_only=True)
class NgramTokenizer(SplittingTokenizer):
    """Each word and each run of neighbouring words, once however often it occurs. In Chinese a character is a word.

    Options:
        order: The most words in a run.
    """

    vocab_size: VocabularySize | None = 300_000
    min_count: Count = 2
    unknown: Literal["keep", "drop"] = "drop"
    order: Count = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.usage is not Usage.READ:
            raise ConfigError('tokenizer: a text cannot be put together again from "ngrams". Choose another.')

    def split(self, text: str) -> Sequence[str]:
        words = split_words(text, segment_chinese=False)
        runs = (
            map(" ".join, zip(*(words[n:] for n in range(size)), strict=False)) for size in range(1, self.order + 1)
        )
        return [run for run in dict.fromkeys(chain.from_iterable(zip_longest(*runs))) if run]

    def join(self, tokens: list[str]) -> str:
        return join_words(token for token in tokens if " " not in token)


@register("tokenizer", "char")
class CharTokenizer(SplittingTokenizer):
    """One token for each character, spaces included."""

    def split(self, text: str) -> Sequence[str]:
        return text

    def learn(self, texts: Iterable[str]) -> Vocabulary:
        counts: Counter[str] = Counter()
        for text in texts:
            if len(text) < _LONG:
                counts.update(text)
            else:
                tally = np.bincount(_code_points(text))
                counts.update({chr(code): int(tally[code]) for code in np.flatnonzero(tally).tolist()})
        return Vocabulary.from_counts(counts, self.vocab_size, self.min_count)

    def encode_long(self, text: str) -> np.ndarray:
        if len(text) < _LONG:
            return super().encode_long(text)
        codes, known = _code_points(self.clean(text)), _code_points("".join(self.vocabulary.ordinary))
        table = np.full(1 + int(max(codes.max(initial=0), known.max(initial=0))), self.special.unknown, np.int32)
        table[known] = np.arange(len(SPECIAL_NAMES), len(self.tokens))
        ids = table.take(codes)
        return ids if self.unknown == "keep" else ids[ids != self.special.unknown]


def _code_points(text: str) -> np.ndarray:
    if text.isascii():
        return np.frombuffer(text.encode("ascii"), np.uint8)
    return np.frombuffer(text.encode("utf-32-le"), "<u4")
