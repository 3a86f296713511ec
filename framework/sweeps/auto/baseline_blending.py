"""Blends in which a task's own baselines may have shares, and which never lose to one on the validation split."""

import json
from collections.abc import Sequence
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np
import torch

from framework.inference.model import Model
from framework.models.ensemble import Ensemble
from framework.store.run_folder import Run
from framework.store.saved_model import SavedModel
from framework.sweeps.auto.blending import Member
from framework.sweeps.trials import standing
from framework.tasks import Task, build_task
from framework.tasks.backends import Network, evaluating
from framework.tasks.preparation import prepare
from framework.tasks.scoring import ScoredSplit, measure


@runtime_checkable
class BlendsWithBaselines(Protocol):
    """A task whose predictions may come partly, or wholly, from its baselines."""

    def outputs_to_blend(self, model: Network, split: ScoredSplit) -> np.ndarray:
        """What `choose_blend` needs of one network."""

    def choose_blend(
        self, outputs: Sequence[np.ndarray], split: ScoredSplit, metric: str
    ) -> tuple[list[float], dict[str, float]]:
        """The shares of the networks and of the baselines, which add up to 1."""

    def blend_in(self, shares: dict[str, float]) -> None:
        """Give baselines these shares. The networks divide the rest."""

    def better_baseline(self, metrics: dict[str, float], metric: str) -> str | None:
        """The best baseline, if it beats the model."""


class BaselineBlender:
    """Only models that read the same inputs as the best one can join it."""

    def __init__(self) -> None:
        self.baselines: dict[str, float] = {}  # Their shares in the blend that was last measured.
        self._proposed: dict[str, float] = {}
        self._models: dict[Run, Model] = {}
        self._splits: dict[str, ScoredSplit] = {}

    def member(self, run: Run) -> Member:
        """Run a trial's model."""
        model = self._models[run] = Model(SavedModel.open(run.dir).validated)
        with evaluating(model.module):
            outputs = cast(BlendsWithBaselines, model.task).outputs_to_blend(model.module, self._split(run))
        return Member(run, torch.from_numpy(outputs), run.record["scoring_seconds"] / 2)  # It made two passes.

    def _split(self, run: Run) -> ScoredSplit:
        """The trial has left it in the cache."""
        if (key := _inputs(own := self._models[run].task)) not in self._splits:
            task = build_task(run.config)
            self._splits[key] = prepare(task).splits["val"]
            if _inputs(task) != key:  # It started from another model.
                task.adopt(own.state())
                self._splits[key] = prepare(task).splits["val"]
        return self._splits[key]

    def blend(self, best: Member, others: Sequence[Member], seconds: float) -> dict[Member, float]:
        """Each network with its share among the networks, the largest first. Together they run in `seconds`."""
        task, team = self._models[best.run].task, [best]
        for other in sorted(others, key=lambda member: standing(member.run)):
            fits = other.seconds + sum(member.seconds for member in team) <= seconds
            if other is not best and fits and _inputs(self._models[other.run].task) == _inputs(task):
                team.append(other)
        outputs, split = [member.outputs.numpy() for member in team], self._split(best.run)
        shares, self._proposed = cast(BlendsWithBaselines, task).choose_blend(outputs, split, _metric(best.run))
        ranked = sorted(zip(team, shares, strict=True), key=lambda pair: -pair[1])
        return {member: share / sum(shares) for member, share in ranked if share} or {best: 1.0}

    def metrics(self, task: Any, shares: dict[Member, float]) -> dict[str, float]:
        """The blend's validation metrics. `task` gets the baselines' shares, and whatever it chooses after training."""
        run, models = next(iter(shares)).run, [self._models[member.run] for member in shares]
        network, split = Ensemble([model.module for model in models], list(shares.values())), self._split(run)
        task.join([model.task for model in models[1:]])

        def measured(baselines: dict[str, float]) -> tuple[dict[str, Any], dict[str, float]]:
            self.baselines = baselines
            task.blend_in(baselines)
            return measure(task, network, split, task.plan(split, None))

        tally, metrics = measured(self._proposed)
        if better := task.better_baseline(metrics, _metric(run)):  # The shares may have been chosen on a sample.
            tally, metrics = measured({better: 1.0})
        if task.calibrate(tally):
            metrics = measured(self.baselines)[1]
        return {f"val/{name}": value for name, value in metrics.items()}


def _inputs(task: Task) -> str:
    return json.dumps([field.state() for field in task.inputs])


def _metric(run: Run) -> str:
    return str(run.record["monitor"]).removeprefix("val/")
