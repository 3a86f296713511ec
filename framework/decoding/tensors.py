"""A search's work on scores and state in torch, on the model's device. `arrays.py` has the same functions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from framework.core.arrays import as_array
from framework.nn.fast.packing import Packing
from framework.nn.state import take_rows

__all__ = ["extensions", "keep", "like", "log_probabilities", "take_rows", "top"]


def log_probabilities(logits: Tensor) -> Tensor:
    """In the place of the logits."""
    scores = logits.detach().float().contiguous()
    return torch.log_softmax(scores, -1, out=scores)


def like(values: np.ndarray, other: Tensor) -> Tensor:
    """An array as a tensor on the other's device."""
    return torch.from_numpy(values).to(other.device)


def top(scores: Tensor, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's best scores, from the highest down, and their places."""
    places = scores.argmax(1, keepdim=True) if count == 1 else scores.topk(min(count, scores.size(1))).indices
    return as_array(scores.gather(1, places)), as_array(places)


def extensions(totals: np.ndarray, rows: np.ndarray, scores: Tensor, count: int) -> tuple[np.ndarray, ...]:
    """Each sentence's highest sums of a beam's total and a token's score, with their rows and their tokens.

    `scores` is (row, vocabulary). `totals` is (sentence, beam), and `rows` says which row each beam has.
    """
    sums = scores[like(rows, scores)].add_(like(totals, scores).unsqueeze(2)).flatten(1)
    best, places = map(as_array, sums.topk(min(count, sums.size(1))))
    return best, np.take_along_axis(rows, places // scores.size(1), 1), places % scores.size(1)


def keep(
    select: Callable[..., Any], state: Any, parents: np.ndarray, sentences: Any, hopeful: np.ndarray, other: Tensor
) -> tuple[Any, np.ndarray]:
    """The state of at least the `hopeful` among the `parents`, (sentence, beam), and which it holds.

    `sentences` are those that are left, or None if all are.
    """
    packing = Packing(like(hopeful, other))
    held = hopeful if packing.drops_padding else np.ones_like(hopeful)
    return select(
        state, like(parents[held], other), None if sentences is None else like(sentences, other), packing
    ), held
