"""One class for each example."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from framework.core.arrays import as_array, cross_entropy, log_softmax
from framework.core.options import Positive, Rate
from framework.core.registry import Part, register
from framework.data import Example
from framework.data.fields import Labels
from framework.data.store import Row
from framework.metrics import confusion
from framework.tasks.batches import Parts
from framework.tasks.classify.temperature import Temperature
from framework.tasks.task import Loss, Prediction, Tally, Task

if TYPE_CHECKING:
    from torch import nn

    from framework.nn import Batch


@register("task", "classify")
class Classify(Task):
    """Predict one class for a text, an image or a row of columns.

    Options:
        class_weights: `balanced` weighs each class by the inverse of its frequency; or give `{label: weight}`.
        label_smoothing: The share of the target that is spread over all classes in training.
        temperature_scaling: After training, divide the logits by the number that makes the probabilities fit the
            validation data best (Guo et al., 2017). The predicted classes stay the same.
    """

    targets = "label"
    needs = "a label for each example"
    error_unit = "error rate"

    def __init__(
        self,
        parts: Parts,
        *,
        class_weights: Literal["balanced"] | dict[str, Positive] | None = None,
        label_smoothing: Rate = 0.0,
        temperature_scaling: bool = False,
    ) -> None:
        super().__init__(parts)
        self.reports = {"accuracy": True, "f1": True, "loss": False}
        self.labels = self.fields["labels"] = Labels()
        self.class_weights, self.label_smoothing = class_weights, label_smoothing
        self.temperature = Temperature()
        if temperature_scaling:
            self.fields["temperature"] = self.temperature

    @classmethod
    def replacement_for(cls, data: Part[Any]) -> str | None:
        return "multilabel" if data.options.get("labels") else None

    def training_data(self, name: str, examples: Iterable[Example]) -> Iterable[Any]:
        return (example.target for example in examples) if name == "labels" else examples

    def encode(self, example: Example) -> list[Row]:
        label = self.labels.index(example.target, example.origin)
        row = self.encode_inputs(example) | {"label": np.array([label], np.int32)}
        if self.class_weights:
            row["weight"] = np.array([self._weight(label)], np.float32)
        return [row]

    def _weight(self, label: int) -> float:
        if not isinstance(self.class_weights, dict):
            return sum(self.labels.counts) / (len(self.labels.counts) * self.labels.counts[label])
        weights = {self.labels.index(name, "task.class_weights"): w for name, w in self.class_weights.items()}
        return weights.get(label, 1.0)

    def build(self) -> nn.Module:
        return self.build_pooled(len(self.labels.names))

    def loss(self, model: Any, batch: Batch, state: Any = None) -> Loss:
        from torch.nn import functional as F

        labels = batch["label"][:, 0]
        losses = F.cross_entropy(model(batch), labels, reduction="none", label_smoothing=self.label_smoothing)
        if "weight" in batch:
            losses = losses * batch["weight"][:, 0]
        return Loss(losses.sum(), len(labels), self.count_tokens(batch))

    def tally(self, model: Any, batch: Batch, quick: bool) -> Tally:
        logits, labels = self.outputs(model, batch)["logits"], as_array(batch["label"])[:, 0]
        return {
            "loss": cross_entropy(logits / self.temperature.value, labels),
            "logits": [(logits, labels)] * ("temperature" in self.fields and not quick),
            "confusion": Counter(zip(labels.tolist(), logits.argmax(-1).tolist(), strict=True)),
        }

    def metrics(self, tally: Tally) -> dict[str, float]:
        counts = tally["confusion"]
        loss = tally["loss"] / counts.total()
        return {"accuracy": confusion.accuracy(counts), "f1": confusion.macro_f1(counts), "loss": loss}

    def calibrate(self, tally: Tally) -> bool:
        if tally.get("logits"):
            self.temperature.calibrate(*map(np.concatenate, zip(*tally["logits"], strict=True)))
        return "temperature" in self.fields

    def details(self, model: Any, tally: Tally) -> dict[str, Any]:
        return {"confusion": tally["confusion"], "labels": self.labels.names}

    def predict(self, model: Any, examples: Sequence[Example], search: Any, numbers: Sequence[int]) -> list[Prediction]:
        batch = self.batch_for(model, [self.encode_inputs(example) for example in examples])
        names, logits = self.labels.names, self.outputs(model, batch)["logits"]
        return [
            {"prediction": names[int(np.argmax(row))], "probabilities": dict(zip(names, row, strict=True))}
            for row in np.exp(log_softmax(logits / self.temperature.value)).tolist()
        ]

    def error(self, example: Example, prediction: Prediction) -> float:
        return float(prediction["prediction"] != self.labels.names[self.labels.index(example.target, example.origin)])
