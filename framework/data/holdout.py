"""Holding out and sampling rows. The choice depends on the data alone, never on a run's seed."""

import unicodedata
import zlib
from collections.abc import Iterator
from itertools import compress

import numpy as np

from framework.data.example import Example, Stream, Targets, label_key

_SEED = 0


def ranks(stream: Stream, targets: Targets) -> np.ndarray:
    """A number from 0 to 1 for each row, such that any range of them is a fair sample.

    With labels, every class is spread evenly over the range, and its first row has 0, so that a class is
    never missing from training. Otherwise rows with the same text share a number: all translations of a
    sentence stay on one side.
    """
    random = np.random.default_rng(_SEED)
    if targets == "label":
        keys = np.fromiter((_hashed(label_key(example.target)) for example in stream()), np.int64)
        spread = np.zeros(len(keys))
        order = random.permutation(len(keys))
        order = order[np.argsort(keys[order], kind="stable")]
        for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            spread[rows[1:]] = (np.arange(1, len(rows)) + random.random()) / len(rows)
        return spread
    keys = np.fromiter((_group(number, example) for number, example in enumerate(stream())), np.int64)
    groups, membership = np.unique(keys, return_inverse=True)
    rank = (random.permutation(len(groups)) + 0.5) / max(1, len(groups))
    if targets == "labels":  # No label may be missing from training.
        rank[list({x: group for group, e in zip(membership, stream(), strict=True) for x in e.target}.values())] = 0
    return rank[membership]


def _hashed(text: str) -> int:
    return zlib.crc32(unicodedata.normalize("NFC", text).encode("utf-8", "replace"))


def _group(number: int, example: Example) -> int:
    text = " ".join(" ".join(example.texts).split())
    return _hashed(text) if text and not (example.numbers or example.categories) else -1 - number


def take_top(rank: np.ndarray, free: np.ndarray, share: float) -> np.ndarray:
    """The free rows of highest rank that make up `share` of all rows; at least one, if one can be spared."""
    candidates = np.sort(rank[free & (rank > rank.min(initial=1))])
    if not share or not len(candidates):
        return np.zeros_like(free)
    wanted = min(max(1, round(share * len(rank))), len(candidates))
    return free & (rank >= candidates[-wanted])


def take_bottom(rank: np.ndarray, free: np.ndarray, count: int) -> np.ndarray:
    """The `count` free rows of lowest rank. A larger count keeps the rows of a smaller one."""
    rows = np.flatnonzero(free)
    chosen = np.zeros_like(free)
    chosen[rows[np.argsort(rank[rows], kind="stable")[:count]]] = True
    return chosen


def only(stream: Stream, chosen: np.ndarray) -> Stream:
    """The chosen rows of a stream."""

    def rows() -> Iterator[Example]:
        return compress(stream(), chosen)

    return rows
