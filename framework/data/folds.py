"""Cross-validation: which fold each row belongs to.

This is not left to scikit-learn, because a stored run must find the same rows again under any version of it.
"""

import numpy as np

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.data.example import Stream, Targets
from framework.data.targets import kind_of, numbered

NEVER_TESTED = 0  # The fold of rows that training cannot do without.


def assign_folds(stream: Stream, targets: Targets, first: np.ndarray, count: int) -> np.ndarray:
    """Each row's fold, from 1. Rows with the same `first` share one, and each class is spread evenly over all."""
    strata = numbered(kind_of(targets).strata(stream))
    order = np.argsort(first, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(first[order])) + 1)
    groups = [groups[index] for index in np.random.default_rng(0).permutation(len(groups))]
    totals, folds = np.bincount(strata), np.zeros(len(strata), np.int64)
    filled, sizes = np.zeros((len(totals), count)), np.zeros(count)  # The first has each fold's share of each class.
    for rows in sorted(groups, key=len, reverse=True):  # Small groups come last, and even out what large ones left.
        own = strata[rows]
        crowding = (filled[own] / totals[own, None]).sum(0)
        fold = int(np.argmin(np.where(np.isclose(crowding, crowding.min(), atol=0), sizes, np.inf)))
        np.add.at(filled[:, fold], own, 1 / totals[own])
        sizes[fold] += len(rows)
        folds[rows] = fold + 1
    if kind_of(targets).has_classes:
        kept = np.isin(first, first[(np.count_nonzero(filled, axis=1) == 1)[strata]])
        folds[kept] = NEVER_TESTED
        if kept.any():
            notice(f"No fold tests {counted(int(kept.sum()), 'row')}, because training would then lack a class.")
    if (found := len(set(folds.tolist()) - {NEVER_TESTED})) < count:
        raise DataError(
            f"data.folds: the data fills only {found} of {count} folds, since equal inputs and the rows of a group "
            "stay together, and every class is needed in training. Lower it, or add rows."
        )
    return folds
