"""Tokens to ids, by falling frequency."""

from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import NamedTuple


class Special(NamedTuple):
    """The ids that stand for no text. A tokenizer that lacks one of these tokens gives it -1."""

    pad: int = 0
    unknown: int = 1
    start: int = 2
    end: int = 3
    mask: int = 4


SPECIAL_NAMES = ("[PAD]", "[UNK]", "[START]", "[END]", "[MASK]")


class Vocabulary:
    """The special tokens, then the ordinary ones. Text that spells a special token is ordinary text."""

    def __init__(self, ordinary: Iterable[str] = ()) -> None:
        self.ordinary = list(ordinary)
        self.tokens = [*SPECIAL_NAMES, *self.ordinary]
        self._ids = {token: index for index, token in enumerate(self.ordinary, len(SPECIAL_NAMES))}

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], size: int | None, min_count: int) -> "Vocabulary":
        """Keep the most frequent tokens, ties in code-point order. `size` includes the special tokens."""
        frequent = [token for token, count in counts.items() if count >= min_count]
        frequent.sort(key=lambda token: (-counts[token], token))
        return cls(frequent if size is None else frequent[: size - len(SPECIAL_NAMES)])

    def ids(self, tokens: Iterable[str]) -> list[int]:
        """Look tokens up; one that is not there gets the unknown id."""
        return list(map(self._ids.get, tokens, repeat(Special().unknown)))
