"""Any number of labels for each example."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from annotated_types import Ge, Le

from framework.core.arrays import Arrays
from framework.core.errors import DataError
from framework.core.messages import notice
from framework.core.options import Effect
from framework.core.registry import register
from framework.data import Example, Reader, Stream
from framework.data.example import label_key
from framework.data.fields import Labels
from framework.data.store import Row
from framework.metrics.confusion import ClassScores
from framework.tasks.backends import Network
from framework.tasks.batches import Parts
from framework.tasks.labels import explained_label, odd_labels, taught_probabilities, taught_row
from framework.tasks.multilabel.baselines import fit_baselines
from framework.tasks.multilabel.thresholds import Thresholds, best_thresholds, default_thresholds, histogram
from framework.tasks.multilabel.view import MultiLabelView
from framework.tasks.pooled import PooledTask
from framework.tasks.questions import Question
from framework.tasks.reporting import Outcome, Prediction, Section
from framework.tasks.task import Loss, Metrics, Tally

if TYPE_CHECKING:
    from torch import nn

    from framework.models import SequenceModel
    from framework.nn import Batch

Fraction = Annotated[float, Ge(0), Le(1)]


@register("task", "multilabel")
class MultiLabel(PooledTask):
    """Decide for each label whether a text or a row of columns has it. A row may have several, or none.

    Options:
        threshold: The probability from which a label is predicted: one for all, or `{label: threshold}` for some.
            Null chooses each label's on the validation data.
        balance: How much more the rows that have a rare label weigh in its training loss. With 0 all rows weigh
            the same, and with 1 those that have it weigh as much together as those that lack it.
    """

    ragged = ("labels",)
    view = MultiLabelView
    targets = "labels"
    needs = "a list of labels for each example"
    error_unit = "wrong labels"
    has_probabilities = is_teachable = True

    def __init__(
        self,
        parts: Parts,
        *,
        threshold: Fraction | dict[str, Fraction] | None = None,
        balance: Annotated[Fraction, Effect.TRAINING] = 0.5,
    ) -> None:
        super().__init__(parts)
        self.reports = {"macro_f1": True, "micro_f1": True, "loss": False}
        self.labels = self.fields["labels"] = Labels()
        self.tuned = self.fields["thresholds"] = Thresholds()
        self.threshold, self.balance = threshold, balance
        self._unseen: set[str] = set()

    def training_data(self, name: str, examples: Iterable[Example]) -> Iterable[Any]:
        if name != "labels":
            return examples
        labels = [label for example in examples for label in example.target]
        if len(set(map(label_key, labels))) < 2:
            found = f"only the label {labels[0]!r}" if labels else "no label in any row"
            raise DataError(f"The training data has {found}; two are needed. For one yes or no, use data.label.")
        return labels

    def fit(self, examples: Stream) -> None:
        super().fit(examples)
        self.thresholds()  # Refuses a misspelled label in the option before any training.
        columns = self.reader.target_columns
        for column in columns if len(columns) > 1 else ():
            if self.labels.find((self.reader.label_map or {}).get(column) or column) is None:
                notice(f'No training row has a 1 in the column "{column}", so the model will not have that label.')

    def prior(self) -> np.ndarray:
        """The log-odds of each label in the training data."""
        counts = np.minimum(self.labels.counts, self.tuned.rows)
        return np.log((counts + 0.5) / (self.tuned.rows - counts + 0.5))

    def thresholds(self) -> np.ndarray:
        """Each label's threshold: the option's, or else the one chosen after training, or else its default."""
        if isinstance(self.threshold, int | float):
            return np.full(len(self.labels.names), self.threshold)
        values = default_thresholds(self.prior())
        for name, value in (self.tuned.chosen | (self.threshold or {})).items():
            values[self.labels.index(name, "task.threshold")] = value
        return values

    def encode(self, example: Example) -> list[Row]:
        numbers = []  # From 1, as batches are padded with 0.
        for label in example.target:
            if (index := self.labels.find(label)) is not None:
                numbers.append(index + 1)
            elif label not in self._unseen:
                self._unseen.add(label)
                notice(
                    f"{example.origin}: the label {label!r} never occurs in the training data, so the scores leave "
                    "it out. If it is another spelling of one, rename it with data.label_map."
                )
        return [
            self.encode_inputs(example) | {"labels": np.array(numbers, np.int32)} | taught_row(self.labels, example)
        ]

    def taught(self, example: Example, prediction: Prediction) -> Example:
        probabilities = taught_probabilities(example, example.target or (), prediction)
        labels = tuple(prediction["prediction"]) if example.target is None else example.target
        return replace(example, target=labels, probabilities=probabilities)

    def build(self) -> SequenceModel:
        import torch

        model = self.build_pooled(len(self.labels.names))
        # Starting at the labels' frequencies, the model need not spend its first steps on learning to say no.
        if (bias := dict(model.head.named_parameters()).get("output.bias")) is not None:
            with torch.no_grad():
                bias.copy_(torch.from_numpy(self.prior()))
        return model

    def loss(self, model: SequenceModel, batch: Batch, state: Any = None) -> Loss:
        from torch.nn import functional as F

        logits = model(batch).float()
        # A weight multiplies the odds that a model learns. Adding its logarithm here leaves the model's own fair.
        shift = logits.new_tensor(-self.balance * self.prior())
        truth = logits.new_zeros(len(logits), 1 + logits.size(1)).scatter(1, batch["labels"], 1.0)[:, 1:]
        truth = batch.get("taught", truth)
        losses = F.binary_cross_entropy_with_logits(logits + shift, truth, pos_weight=shift.exp(), reduction="none")
        return self.summed(losses, batch)

    def join_windows(self, logits: np.ndarray, shares: np.ndarray, firsts: np.ndarray) -> np.ndarray:
        """A text has a label if any part of it has."""
        return np.maximum.reduceat(logits, firsts)

    def count(self, logits: np.ndarray, batch: Arrays, quick: bool) -> Tally:
        true = (batch["labels"][..., None] == np.arange(1, 1 + logits.shape[1])).any(1)
        predicted = _probabilities(logits) >= self.thresholds()
        return {
            "rows": len(logits),
            "loss": float(np.logaddexp(0, np.where(true, -logits, logits)).sum()),
            "counts": np.stack([true & predicted, true, predicted], -1).sum(0),  # (labels, 3)
            "histogram": histogram(logits, true, self.prior()),
        }

    def metrics(self, tally: Tally) -> dict[str, float]:
        each = [ClassScores.from_counts(*counts).f1 for counts in tally["counts"].tolist()]
        pooled = ClassScores.from_counts(*tally["counts"].sum(0).tolist())
        return {"macro_f1": sum(each) / len(each), "micro_f1": pooled.f1, "loss": tally["loss"] / tally["rows"]}

    def calibrate(self, tally: Tally) -> bool:
        best = best_thresholds(tally["histogram"], self.prior())
        self.tuned.chosen = dict(zip(self.labels.names, best.tolist(), strict=True))
        return True

    def details(self, model: Network, tally: Tally) -> dict[str, Any]:
        rows = zip(self.labels.names, tally["counts"].tolist(), self.thresholds().tolist(), strict=True)
        return {
            "by_class": [
                {"label": name, **ClassScores.from_counts(*counts)._asdict(), "threshold": threshold}
                for name, counts, threshold in rows
            ]
        }

    def decode(self, logits: np.ndarray) -> list[Prediction]:
        names, thresholds = self.labels.names, self.thresholds()
        return [
            {
                "prediction": [names[i] for i in sorted(np.flatnonzero(row >= thresholds), key=lambda i: -row[i])],
                "probabilities": dict(zip(names, row.tolist(), strict=True)),
            }
            for row in _probabilities(logits)
        ]

    def confidence(self, prediction: Prediction) -> float:
        """That of the least certain decision, to give a label or to withhold it."""
        given = set(prediction["prediction"])
        return float(min(p if name in given else 1 - p for name, p in prediction["probabilities"].items()))

    def no_answer(self, prediction: Prediction) -> Prediction:
        """With nothing to go on, each label is as likely as it was in training."""
        shares = _probabilities(self.prior()).tolist()
        return {"prediction": [], "probabilities": dict(zip(self.labels.names, shares, strict=True))}

    def error(self, example: Example, prediction: Prediction) -> float:
        true, predicted = (set(map(self.labels.find, names)) for names in (example.target, prediction["prediction"]))
        return len((true - {None}) ^ predicted)

    def labels_of(self, example: Example) -> Sequence[str]:
        return example.target

    def label_concerns(self, counts: Mapping[str, int], words: int) -> list[str]:
        return odd_labels(counts)

    @classmethod
    def baselines(cls, reader: Reader) -> dict[str, Metrics]:
        return fit_baselines(reader)

    def report(self, page: Section, outcomes: Sequence[Outcome]) -> None:
        from framework.tasks.classify.report import add_abstention, add_probability_figures

        add_probability_figures(page, self.labels, outcomes, several=True)
        add_abstention(page, outcomes, [self.confidence(outcome.prediction) for outcome in outcomes])

    def question(self, model: nn.Module, example: Example, prediction: Prediction, target: str | None) -> Question:
        """Of a long input, only the window in which the label is likeliest decides."""
        name, index = explained_label(self.labels, prediction, target)
        batches, place = [batch for batch, _ in self.inspected_windows(example)], self.backend(model).place
        deciding = max(batches, key=lambda batch: float(model(place(batch))[0, index]))
        return Question(f'the log-odds of "{name}"', [(deciding, 1.0)], lambda logits: logits[:, index])


def _probabilities(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.astype(np.float64).clip(-700)))
