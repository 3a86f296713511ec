"""Holding out and sampling rows. The choice depends on the data alone, never on a run's seed."""

import unicodedata
import zlib
from collections.abc import Callable, Iterator
from itertools import compress

import numpy as np

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.data.example import Example, Stream, Targets
from framework.data.targets import kind_of

USUAL_SHARE, _LARGEST_SHARE = 0.1, 0.25
ENOUGH_ROWS = 50  # Fewer validation rows than these are too noisy to choose among checkpoints.
_SEED = 0


def usual_share(rows: int) -> float:
    """The validation share of a file: a tenth, or up to a quarter if that takes it nearer to `ENOUGH_ROWS`."""
    return min(_LARGEST_SHARE, max(USUAL_SHARE, ENOUGH_ROWS / max(1, rows)))


def choose_rows(
    stream: Stream, targets: Targets, shares: tuple[float, float], first: np.ndarray, seen: np.ndarray, grouped: bool
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray], bool]:
    """Each row's rank, the validation and the test rows, and whether those differ from a plain sample's.

    Rows with the same `first` stay together, as they must if the user has `grouped` them. Rows that the model has
    `seen` before are trained on.
    """
    rank = ranks(stream, targets)
    held = plain = hold_out(rank, *shares)
    if repeats := np.count_nonzero(first != np.arange(len(first))):
        joined = grouped_ranks(stream, targets, first, sum(shares))
        together = hold_out(joined, *shares)
        # With too few different inputs, there is no such split. The scores then count the overlap.
        possible = [rows.any() for rows in together] == [rows.any() for rows in plain]
        if grouped and not possible:
            raise DataError("data.group: there are too few groups to hold one out and still train on every class.")
        if possible and not np.array_equal(together, plain):
            rank, held = joined, together
            if repeats > len(first) / 20 and not grouped:
                notice(
                    f"The input of {counted(int(repeats), 'row')} repeats an earlier one. Equal inputs are kept in "
                    "one split; to split by rows, set data.group_repeats=false."
                )
    if (seen & (held[0] | held[1])).any():
        fresh = np.where(np.isin(first, first[seen]), 0, rank)
        room = min(1.0, np.count_nonzero(fresh) / len(fresh) / sum(shares))
        smaller = hold_out(fresh, shares[0] * room, shares[1] * room)
        if room > 0.25 and [rows.any() for rows in smaller] == [rows.any() for rows in held]:
            notice("Only rows that the model of init= or teacher= has not seen are held out.")
            held = smaller
    return rank, held, not np.array_equal(held, plain)


def ranks(stream: Stream, targets: Targets, first: np.ndarray | None = None) -> np.ndarray:
    """A number from 0 to 1 for each row, such that any range of them is a fair sample.

    With labels, every class is spread evenly over the range, and its first row has 0, so that a class is
    never missing from training. Otherwise rows with the same text share a number: all translations of a
    sentence stay on one side. Rows with the same `first` are neighbours in their class.
    """
    random, kind = np.random.default_rng(_SEED), kind_of(targets)
    if kind.has_classes:
        keys = np.fromiter(map(_hashed, kind.strata(stream)), np.int64)
        spread = np.zeros(len(keys))
        order = random.permutation(len(keys))
        place = np.argsort(order) if first is None else np.argsort(order)[first]
        order = np.lexsort((place, keys))
        for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            spread[rows[1:]] = (np.arange(1, len(rows)) + random.random()) / len(rows)
        return spread
    keys = np.fromiter((_group(number, example) for number, example in enumerate(stream())), np.int64)
    groups, membership = np.unique(keys, return_inverse=True)
    rank = (random.permutation(len(groups)) + 0.5) / max(1, len(groups))
    if kind.has_labels:  # No label may be missing from training.
        last = {label: group for group, e in zip(membership, stream(), strict=True) for label in kind.labels(e)}
        rank[list(last.values())] = 0
    return rank[membership]


def first_equals(stream: Stream, key: Callable[[Example], int | None]) -> np.ndarray:
    """For each row, the number of the first row with the same key."""
    keys = np.fromiter((key(example) or number for number, example in enumerate(stream())), np.int64)
    _, first, membership = np.unique(keys, return_index=True, return_inverse=True)
    return first[membership]


def first_of_group(stream: Stream, first: np.ndarray) -> np.ndarray:
    """As `first`, but the rows of a group are joined too, and with them the groups that share an input."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    leaders: dict[str, int] = {}
    leader = [row if e.group is None else leaders.setdefault(e.group, row) for row, e in enumerate(stream())]
    rows = np.arange(len(first))
    links = coo_array((np.ones(2 * len(rows)), (np.r_[rows, rows], np.r_[first, leader])), (len(rows), len(rows)))
    _, firsts, membership = np.unique(connected_components(links)[1], return_index=True, return_inverse=True)
    return firsts[membership]


def grouped_ranks(stream: Stream, targets: Targets, first: np.ndarray, share: float) -> np.ndarray:
    """As `ranks`, but rows with the same `first` share a number."""
    own = ranks(stream, targets, first)
    rank = np.where(np.isin(first, first[own == 0]), 0, own[first])
    # An input so common that it would fill a held-out split alone is the last choice for one.
    return np.where(np.bincount(first)[first] > max(1, share * len(first)), rank / len(first), rank)


def hold_out(rank: np.ndarray, val_share: float, test_share: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the validation split and of the test split."""
    test = take_top(rank, np.ones(len(rank), bool), test_share)
    return take_top(rank, ~test, val_share), test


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
