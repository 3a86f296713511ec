"""A search's work on scores and state in numpy, for an export. `tensors.py` has the same functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from framework.core.arrays import log_softmax

log_probabilities = log_softmax


def like(values: np.ndarray, other: np.ndarray) -> np.ndarray:
    """An array in the form that the model takes."""
    return values


def top(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's best scores, from the highest down, and their places."""
    if count == 1:
        places = scores.argmax(1)[:, None]
    else:
        places = np.argpartition(scores, -min(count, scores.shape[1]), 1)[:, -count:]
        places = np.take_along_axis(places, np.argsort(-np.take_along_axis(scores, places, 1), 1), 1)
    return np.take_along_axis(scores, places, 1), places


def extensions(totals: np.ndarray, rows: np.ndarray, scores: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """Each sentence's highest sums of a beam's total and a token's score, with their rows and their tokens."""
    best, places = top((scores[rows] + totals[..., None]).reshape(len(rows), -1), count)
    return best, np.take_along_axis(rows, places // scores.shape[1], 1), places % scores.shape[1]


def take_rows(state: dict[str, np.ndarray], rows: np.ndarray, *_: Any) -> dict[str, np.ndarray]:
    """The state of these rows."""
    return {name: values[rows] for name, values in state.items()}


def keep(
    select: Callable[..., Any], state: Any, parents: np.ndarray, sentences: Any, hopeful: np.ndarray, other: Any
) -> tuple[Any, np.ndarray]:
    """The state of at least the `hopeful` among the `parents`, (sentence, beam), and which it holds."""
    return select(state, parents[hopeful]), hopeful
