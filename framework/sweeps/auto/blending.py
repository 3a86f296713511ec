"""Choosing which models to average, and with what weights, on their validation outputs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor

from framework.core.arrays import as_tensors
from framework.data import Example
from framework.inference.model import Model
from framework.metrics.intervals import MOST_BLOCKS
from framework.models import SequenceModel
from framework.store.run_folder import Run
from framework.store.saved_model import SavedModel
from framework.tasks import PooledTask
from framework.tasks.backends import evaluating
from framework.tasks.scoring import summary

_MOST_MEMBERS = 5
_LEAST_GAIN = 0.002  # The share of the validation loss that a further member must save.
_BATCH = 64


@dataclass(frozen=True, eq=False)
class Member:
    """A trained model's outputs for the validation examples, and the seconds that they took."""

    run: Run
    outputs: Tensor
    seconds: float


class Blender:
    """Holds the validation examples. Models of the same training rows agree on their labels and units."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = sorted(examples, key=lambda example: sum(map(len, example.texts)))
        self.baselines: dict[str, float] = {}  # None has a share.
        self._task: PooledTask | None = None

    def member(self, run: Run) -> Member:
        """Run a trial's model."""
        model, start = Model(SavedModel.open(run.dir).validated), time.monotonic()
        task = cast(PooledTask, model.task)
        with evaluating(model.module):
            starts = range(0, len(self.examples), _BATCH)
            outputs = [task.logits(model.module, self.examples[first : first + _BATCH]) for first in starts]
        member = Member(run, torch.cat([torch.from_numpy(part) for part in outputs]), time.monotonic() - start)
        if self._task is None:
            self._task, self._batch = task, task.stack([task.encode(example)[0] for example in self.examples])
        return member

    def blend(self, best: Member, others: Sequence[Member], seconds: float) -> dict[Member, float]:
        """Each member with its share, the largest first.

        They join the `best` one at a time while that helps, and while all run in `seconds`. One that the others make
        needless leaves again.
        """
        chosen, (lowest, _) = {best: 1.0}, self._fitted([best])
        while len(chosen) < _MOST_MEMBERS:
            spare = seconds - sum(member.seconds for member in chosen)
            teams = [[*chosen, other] for other in others if other not in chosen and other.seconds <= spare]
            tried = [(*self._fitted(team), team) for team in teams]
            loss, shares, team = min(tried, key=lambda found: found[0], default=(lowest, [], []))
            if loss >= lowest * (1 - _LEAST_GAIN):
                break
            chosen, lowest = {member: share for member, share in zip(team, shares, strict=True) if share > 0}, loss
        ranked = sorted(chosen.items(), key=lambda pair: -pair[1])
        return dict(ranked) if len(ranked) > 1 else dict.fromkeys(chosen, 1.0)

    def _fitted(self, team: Sequence[Member]) -> tuple[float, list[float]]:
        """The least loss of a weighted sum, and its weights. They need not add up to 1, which also calibrates it."""
        from scipy.optimize import minimize

        task, batch = cast(PooledTask, self._task), as_tensors(self._batch)
        outputs = torch.stack([member.outputs for member in team], -1)

        def loss_and_gradient(values: Any) -> tuple[float, Any]:
            shares = torch.tensor(values, dtype=outputs.dtype, requires_grad=True)
            loss = task.loss(cast(SequenceModel, lambda _: outputs @ shares), batch)  # A pooled task only calls it.
            mean = loss.total / loss.terms
            return mean.item(), torch.autograd.grad(mean, shares)[0].double().numpy()

        found = minimize(loss_and_gradient, [1 / len(team)] * len(team), jac=True, bounds=[(0, 2)] * len(team))
        return float(found.fun), found.x.tolist()

    def metrics(self, task: PooledTask, shares: dict[Member, float]) -> dict[str, float]:
        """The blend's validation metrics. `task` gets its thresholds, or whatever else it chooses after training."""
        outputs = torch.stack([share * member.outputs for member, share in shares.items()]).sum(0)
        task.calibrate(task.count(outputs.numpy(), self._batch, False))
        blocks = [slice(first, None, MOST_BLOCKS) for first in range(min(MOST_BLOCKS, len(outputs)))]
        batches = ({name: values[rows] for name, values in self._batch.items()} for rows in blocks)
        tallies = [task.count(outputs[rows].numpy(), batch, False) for rows, batch in zip(blocks, batches, strict=True)]
        return {f"val/{name}": value for name, value in summary(task, tallies, len(outputs))[1].items()}
