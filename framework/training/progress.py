"""How far a run is, and how far it should go."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from framework.training.settings import TrainerOptions

_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 50
CURVE_POINTS, _FEWEST_STEPS_BETWEEN = 4, 5


@dataclass
class Progress:
    """All of a run's state that is not a tensor. It goes into checkpoints as it is."""

    step: int = 0  # Optimizer steps made.
    epoch: int = 0  # Epochs finished.
    batch: int = 0  # Batches finished in this epoch.
    tokens: float = 0  # Real tokens trained on, by the average process.
    train_seconds: float = 0.0  # Without validation and saving.
    wall_seconds: float = 0.0
    loss_sum: float = 0.0  # Since the last validation.
    loss_batches: int = 0
    first_loss: float | None = None  # Of the first batch, which later ones are judged against.
    best: list[float] | None = None  # The best monitored value, signed so that less is better, and its loss.
    best_step: int = 0
    stale: int = 0  # Validations since then.
    ended: str = ""  # Why training ended, once it has.
    limits: list[float | None] = field(default_factory=list)  # The steps and seconds that it was planned for.
    origin: list[float] = field(default_factory=lambda: [0, 0.0])  # The step and second of the schedule's start.
    history: list[dict[str, float]] = field(default_factory=list)


def usual_epochs(planned_steps: int, steps_per_epoch: int) -> int:
    """The length of a run that has no limit."""
    return min(_MOST_EPOCHS, max(_FEWEST_EPOCHS, round(planned_steps / steps_per_epoch)))


@dataclass(frozen=True)
class Budget:
    """A run's limits. Epochs are all of one length, so a limit in epochs is one in steps."""

    batches: int  # In an epoch.
    steps_per_epoch: int
    steps: int | None
    seconds: float | None

    @classmethod
    def plan(cls, options: TrainerOptions, batches: int, planned_steps: int) -> "Budget":
        """The limits for epochs of so many batches."""
        per_epoch = math.ceil(batches / options.accumulate_grad_batches)
        limits = [(options.max_steps, 1), (1 if options.fast_dev_run else options.max_epochs, per_epoch)]
        steps = [count * unit for count, unit in limits if count is not None and count >= 0]
        if not steps and options.max_seconds is None:
            steps = [per_epoch * usual_epochs(planned_steps, per_epoch)]
        return cls(batches, per_epoch, min(steps, default=None), options.max_seconds)

    def horizon(self, progress: Progress, seconds: float) -> float:
        """How many steps the schedule has. Under a time limit that is judged from the pace so far."""
        first_step, first_second = progress.origin
        horizon = math.inf if self.steps is None else self.steps - first_step
        if self.seconds:
            pace = (progress.step - first_step + 1) / max(seconds - first_second, 1e-2)
            horizon = min(horizon, pace * (self.seconds - first_second))
        return horizon

    def curve_steps(self) -> set[int]:
        """Where a run of less than two epochs validates besides, so that its curve is more than a point or two."""
        if self.steps is None or self.seconds or self.steps >= 2 * self.steps_per_epoch:
            return set()
        count = min(CURVE_POINTS, self.steps // _FEWEST_STEPS_BETWEEN)
        return {self.steps * number // count for number in range(1, count)}

    def reached(self, step: int, seconds: float) -> str:
        """Which limit is reached, if any."""
        if self.steps is not None and step >= self.steps:
            return "steps"
        return "time" if self.seconds and seconds >= self.seconds else ""


def limited(plan: Sequence[Any], limit: float | None, evenly: bool = False) -> Sequence[Any]:
    """So many batches of a plan, or that share of them: the first, or taken `evenly` from a plan sorted by length."""
    count = limit if isinstance(limit, int) else len(plan) if limit is None else max(1, int(limit * len(plan)))
    if count >= len(plan):
        return plan
    return [plan[index * len(plan) // count] for index in range(count)] if evenly else plan[:count]
