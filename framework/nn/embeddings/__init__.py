"""Embeddings for each kind of data."""

from framework.nn.embeddings import columns, images, tokens

__all__ = ["columns", "images", "tokens"]
