"""Normalizers, tokenizers and the vocabulary. Importing the package registers the tokenizers."""

from framework.text import ngrams, published, subwords, words
from framework.text.tokenizer import SplittingTokenizer, Tokenizer, Usage

__all__ = ["SplittingTokenizer", "Tokenizer", "Usage", "ngrams", "published", "subwords", "words"]
