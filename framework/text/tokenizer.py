"""The contract of a tokenizer, and the pipeline that the trainable ones share."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from annotated_types import Gt

from framework.core.options import Count
from framework.text import cleaning
from framework.text.vocabulary import SPECIAL_NAMES, Special, Vocabulary

VocabularySize = Annotated[int, Gt(len(SPECIAL_NAMES))]

# Control characters, the soft hyphen, zero-width spaces, direction marks and the remains of undecodable bytes.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]")
_INVISIBLE_ASCII = {code: None if _INVISIBLE.match(chr(code)) else code for code in range(128)}


class Usage(Enum):
    """What the task does with text, which decides how much of its form must survive."""

    READ = "read"  # Only the tokens matter.
    WRITE = "write"  # Sentences are generated, so case and spacing matter.
    STREAM = "stream"  # Running text is generated, so line breaks and indentation matter too.


class Framing(NamedTuple):
    """The ids that stand before a text, between the two texts of a pair, and after the last text."""

    before: Sequence[int]
    between: Sequence[int]
    after: Sequence[int]


class Tokenizer(ABC):
    """Text to ids and back."""

    kind: ClassVar[str] = "tokenizer"
    special = Special()
    # The tokens with which a published model ends its text, `special.end` first. Only one that writes has any.
    stop_tokens: Sequence[int] = ()

    @property
    @abstractmethod
    def tokens(self) -> Sequence[str]:
        """Every token, in the order of the ids."""

    @property
    def framing(self) -> Framing:
        """How a model's input is framed: `[START] first [END] second [END]`."""
        return Framing([self.special.start], [self.special.end], [self.special.end])

    @abstractmethod
    def fit(self, texts: Iterable[str]) -> None:
        """Learn the vocabulary from the training texts."""

    @abstractmethod
    def encode(self, text: str) -> list[int]:
        """The ids of a text, with no start or end token."""

    def encode_word(self, word: str, first: bool) -> list[int]:
        """The ids of one word of a sentence that is already split. Unless it is the `first`, a space precedes it."""
        return self.encode(word)

    def encode_long(self, text: str) -> np.ndarray:
        """`encode` as an array, for a stretch of a corpus. A tokenizer may have a quicker way than a list."""
        return np.array(self.encode(text), np.int32)

    def idf(self) -> Sequence[float]:
        """Each token's inverse document frequency; none if they were not counted."""
        return ()

    def parts(self) -> Mapping[int, Sequence[int]]:
        """For tokens that have any, the ids of the tokens that they are made of."""
        return {}

    @abstractmethod
    def decode(self, ids: Iterable[int]) -> str:
        """Ordinary text."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that `fit` learned, as JSON values."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """Take back what `state` gave."""


@dataclass(eq=False)
class SplittingTokenizer(Tokenizer):
    """Cleans a text, splits it into tokens and looks them up. A subclass defines `split` and `join`.

    Options:
        vocab_size: The most tokens to keep, the five special ones included; null keeps all.
        min_count: Tokens seen less often in training are unknown.
        unknown: `keep` gives an unknown token its own id; `drop` leaves it out.
        lowercase: Null means yes, unless the task generates text.
        strip_html: Remove HTML tags and decode entities.
        strip_punctuation: Remove punctuation marks.
        stop_words: Words to remove: `english`, `chinese`, a file of words, or a list.
        spelling: Correct English spelling (needs the `spelling` extra).
    """

    usage: Usage = Usage.READ
    _: KW_ONLY
    vocab_size: VocabularySize | None = None
    min_count: Count = 1
    unknown: Literal["keep", "drop"] = "keep"
    lowercase: bool | None = None
    strip_html: bool = False
    strip_punctuation: bool = False
    stop_words: str | list[str] | None = None
    spelling: bool = False

    def __post_init__(self) -> None:
        self.vocabulary = Vocabulary()
        self._stop_words: frozenset[str] = frozenset()

    @abstractmethod
    def split(self, text: str) -> Sequence[str]:
        """The tokens of a cleaned text."""

    def join(self, tokens: list[str]) -> str:
        """The inverse of `split`."""
        return "".join(tokens)

    def learn(self, texts: Iterable[str]) -> Vocabulary:
        """The vocabulary of the cleaned training texts."""
        counts: Counter[str] = Counter()
        for text in texts:
            counts.update(self.split(text))
        return Vocabulary.from_counts(counts, self.vocab_size, self.min_count)

    def clean(self, text: str) -> str:
        """Normalize a text as the options say."""
        if self.strip_html:
            text = cleaning.strip_html(text)
        if text.isascii():
            text = text.translate(_INVISIBLE_ASCII)
        else:
            text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
        if self.spelling:
            text = cleaning.correct_spelling(text)
        if self.lowercase or (self.lowercase is None and self.usage is Usage.READ):
            text = text.lower()
        if self._stop_words:
            text = cleaning.remove_words(text, self._stop_words)
        if self.strip_punctuation:
            text = cleaning.strip_punctuation(text)
        return text if self.usage is Usage.STREAM else " ".join(text.split())

    @property
    def tokens(self) -> Sequence[str]:
        return self.vocabulary.tokens

    def fit(self, texts: Iterable[str]) -> None:
        self._stop_words = frozenset(cleaning.load_stop_words(self.stop_words))
        self.vocabulary = self.learn(map(self.clean, texts))

    def encode(self, text: str) -> list[int]:
        ids = self.vocabulary.ids(self.split(self.clean(text)))
        return ids if self.unknown == "keep" else [i for i in ids if i != self.special.unknown]

    def decode(self, ids: Iterable[int]) -> str:
        silent = (self.special.pad, self.special.start, self.special.end)
        text = self.join([self.tokens[i] for i in ids if i not in silent])
        return text if self.usage is Usage.STREAM else " ".join(text.split())

    def state(self) -> dict[str, Any]:
        stop_words = sorted(self._stop_words)
        return {"usage": self.usage.value, "stop_words": stop_words, "tokens": self.vocabulary.ordinary}

    def restore(self, state: dict[str, Any]) -> None:
        self.usage = Usage(state["usage"])  # A vocabulary fits only text that is split as it was then.
        self.vocabulary = Vocabulary(state["tokens"])
        self._stop_words = frozenset(state["stop_words"])
