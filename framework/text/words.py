"""Tokenizers whose tokens are whole words or single characters."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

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
