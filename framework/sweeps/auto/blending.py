"""Choosing which models to average, and with what weights, on their validation outputs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from framework.data import Example
from framework.inference.torch_model import Model
from framework.store.run_folder import Run
from framework.store.saved_model import SavedModel
from framework.tasks.evaluation import evaluating

BLENDABLE = ("label", "labels", "number")  # The targets whose outputs mean the same in every model.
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
        self._task: Any = None

    def member(self, run: Run) -> Member:
        """Run a trial's model."""
        model, start = Model(SavedModel.open(run.dir)), time.monotonic()
        task, outputs = model.task, []
        with evaluating(model.module):
            for first in range(0, len(self.examples), _BATCH):
                rows = [task.encode_inputs(example) for example in self.examples[first : first + _BATCH]]
                outputs.append(model.module(task.batch_for(model.module, rows)).float().cpu())
        member = Member(run, torch.cat(outputs), time.monotonic() - start)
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

        outputs = torch.stack([member.outputs for member in team], -1)

        def loss_and_gradient(values: Any) -> tuple[float, Any]:
            shares = torch.tensor(values, dtype=outputs.dtype, requires_grad=True)
            loss = self._task.loss(lambda _: outputs @ shares, self._batch)
            mean = loss.total / loss.terms
            return mean.item(), torch.autograd.grad(mean, shares)[0].double().numpy()

        found = minimize(loss_and_gradient, [1 / len(team)] * len(team), jac=True, bounds=[(0, 2)] * len(team))
        return float(found.fun), found.x.tolist()

    def metrics(self, task: Any, shares: dict[Member, float]) -> dict[str, float]:
        """The blend's validation metrics. `task` gets its thresholds, or whatever else it chooses after training."""
        outputs = sum(share * member.outputs for member, share in shares.items())
        tally = partial(task.tally, lambda _: outputs, self._batch, False)
        task.calibrate(tally())
        return {f"val/{name}": value for name, value in task.metrics(tally()).items()}
