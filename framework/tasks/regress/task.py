"""One number for each example."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from framework.core.arrays import Arrays
from framework.core.errors import ConfigError
from framework.core.registry import register
from framework.data import Example, Reader
from framework.data.fields.columns import Moments
from framework.data.store import Row
from framework.tasks.batches import Parts
from framework.tasks.pooled import PooledTask
from framework.tasks.questions import Question
from framework.tasks.regress.baselines import fit_baselines
from framework.tasks.reporting import Outcome, Prediction, Section
from framework.tasks.task import Loss, Metrics, Tally

if TYPE_CHECKING:
    from torch import nn

    from framework.models import SequenceModel
    from framework.nn import Batch


class TargetScale:
    """The training targets' mean and deviation. The model works in standard units, whatever the user's are."""

    mean, deviation = 0.0, 1.0
    # An imported classifier with one output has a name for it, and may give its sigmoid. Training leaves neither.
    name, sigmoid = "", False

    def fit(self, examples: Iterable[Example]) -> None:
        """Gather the statistics."""
        moments = Moments()
        for example in examples:
            moments.add(example.target)
        self.restore(moments.state())

    def state(self) -> Any:
        """The statistics."""
        imported = {"name": self.name, "sigmoid": self.sigmoid} if self.name or self.sigmoid else {}
        return {"mean": self.mean, "deviation": self.deviation} | imported

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.mean, self.deviation = state["mean"], state["deviation"]
        self.name, self.sigmoid = state.get("name", ""), state.get("sigmoid", False)

    def standard(self, logits: np.ndarray) -> np.ndarray:
        """The predictions in standard units."""
        return np.exp(-np.logaddexp(0, -logits)) if self.sigmoid else logits


@register("task", "regress")
class Regress(PooledTask):
    """Predict a number. `loss` is the mean squared error in standard units; the others are in the data's."""

    targets = "number"
    needs = "a number for each example"
    error_unit = "absolute error"
    is_teachable = True

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.reports = {"rmse": False, "mae": False, "loss": False}
        self.scale = self.fields["target_scale"] = TargetScale()

    def encode(self, example: Example) -> list[Row]:
        value = (example.target - self.scale.mean) / self.scale.deviation
        return [self.encode_inputs(example) | {"value": np.array([value], np.float32)}]

    def taught(self, example: Example, prediction: Prediction) -> Example:
        theirs = prediction["prediction"]
        return replace(example, target=theirs if example.target is None else (example.target + theirs) / 2)

    def build(self) -> SequenceModel:
        return self.build_pooled(1)

    def loss(self, model: SequenceModel, batch: Batch, state: Any = None) -> Loss:
        errors = model(batch).float() - batch["value"]
        return self.summed(errors.square(), batch)

    def count(self, logits: np.ndarray, batch: Arrays, quick: bool) -> Tally:
        errors = self.scale.standard(logits) - batch["value"]
        return {"squared": float((errors**2).sum()), "absolute": float(abs(errors).sum()), "rows": len(errors)}

    def metrics(self, tally: Tally) -> dict[str, float]:
        loss, unit = tally["squared"] / tally["rows"], self.scale.deviation
        return {"rmse": loss**0.5 * unit, "mae": tally["absolute"] / tally["rows"] * unit, "loss": loss}

    def decode(self, logits: np.ndarray) -> list[Prediction]:
        values = self.scale.standard(logits[:, 0]).tolist()
        return [{"prediction": self.scale.mean + self.scale.deviation * value} for value in values]

    def error(self, example: Example, prediction: Prediction) -> float:
        return float(abs(prediction["prediction"] - example.target))

    @classmethod
    def baselines(cls, reader: Reader) -> dict[str, Metrics]:
        return fit_baselines(reader)

    def report(self, page: Section, outcomes: Sequence[Outcome]) -> None:
        from framework.tasks.regress.report import residuals_figure

        true, predicted = np.array([(outcome.true, outcome.predicted) for outcome in outcomes]).T
        page.figure("residuals", residuals_figure(true, predicted), "Residuals. Those of a good model show no pattern.")

    def question(self, model: nn.Module, example: Example, prediction: Prediction, target: str | None) -> Question:
        if target:
            raise ConfigError("--target: this model predicts one number, so there is nothing to choose.")
        windows = self.inspected_windows(example)
        name = "the log-odds of the predicted number" if self.scale.sigmoid else "the predicted number"
        return Question(name, windows, lambda logits: logits[:, 0] * self.scale.deviation)
