"""The layers of every model. Importing the package registers them.

Tensors are batch first, padding is on the right, and a true mask entry is a real token. State is a tree of
tensors that is passed in and out, never kept on a module. These files hold the plain definitions; `fast/` has
quicker ways to the same results.
"""

from framework.core.discovery import import_all
from framework.nn import cells, decoders, embeddings, encoders, fast, heads, mixers, scores, stack
from framework.nn.cells import Cell, CellState
from framework.nn.contracts import Batch, Decoder, Embedding, Encoder, Encoding, Head, Score
from framework.nn.dispatch import set_fast
from framework.nn.mixers import Mixer
from framework.nn.mlps import MLP
from framework.nn.normalizations import Normalization
from framework.nn.positions import AddedPositions, AttentionPositions

__all__ = [
    "MLP",
    "AddedPositions",
    "AttentionPositions",
    "Batch",
    "Cell",
    "CellState",
    "Decoder",
    "Embedding",
    "Encoder",
    "Encoding",
    "Head",
    "Mixer",
    "Normalization",
    "Score",
    "cells",
    "decoders",
    "embeddings",
    "encoders",
    "fast",
    "heads",
    "mixers",
    "scores",
    "set_fast",
    "stack",
]

import_all(__name__)
