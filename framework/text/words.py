"""Tokenizers whose tokens are whole words or single characters."""

from collections.abc import Sequence
from dataclasses import dataclass

from framework.core.registry import register
from framework.text.scripts import join_words, mark_spacing, split_words
from framework.text.tokenizer import SplittingTokenizer, Usage, VocabularySize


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
