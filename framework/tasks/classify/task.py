"""One class for each example."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from framework.core.arrays import Arrays, cross_entropy, log_softmax
from framework.core.options import Effect, Positive, Rate
from framework.core.registry import Part, register
from framework.data import Example, Reader
from framework.data.fields import Labels
from framework.data.formats.label_lists import SEPARATORS
from framework.data.store import Row
from framework.metrics import confusion
from framework.tasks.backends import Network
from framework.tasks.batches import Parts
from framework.tasks.classify.baselines import fit_baselines
from framework.tasks.classify.temperature import Temperature
from framework.tasks.classify.view import ClassifyView
from framework.tasks.labels import explained_label, imbalance, odd_labels, taught_probabilities, taught_row
from framework.tasks.pooled import PooledTask
from framework.tasks.questions import Question, log_odds
from framework.tasks.reporting import Outcome, Prediction, Section, short
from framework.tasks.task import Loss, Metrics, Tally

if TYPE_CHECKING:
    from torch import nn

    from framework.models import SequenceModel
    from framework.nn import Batch


@register("task", "classify")
class Classify(PooledTask):
    """Predict one class for a text, an image or a row of columns.

    Options:
        class_weights: `balanced` weighs each class by the inverse of its frequency; or give `{label: weight}`.
        label_smoothing: The share of the target that is spread over all classes in training.
        temperature_scaling: After training, divide the logits by the number that makes the probabilities fit the
            validation data best (Guo et al., 2017). The predicted classes stay the same.
    """

    view = ClassifyView
    targets = "label"
    needs = "a label for each example"
    error_unit = "error rate"
    has_probabilities = is_teachable = True

    def __init__(
        self,
        parts: Parts,
        *,
        class_weights: Literal["balanced"] | dict[str, Positive] | None = None,
        label_smoothing: Annotated[Rate, Effect.TRAINING] = 0.0,
        temperature_scaling: bool = True,
    ) -> None:
        super().__init__(parts)
        self.reports = {"accuracy": True, "f1": True, "loss": False}
        self.labels = self.fields["labels"] = Labels()
        self.class_weights, self.label_smoothing = class_weights, label_smoothing
        self.temperature, self._folded = Temperature(), 1.0
        if temperature_scaling:
            self.fields["temperature"] = self.temperature

    @classmethod
    def replacement_for(cls, data: Part[Any]) -> str | None:
        return "multilabel" if data.options.get("labels") else None

    def training_data(self, name: str, examples: Iterable[Example]) -> Iterable[Any]:
        return (example.target for example in examples) if name == "labels" else examples

    def encode(self, example: Example) -> list[Row]:
        label = self.labels.index(example.target, example.origin)
        row = self.encode_inputs(example) | {"label": np.array([label], np.int32)} | taught_row(self.labels, example)
        if self.class_weights:
            row["weight"] = np.array([self._weight(label)], np.float32)
        return [row]

    def taught(self, example: Example, prediction: Prediction) -> Example:
        probabilities = taught_probabilities(example, [example.target], prediction)
        label = prediction["prediction"] if example.target is None else example.target
        return replace(example, target=label, probabilities=probabilities)

    def _weight(self, label: int) -> float:
        if not isinstance(self.class_weights, dict):
            return sum(self.labels.counts) / (len(self.labels.counts) * self.labels.counts[label])
        weights = {self.labels.index(name, "task.class_weights"): w for name, w in self.class_weights.items()}
        return weights.get(label, 1.0)

    def build(self) -> SequenceModel:
        return self.build_pooled(len(self.labels.names))

    def forward(self, model: SequenceModel, batch: Batch) -> Batch:
        return {"logits": model(batch) / self._folded}

    def fold_into_forward(self) -> None:
        """The softmax of the graph's logits is then the prediction's probabilities."""
        self._folded, self.temperature.value = self._folded * self.temperature.value, 1.0

    def loss(self, model: SequenceModel, batch: Batch, state: Any = None) -> Loss:
        from torch.nn import functional as F

        labels = batch["taught"] if "taught" in batch else batch["label"][:, 0]
        losses = F.cross_entropy(model(batch), labels, reduction="none", label_smoothing=self.label_smoothing)
        if "weight" in batch:
            losses = losses * batch["weight"][:, 0]
        return self.summed(losses, batch)

    def count(self, logits: np.ndarray, batch: Arrays, quick: bool) -> Tally:
        labels = batch["label"][:, 0]
        return {
            "loss": cross_entropy(logits / self.temperature.value, labels),
            "logits": [(logits, labels)] if "temperature" in self.fields and not quick else [],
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

    def details(self, model: Network, tally: Tally) -> dict[str, Any]:
        return {"confusion": tally["confusion"], "labels": self.labels.names}

    def decode(self, logits: np.ndarray) -> list[Prediction]:
        names = self.labels.names
        return [
            {"prediction": names[int(np.argmax(row))], "probabilities": dict(zip(names, row, strict=True))}
            for row in np.exp(log_softmax(logits / self.temperature.value)).tolist()
        ]

    @property
    def is_bare(self) -> bool:
        return len(self.labels.names) == 1  # Training refuses a single class, so only an import has one.

    def bare_answer(self) -> Prediction:
        return self.decode(np.zeros((1, 1)))[0]

    def no_answer(self, prediction: Prediction) -> Prediction:
        """With nothing to go on, each class is as likely as it was in training."""
        shares = np.array(self.labels.counts) / sum(self.labels.counts)
        return {"prediction": None, "probabilities": dict(zip(self.labels.names, shares.tolist(), strict=True))}

    def error(self, example: Example, prediction: Prediction) -> float:
        return float(prediction["prediction"] != self.labels.names[self.labels.index(example.target, example.origin)])

    def labels_of(self, example: Example) -> Sequence[str]:
        return [self.labels.names[self.labels.index(example.target, example.origin)]]

    def label_concerns(self, counts: Mapping[str, int], words: int) -> list[str]:
        found = imbalance(counts, "monitor=f1 and task.class_weights=balanced")
        if example := _list_among(counts):
            return [
                *found,
                f"Each list of labels, such as {example!r}, is one class. To predict its labels one by one, name the "
                "column with data.labels instead of data.label.",
            ]
        return found + odd_labels(counts, all_distinct=len(counts) == sum(counts.values()) > 2)

    @classmethod
    def baselines(cls, reader: Reader) -> dict[str, Metrics]:
        return fit_baselines(reader)

    def report(self, page: Section, outcomes: Sequence[Outcome]) -> None:
        from framework.tasks.classify.doubts import add_doubtful_labels
        from framework.tasks.classify.report import add_abstention, add_probability_figures

        advice = "" if "temperature" in self.fields else " task.temperature_scaling=true can mend a gap."
        add_probability_figures(page, self.labels, outcomes, False, advice)
        add_abstention(page, outcomes, [self.confidence(outcome.prediction) for outcome in outcomes])
        add_doubtful_labels(page, self.labels, outcomes, self.reader)

    def mistake(self, outcome: Outcome) -> dict[str, object]:
        answers = {"input": outcome.shown, "true": short(outcome.true), "predicted": short(outcome.predicted)}
        return answers | {"probability": f"{outcome.confidence:.3g}", "where": outcome.place}

    def question(self, model: nn.Module, example: Example, prediction: Prediction, target: str | None) -> Question:
        name, index = explained_label(self.labels, prediction, target)
        windows, temperature = self.inspected_windows(example), self.temperature.value
        return Question(f'the log-odds of "{name}"', windows, lambda logits: log_odds(logits / temperature, index))


def _list_among(labels: Collection[str]) -> str:
    """A label that looks like several: it is in brackets, or has a `;` or `|`, or a part that another has too."""
    parts = {label: set(map(str.strip, re.split(f"[{SEPARATORS}]", label))) - {""} for label in labels}
    uses = Counter(part for found in parts.values() for part in found if not part.isdecimal())
    for label, found in parts.items():
        if len(found) > 1 and (re.search("^\\[|[;|]", label) or any(uses[part] > 1 for part in found)):
            return label
    return ""
