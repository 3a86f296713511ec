"""Ending a trial that has fallen too far behind."""

from collections.abc import Callable, Sequence
from typing import cast

import lightning

from framework.core.errors import TrainingError
from framework.training.module import Learner

History = Sequence[dict[str, float]]


class Pruned(TrainingError):
    """A trial was hopeless after so many optimizer `steps`."""

    def __init__(self, steps: int) -> None:
        super().__init__(f"Pruned at step {steps:,}, far behind the best trial.")
        self.steps = steps


class Pruner(lightning.Callback):
    """After each validation but the last, asks `is_hopeless` with the history and the share of the run that is done."""

    def __init__(self, is_hopeless: Callable[[History, float], bool]) -> None:
        self.is_hopeless = is_hopeless

    def on_validation_end(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        learner = cast(Learner, module)
        progress, budget = learner.progress, learner.budget
        if progress.ended or not (progress.history and budget):
            return
        if self.is_hopeless(progress.history, progress.step / budget.horizon(progress, learner.seconds)):
            raise Pruned(progress.step)
