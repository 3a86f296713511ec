"""Embeddings for each kind of data."""

from framework.core.discovery import import_all
from framework.nn.embeddings import columns, images, tokens

__all__ = ["columns", "images", "tokens"]

import_all(__name__)
