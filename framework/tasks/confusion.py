"""Metrics from counts of (true, predicted) pairs."""

from collections import Counter
from typing import NamedTuple

Confusion = Counter[tuple[int, int]]


class ClassScores(NamedTuple):
    """How well one class is found."""

    precision: float
    recall: float
    f1: float
    support: int


def accuracy(confusion: Confusion) -> float:
    """The share that is right."""
    return sum(count for (true, predicted), count in confusion.items() if true == predicted) / confusion.total()


def by_class(confusion: Confusion) -> dict[int, ClassScores]:
    """The scores of each class that occurs or is predicted."""
    actual: Counter[int] = Counter()
    claimed: Counter[int] = Counter()
    for (true, predicted), count in confusion.items():
        actual[true] += count
        claimed[predicted] += count
    scores = {}
    for label in sorted({*actual, *claimed}):
        right, true, predicted = confusion[label, label], actual[label], claimed[label]
        f1 = 2 * right / (true + predicted)
        scores[label] = ClassScores(right / max(1, predicted), right / max(1, true), f1, true)
    return scores


def macro_f1(confusion: Confusion) -> float:
    """The unweighted mean of the classes' F1."""
    scores = by_class(confusion).values()
    return sum(score.f1 for score in scores) / len(scores)
