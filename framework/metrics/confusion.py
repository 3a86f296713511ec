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

    @classmethod
    def from_counts(cls, right: int, true: int, predicted: int) -> "ClassScores":
        """From how often a class is rightly predicted, occurs and is predicted. A share of nothing is 0."""
        return cls(right / max(1, predicted), right / max(1, true), 2 * right / max(1, true + predicted), true)


def accuracy(confusion: Confusion) -> float:
    """The share that is right."""
    return sum(count for (true, predicted), count in confusion.items() if true == predicted) / (confusion.total() or 1)


def by_class(confusion: Confusion) -> dict[int, ClassScores]:
    """The scores of each class that occurs or is predicted."""
    actual: Counter[int] = Counter()
    claimed: Counter[int] = Counter()
    for (true, predicted), count in confusion.items():
        actual[true] += count
        claimed[predicted] += count
    return {
        label: ClassScores.from_counts(confusion[label, label], actual[label], claimed[label])
        for label in sorted({*actual, *claimed})
    }


def macro_f1(confusion: Confusion) -> float:
    """The unweighted mean of the classes' F1."""
    scores = by_class(confusion).values()
    return sum(score.f1 for score in scores) / len(scores)
