"""A text as a bag of words, of runs of words, and of runs of characters."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, Literal

from framework.core.errors import ConfigError
from framework.core.options import Count
from framework.core.registry import register
from framework.text.scripts import join_words, split_words
from framework.text.tokenizer import SplittingTokenizer, Usage, VocabularySize
from framework.text.vocabulary import SPECIAL_NAMES, Vocabulary

_PIECE = "##"  # It starts a run of characters, which no word can be mistaken for.
_MOST_PIECES = 32  # Of one word.
_MANY = 500_000
_PLENTY = 2_000_000  # Words and runs in the training texts. With more, whole words say all that their pieces would.


@register("tokenizer", "ngrams")
@dataclass(eq=False, kw_only=True)
class NgramTokenizer(SplittingTokenizer):
    """Each word and each run of neighbouring words, once however often it occurs. In Chinese a character is a word.

    Options:
        min_count: The fewest texts that a token must occur in. Null is 1, and 2 once they hold 500,000 tokens.
        order: The most words in a run.
        characters: The lengths of the runs of characters that are learned too, such as `[3,4]`. An unknown word is
            read as those, and `embedding=tf_idf` adds them to a known one. A million words or more need none.
    """

    vocab_size: VocabularySize | None = 300_000
    min_count: Count | None = 2  # type: ignore[assignment]
    unknown: Literal["keep", "drop"] = "drop"
    order: Count = 2
    characters: list[Count] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.usage is not Usage.READ:
            raise ConfigError('tokenizer: a text cannot be put together again from "ngrams". Choose another.')
        self._texts = 0
        self._counts: list[int] = []  # In how many texts each ordinary token occurs.

    def split(self, text: str) -> Sequence[str]:
        words = split_words(text, segment_chinese=False)
        runs = (
            map(" ".join, zip(*(words[n:] for n in range(size)), strict=False)) for size in range(1, self.order + 1)
        )
        return [run for run in dict.fromkeys(chain.from_iterable(zip_longest(*runs))) if run]

    def join(self, tokens: list[str]) -> str:
        return join_words(token for token in tokens if " " not in token and not token.startswith(_PIECE))

    def _pieces(self, token: str) -> list[str]:
        if len(token) < 2 or " " in token or token.startswith(_PIECE):
            return []
        word = f"<{token[:_MOST_PIECES]}>"
        runs = (word[start : start + size] for size in self.characters or () for start in range(len(word) + 1 - size))
        return [_PIECE + run for run in dict.fromkeys(runs)][:_MOST_PIECES]

    def learn(self, texts: Iterable[str]) -> Vocabulary:
        counts: Counter[str] = Counter()
        self._texts = 0
        for text in texts:
            counts.update(self.split(text))
            self._texts += 1
        least = self.min_count or (1 if counts.total() < _MANY else 2)
        if self.characters and counts.total() <= _PLENTY:
            for token, count in list(counts.items()):
                counts.update(dict.fromkeys(self._pieces(token), count))
        vocabulary = Vocabulary.from_counts(counts, self.vocab_size, least)
        self._counts = [min(counts[token], self._texts) for token in vocabulary.ordinary]
        return vocabulary

    def _known_pieces(self, token: str) -> list[int]:
        return [known for known in self.vocabulary.ids(self._pieces(token)) if known != self.special.unknown]

    def encode(self, text: str) -> list[int]:
        if not self.characters:
            return super().encode(text)
        tokens, unknown = self.split(self.clean(text)), self.special.unknown
        otherwise = [unknown] if self.unknown == "keep" else []
        ids: list[int] = []
        for token, known in zip(tokens, self.vocabulary.ids(tokens), strict=True):
            ids += [known] if known != unknown else self._known_pieces(token) or otherwise
        return ids

    def idf(self) -> Sequence[float]:
        counts = [self._texts] * len(SPECIAL_NAMES) + self._counts
        return [1 + math.log((1 + self._texts) / (1 + count)) for count in counts] if self._counts else ()

    def parts(self) -> Mapping[int, Sequence[int]]:
        if not any(token.startswith(_PIECE) for token in self.vocabulary.ordinary):
            return {}
        numbered = enumerate(self.vocabulary.ordinary, len(SPECIAL_NAMES))
        return {number: pieces for number, token in numbered if (pieces := self._known_pieces(token))}

    def state(self) -> dict[str, Any]:
        return super().state() | {"texts": self._texts, "counts": self._counts}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._texts, self._counts = state.get("texts", 0), state.get("counts", [])
