"""Tokenizers that cut rare words into pieces. The `tokenizers` library learns and applies the cuts."""

import json
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import regex

from framework.core.registry import register
from framework.text.scripts import join_words, mark_spacing, split_words
from framework.text.tokenizer import SplittingTokenizer, Usage, VocabularySize
from framework.text.vocabulary import SPECIAL_NAMES, Vocabulary

if TYPE_CHECKING:
    from tokenizers.models import Model

# Cleaning removes both characters from every text.
_SEPARATOR, _UNKNOWN = "\x00", "\x01"
# A word owns the space before it. The bound keeps a text without spaces from being one huge word.
_SPACED_WORDS = regex.compile(r" ?[\p{L}\p{M}]{1,64}| ?\p{N}{1,64}| ?\S|\s")
_ENOUGH_WORDS = 10_000_000


@dataclass(eq=False, kw_only=True)
class SubwordTokenizer(SplittingTokenizer):
    """Splits a text into words, and each word into learned pieces.

    Options:
        vocab_size: The most pieces to learn. Every character seen is kept, even past this size.
        min_count: Pieces are joined only if they stand together this often.
    """

    vocab_size: VocabularySize = 8000

    @abstractmethod
    def words(self, text: str) -> list[str]:
        """The stretches that no piece may cross."""

    @abstractmethod
    def train(self, counts: Counter[str]) -> dict[str, Any]:
        """Learn the pieces from word counts; returns what `load_model` takes."""

    @abstractmethod
    def load_model(self, learned: dict[str, Any]) -> "Model":
        """The library's model for learned pieces."""

    def split(self, text: str) -> Sequence[str]:
        return [piece for word in self.words(text) for piece in self._pieces(word)]

    def learn(self, texts: Iterable[str]) -> Vocabulary:
        words: Counter[str] = Counter()
        for text in texts:
            words.update(self.words(text))
        self._use(self.train(words))
        counts = dict.fromkeys(self._learned["pieces"], 0)
        for word, count in words.items():
            for piece in self._pieces(word):
                if piece != _UNKNOWN:
                    counts[piece] += count
        return Vocabulary.from_counts(counts, size=None, min_count=0)

    def state(self) -> dict[str, Any]:
        return super().state() | {"learned": self._learned}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._use(state["learned"])

    def _use(self, learned: dict[str, Any]) -> None:
        self._learned = learned
        model = self.load_model(learned)
        self._pieces = lru_cache(1 << 18)(lambda word: [token.value for token in model.tokenize(word)])

    def _merge_pairs(self, counts: Counter[str], **trainer_options: Any) -> dict[str, Any]:
        from tokenizers import Tokenizer, models, pre_tokenizers, trainers

        # The trainer takes text, not counts, so those of a large corpus are scaled down.
        thinning = max(1, counts.total() // _ENOUGH_WORDS)

        def repeated() -> Iterator[str]:
            for word, seen in counts.items():
                count = -(-seen // thinning)
                for done in range(0, count, 1000):
                    yield (word + _SEPARATOR) * min(1000, count - done)

        learner = Tokenizer(models.BPE())
        learner.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(_SEPARATOR)
        size = self.vocab_size - len(SPECIAL_NAMES)
        trainer = trainers.BpeTrainer(
            vocab_size=size, min_frequency=-(-self.min_count // thinning), show_progress=False, **trainer_options
        )
        learner.train_from_iterator(repeated(), trainer)
        model = json.loads(learner.to_str())["model"]
        return {"pieces": list(model["vocab"]), "merges": model["merges"]}


def _numbered(pieces: list[str]) -> dict[str, int]:
    return {piece: index for index, piece in enumerate([_UNKNOWN, *pieces])}


@register("tokenizer", "bpe")
class BytePairTokenizer(SubwordTokenizer):
    """Byte-pair encoding over characters (Sennrich et al., 2016). A piece keeps the space before it."""

    def words(self, text: str) -> list[str]:
        # The first word of a sentence gets a space too, so that it has the same pieces as elsewhere.
        return _SPACED_WORDS.findall(text if self.usage is Usage.STREAM or not text else " " + text)

    def train(self, counts: Counter[str]) -> dict[str, Any]:
        return self._merge_pairs(counts)

    def load_model(self, learned: dict[str, Any]) -> "Model":
        from tokenizers import models

        merges = [(left, right) for left, right in learned["merges"]]
        return models.BPE(_numbered(learned["pieces"]), merges, unk_token=_UNKNOWN)


@register("tokenizer", "wordpiece")
class WordPieceTokenizer(SubwordTokenizer):
    """BERT's scheme: the longest piece first, `##` inside a word, and Chinese by characters."""

    def words(self, text: str) -> list[str]:
        words = split_words(text, segment_chinese=False)
        return words if self.usage is Usage.READ else mark_spacing(text, words)

    def train(self, counts: Counter[str]) -> dict[str, Any]:
        # Left to itself the trainer numbers these in hash order, and breaks ties differently each run.
        inner = sorted({f"##{character}" for word in counts for character in word[1:]})
        learned = self._merge_pairs(counts, continuing_subword_prefix="##", special_tokens=inner)
        return {"pieces": learned["pieces"]}

    def load_model(self, learned: dict[str, Any]) -> "Model":
        from tokenizers import models

        return models.WordPiece(_numbered(learned["pieces"]), unk_token=_UNKNOWN)

    def join(self, tokens: list[str]) -> str:
        return join_pieces(tokens)


def join_pieces(pieces: Iterable[str]) -> str:
    """Ordinary text from word pieces."""
    words: list[str] = []
    for piece in pieces:
        if words and piece.startswith("##"):
            words[-1] += piece[2:]
        else:
            words.append(piece.removeprefix("##") or piece)
    return join_words(words)
