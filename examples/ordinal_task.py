"""Ordinal regression: a task of one's own, for labels that have an order, such as one to five stars.

seqlab train model=features task=ordinal data.label=visits data.numeric=age plugins=[examples/ordinal_task.py]
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from torch import nn

from framework import DataError, register
from framework.data import Example
from framework.models import SequenceModel
from framework.nn import Batch
from framework.tasks import Loss, PooledTask


class Grades:
    """What is learned from the training split and saved with the model: the grades that occur, in order."""

    values = np.arange(2.0)

    def fit(self, examples: Iterable[Example]) -> None:
        self.values = np.unique([example.target for example in examples])
        if len(self.values) < 2:
            raise DataError("The training data has only one grade; two are needed.")

    def state(self) -> list[float]:
        return self.values.tolist()

    def restore(self, state: list[float]) -> None:
        self.values = np.array(state)


@register("task", "ordinal")
class Ordinal(PooledTask):
    """Predict a grade. For each grade but the highest, one output says whether the true one is above it."""

    targets = "number"
    reports = {"mae": False, "accuracy": True, "loss": False}  # noqa: RUF012  (Whether higher is better.)
    error_unit = "absolute error"

    def __init__(self, parts: Any) -> None:
        super().__init__(parts)
        self.grades = self.fields["grades"] = Grades()

    def encode(self, example: Example) -> list[dict[str, np.ndarray]]:
        above = (example.target > self.grades.values[:-1]).astype(np.float32)
        return [self.encode_inputs(example) | {"above": above, "grade": np.array([example.target], np.float32)}]

    def build(self) -> SequenceModel:
        return self.build_pooled(outputs=len(self.grades.values) - 1)

    def loss(self, model: SequenceModel, batch: Batch, state: Any = None) -> Loss:
        total = nn.functional.binary_cross_entropy_with_logits(model(batch).float(), batch["above"], reduction="sum")
        return Loss(total, terms=len(batch["above"]), tokens=self.count_tokens(batch))

    def decode(self, logits: np.ndarray) -> list[dict[str, Any]]:
        return [{"prediction": grade} for grade in self.grades.values[(logits > 0).sum(1)].tolist()]

    def count(self, logits: np.ndarray, batch: dict[str, np.ndarray], quick: bool) -> dict[str, Any]:
        errors = abs(self.grades.values[(logits > 0).sum(1)] - batch["grade"][:, 0])
        loss = np.logaddexp(0, np.where(batch["above"], -logits, logits)).sum()
        return {
            "mae": errors.sum(),
            "accuracy": np.isclose(errors, 0, atol=1e-4).sum(),
            "loss": loss,
            "rows": len(errors),
        }

    def metrics(self, tally: dict[str, Any]) -> dict[str, float]:
        return {name: float(tally[name] / tally["rows"]) for name in self.reports}

    def error(self, example: Example, prediction: dict[str, Any]) -> float:
        return abs(prediction["prediction"] - example.target)
