"""The probability from which a label is predicted, and how it is chosen on validation data.

A label's own best threshold fits the luck of its few examples. So each starts from a default that follows from its
frequency, and moves as far as its examples, and those of all labels together, give reason to.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from framework.data import Example

_STEPS = np.linspace(-8, 8, 161)  # The candidates, in log-odds from a label's default.
_SMOOTHING = 0.6  # In log-odds: a candidate is only as good as its neighbours within about this distance.
_SHARED_EXAMPLES = 30  # The step that suits all labels counts as much as so many of a label's own examples.


class Thresholds:
    """The field that holds the `chosen` threshold of each label, and the number of training `rows`."""

    def __init__(self) -> None:
        self.restore({"rows": 2, "chosen": {}})

    def fit(self, examples: Iterable[Example]) -> None:
        """Count the rows. Nothing is chosen until training ends."""
        self.restore({"rows": sum(1 for _ in examples), "chosen": {}})

    def state(self) -> Any:
        """The rows, and the thresholds by label."""
        return {"rows": self.rows, "chosen": self.chosen}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.rows = int(state["rows"])
        self.chosen = {name: float(threshold) for name, threshold in state["chosen"].items()}


def default_thresholds(prior: np.ndarray) -> np.ndarray:
    """Halfway, in log-odds, from each label's frequency to 0.5. `prior` has the frequencies as log-odds."""
    return 1 / (1 + np.exp(-prior / 2))


def histogram(logits: np.ndarray, truth: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Rows counted by label, by whether they have it, and by how many candidates they reach: (labels, 2, bins).

    This is all that `best_thresholds` needs, and it does not grow with the number of rows.
    """
    counts = np.zeros((len(prior), 2, len(_STEPS) + 1), np.int32)
    reached = np.searchsorted(_STEPS, logits - prior / 2, side="right")
    np.add.at(counts, (np.arange(len(prior)), truth.astype(int), reached), 1)
    return counts


def best_thresholds(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """For each label, the candidate with the best smoothed blend of its own F1 and the micro-F1 of all labels."""
    at_least = counts[..., ::-1].cumsum(-1)[..., ::-1]
    support, right, predicted = at_least[:, 1, :1], at_least[:, 1, 1:], at_least[..., 1:].sum(1)
    own = 2 * right / np.maximum(1, support + predicted)  # (labels, candidates)
    shared = 2 * right.sum(0) / np.maximum(1, support.sum() + predicted.sum(0))
    blend = (support * own + _SHARED_EXAMPLES * shared) / (support + _SHARED_EXAMPLES)
    kernel = np.exp(-0.5 * ((_STEPS[:, None] - _STEPS) / _SMOOTHING) ** 2)
    score = blend @ (kernel / kernel.sum(0)) - 1e-3 * np.abs(_STEPS)  # Of equals, the nearest to the default.
    return default_thresholds(prior + 2 * _STEPS[score.argmax(1)])
