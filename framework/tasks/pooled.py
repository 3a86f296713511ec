"""Tasks that give one answer for a whole input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from framework.core.arrays import Arrays, as_array
from framework.data import Example
from framework.data.buckets import COUNTED, counted_rows
from framework.data.store import Row
from framework.tasks.backends import Network
from framework.tasks.reporting import Prediction
from framework.tasks.task import Loss, Tally, Task

if TYPE_CHECKING:
    from torch import Tensor

    from framework.nn import Batch

_ROWS_AT_ONCE = 64  # Bounds the memory that long inputs take.


class PooledTask(Task):
    """A subclass works on the model's outputs for whole examples, in numpy: `count` scores them, `decode` predicts.

    In return, a long input is read in windows, `auto` can blend its models, and an export needs no torch to run.
    """

    reads_all, blendable, needs_tensors = True, True, False
    usual_models: ClassVar = {"text": "ngrams", "image": "resnet", "columns": "features", "series": "gru"}

    def summed(self, losses: Tensor, batch: Batch) -> Loss:
        """The loss of a batch from those of its rows, (row, ...)."""
        if COUNTED not in batch:
            return Loss(losses.sum(), len(losses), self.count_tokens(batch))
        total = (losses.reshape(len(losses), -1) * batch[COUNTED][:, None]).sum()
        return Loss(total, batch[COUNTED].sum(), self.count_tokens(batch))

    def count(self, logits: np.ndarray, batch: Arrays, quick: bool) -> Tally:
        """A tally from the outputs, (example, output), and the arrays that `encode` made of those examples."""
        raise NotImplementedError

    def decode(self, logits: np.ndarray) -> list[Prediction]:
        """A prediction for each row of outputs."""
        raise NotImplementedError

    def join_windows(self, logits: np.ndarray, shares: np.ndarray, firsts: np.ndarray) -> np.ndarray:
        """Each example's outputs from those of its windows, which start at `firsts`: their mean by length."""
        return np.add.reduceat(logits * shares[:, None], firsts)

    def rows_to_score(self, example: Example, rows: list[Row]) -> list[Row]:
        windows = self.windows(example)
        return _marked(rows if len(windows) == 1 else [self.encode(piece)[0] for piece, _ in windows], windows)

    def logits(self, model: Network, examples: Sequence[Example]) -> np.ndarray:
        """The outputs for whole examples."""
        rows = []
        for windows in map(self.windows, examples):
            rows += _marked([self.encode_inputs(piece) for piece, _ in windows], windows)
        return self._joined(model, self.batch_for(model, rows))[0]

    def _joined(self, model: Network, batch: Batch) -> tuple[np.ndarray, np.ndarray | slice]:
        """Each example's outputs, and its first row in the batch."""
        rows = counted_rows(batch)
        if "follows" not in batch or not (follows := as_array(batch["follows"])[rows, 0]).any():
            return self.outputs(model, batch)["logits"][rows], rows
        parts = (
            self.outputs(model, {name: values[first : first + _ROWS_AT_ONCE] for name, values in batch.items()})
            for first in range(0, len(follows), _ROWS_AT_ONCE)
        )
        logits, firsts = np.concatenate([part["logits"] for part in parts])[rows], np.flatnonzero(follows == 0)
        return self.join_windows(logits, as_array(batch["share"])[rows, 0], firsts), firsts

    def tally(self, model: Network, batch: Batch, quick: bool) -> Tally:
        logits, firsts = self._joined(model, batch)
        return self.count(logits, {name: as_array(values)[firsts] for name, values in batch.items()}, quick)

    def predict(
        self, model: Network, examples: Sequence[Example], search: Any, numbers: Sequence[int]
    ) -> list[Prediction]:
        return self.decode(self.logits(model, examples))


def _marked(rows: list[Row], windows: Sequence[tuple[Example, float]]) -> list[Row]:
    return [
        row | {"follows": np.array([number > 0], np.uint8), "share": np.array([share], np.float32)}
        for number, (row, (_, share)) in enumerate(zip(rows, windows, strict=True))
    ]
