"""The learning rate over time, as a share of its peak. A schedule has no state, so resuming one is exact."""

import math
from dataclasses import dataclass
from typing import ClassVar

from framework.core.options import NonNegative, Rate
from framework.core.registry import register


@dataclass(kw_only=True)
class Schedule:
    """A linear warm-up, and then whatever `after_warmup` says.

    Options:
        warmup: The length of the warm-up: a share of the run if below 1, and otherwise steps.
        floor: The share of the peak rate at which the decay ends.
    """

    kind: ClassVar[str] = "schedule"

    warmup: NonNegative = 0.1

    def __call__(self, step: int, horizon: float) -> float:
        """The factor for the step with this number, from 0, in a run of `horizon` steps."""
        warmup = self.warmup_steps(horizon)
        if step + 1 < warmup:
            return (step + 1) / warmup
        return self.after_warmup(step, warmup, min(1.0, max(0.0, step - warmup) / max(1.0, horizon - warmup)))

    def warmup_steps(self, horizon: float) -> float:
        """The length of the warm-up in a run of `horizon` steps."""
        return self.warmup if self.warmup >= 1 else self.warmup * horizon

    def after_warmup(self, step: int, warmup: float, done: float) -> float:
        """The factor once the share `done` of the steps after the warm-up has passed."""
        raise NotImplementedError


@register("schedule", "constant")
class Constant(Schedule):
    """Stays at the peak."""

    def after_warmup(self, step: int, warmup: float, done: float) -> float:
        return 1.0


@register("schedule", "linear")
@dataclass(kw_only=True)
class Linear(Schedule):
    """Falls in a straight line."""

    floor: Rate = 0.0

    def after_warmup(self, step: int, warmup: float, done: float) -> float:
        return self.floor + (1 - self.floor) * (1 - done)


@register("schedule", "cosine")
class Cosine(Linear):
    """Falls along half a cosine."""

    def after_warmup(self, step: int, warmup: float, done: float) -> float:
        return self.floor + (1 - self.floor) * (1 + math.cos(math.pi * done)) / 2


@register("schedule", "inverse_sqrt")
class InverseSqrt(Schedule):
    """Falls as one over the root of the step (Vaswani et al., 2017)."""

    def after_warmup(self, step: int, warmup: float, done: float) -> float:
        return math.sqrt(max(1.0, warmup) / (step + 1))
