"""The layers of every model. Importing the package registers them.

Tensors are batch first, padding is on the right, and a true mask entry is a real token. State is a tree of
tensors that is passed in and out, never kept on a module.
"""

from framework.nn import cells, decoders, embeddings, encoders, heads, scores, transformer
from framework.nn.cells import Cell, CellState
from framework.nn.contracts import Batch, Decoder, Embedding, Encoder, Encoding, Head, Score

__all__ = [
    "Batch",
    "Cell",
    "CellState",
    "Decoder",
    "Embedding",
    "Encoder",
    "Encoding",
    "Head",
    "Score",
    "cells",
    "decoders",
    "embeddings",
    "encoders",
    "heads",
    "scores",
    "transformer",
]
