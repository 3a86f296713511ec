"""Padding batches to a few shapes, for devices that compile or cache a program for each shape that they meet."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from framework.core.arrays import Arrays, as_array

IGNORED = -100  # A target that torch's cross-entropy leaves out.
COUNTED = "counted"  # In a batch with filler rows at its end, the mask of the others.
_SHORTEST = 16


def bucket(size: int) -> int:
    """The first of 1, 2, 3, 4, 6, 8, 12, 16, 24 ... that is as large."""
    power = 1 << max(0, size - 1).bit_length()
    return power * 3 // 4 if 0 < size <= power * 3 // 4 else power


def widened(values: np.ndarray, length: int, fill: int = 0) -> np.ndarray:
    """A batch's rows, filled on the right to at least this length."""
    margins = [(0, 0), (0, max(0, length - values.shape[1])), *[(0, 0)] * (values.ndim - 2)]
    return np.pad(values, margins, constant_values=fill)


def to_bucket(values: np.ndarray, fill: int = 0, longest: int | None = None) -> np.ndarray:
    """The same, to the length of a bucket. `longest` is the most that the model has positions for."""
    length = bucket(max(_SHORTEST, values.shape[1]))
    return widened(values, min(length, longest or length), fill)


def with_filler(batch: Arrays, flat: Collection[str]) -> Arrays:
    """A bucket's number of rows, for all but the `flat` arrays. They are copies, since a model may fail on blanks."""
    by_row = [name for name in batch if name not in flat]
    count = len(batch[by_row[0]])
    rows = np.arange(bucket(count))
    return batch | {name: batch[name][rows.clip(max=count - 1)] for name in by_row} | {COUNTED: rows < count}


def counted_rows(batch: Mapping[str, Any]) -> slice:
    """The rows of a batch that are no filler."""
    return slice(int(as_array(batch[COUNTED]).sum()) if COUNTED in batch else None)


def moved_places(
    places: np.ndarray, targets: np.ndarray, before: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Flat places among some tokens, each with a target, once the tokens are padded.

    Their number becomes that of the tokens, halved as often as they still fit, so that it adds few shapes of its own.
    """
    rows, columns = np.divmod(places, before.shape[1])
    size = after.size
    while size // 2 >= max(len(places), _SHORTEST):
        size //= 2
    margin = (0, size - len(places))
    return np.pad(rows * after.shape[1] + columns, margin), np.pad(targets, margin, constant_values=IGNORED)
