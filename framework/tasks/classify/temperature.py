"""Temperature scaling: one number that makes a classifier as sure as it is right."""

import math
from typing import Any

import numpy as np

from framework.core.arrays import cross_entropy

_FURTHEST = math.log(10)  # With no mistake in the validation data, the best temperature would be zero.


class Temperature:
    """The field that holds the `value` by which logits are divided."""

    value = 1.0

    def fit(self, examples: Any) -> None:
        """The training data says nothing about it."""

    def calibrate(self, logits: np.ndarray, labels: np.ndarray) -> None:
        """Choose the value with the least cross-entropy."""
        from scipy.optimize import minimize_scalar

        exact = logits.astype(np.float64)
        best = minimize_scalar(lambda log: cross_entropy(exact / math.exp(log), labels), bounds=(-_FURTHEST, _FURTHEST))
        self.value = math.exp(best.x)

    def state(self) -> Any:
        """The value."""
        return {"value": self.value}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.value = float(state["value"])
