"""Normalizers, tokenizers and the vocabulary. Importing the package registers the tokenizers."""

from framework.text import published, subwords, words
from framework.text.tokenizer import SplittingTokenizer, Tokenizer, Usage

__all__ = ["SplittingTokenizer", "Tokenizer", "Usage", "published", "subwords", "words"]
