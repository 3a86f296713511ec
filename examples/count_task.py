"""A task of one's own.

seqlab train model=features task=count data.label=visits data.numeric=age plugins=[examples/count_task.py]
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import nn

from framework import register
from framework.data import Example
from framework.models import SequenceModel
from framework.nn import Batch
from framework.tasks import Loss, Task


@register("task", "count")
class Count(Task):
    """Predict a count. The model gives the logarithm of a Poisson distribution's mean."""

    targets = "number"
    reports = {"mae": False, "loss": False}  # noqa: RUF012  (For each metric, whether higher is better.)

    def encode(self, example: Example) -> list[dict[str, np.ndarray]]:
        return [self.encode_inputs(example) | {"count": np.array([example.target], np.float32)}]

    def build(self) -> SequenceModel:
        return self.build_pooled(outputs=1)

    def loss(self, model: SequenceModel, batch: Batch, state: Any = None) -> Loss:
        total = nn.functional.poisson_nll_loss(model(batch), batch["count"], full=True, reduction="sum")
        return Loss(total, terms=len(batch["count"]), tokens=self.count_tokens(batch))

    def tally(self, model: Any, batch: Batch, quick: bool) -> dict[str, Any]:
        errors = (model(batch).exp() - batch["count"]).abs()
        return {"loss": self.loss(model, batch).total.item(), "mae": errors.sum().item(), "rows": len(errors)}

    def metrics(self, tally: dict[str, Any]) -> dict[str, float]:
        return {name: tally[name] / tally["rows"] for name in self.reports}

    def predict(self, model: Any, examples: Sequence[Example], search: Any, numbers: Any) -> list[dict[str, Any]]:
        batch = self.batch_for(model, [self.encode_inputs(example) for example in examples])
        return [{"prediction": mean} for mean in model(batch).exp()[:, 0].tolist()]
