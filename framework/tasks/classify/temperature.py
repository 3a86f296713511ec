"""Temperature scaling: one number that makes a classifier as sure as it is right."""

import math
from typing import Any

import numpy as np

from framework.core.arrays import cross_entropy

_FURTHEST = math.log(20)
_SPREAD = 1.0  # Of the logarithm, before any data. With no mistake among a few rows, the best value would be zero.


class Temperature:
    """The field that holds the `value` by which logits are divided."""

    value = 1.0

    def fit(self, examples: Any) -> None:
        """The training data says nothing about it."""

    def calibrate(self, logits: np.ndarray, labels: np.ndarray) -> None:
        """Choose the value with the least cross-entropy, and with few rows one nearer to 1."""
        from scipy.optimize import minimize_scalar

        exact = logits.astype(np.float64)

        def surprise(log: float) -> float:
            return cross_entropy(exact / math.exp(log), labels) + (log / _SPREAD) ** 2 / 2

        self.value = math.exp(minimize_scalar(surprise, bounds=(-_FURTHEST, _FURTHEST)).x)

    def state(self) -> Any:
        """The value."""
        return {"value": self.value}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.value = float(state["value"])
