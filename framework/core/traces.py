"""What looking inside a model finds, as plain data that pictures can draw."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class AttentionMap:
    """One attention module's weights for one example."""

    part: str  # encoder, decoder, cross or pooling
    layer: int  # From 1.
    weights: np.ndarray  # (head, query, key)
    queries: list[str]
    keys: list[str]
    image: np.ndarray | None = None  # (height, width, channel), from 0 to 1, if the keys are parts of one
    grid: tuple[int, int] | None = None  # How the keys after any class token tile that image.


@dataclass(frozen=True)
class CellTrace:
    """One cell over one input. Each array is (position, unit), in the order of the input."""

    layer: str
    gates: dict[str, np.ndarray]
    state: dict[str, np.ndarray]


class Layer(NamedTuple):
    """One line of `seqlab describe`."""

    name: str
    kind: str
    shape: str
    parameters: int
