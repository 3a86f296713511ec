"""seqlab's data and model for some overrides, from which the peers' inputs are made."""

from collections.abc import Callable, Sequence
from typing import Any

from framework.config.composition import plan
from framework.tasks.preparation import prepare
from framework.training.job import Job


class Subject:
    """A config with its prepared training split and an untrained model."""

    def __init__(self, overrides: Sequence[str]) -> None:
        self.overrides = list(overrides)
        self.job = Job(plan(overrides, None).config)
        self.task = self.job.task
        self.prepared = prepare(self.task)
        self.train = self.prepared.splits["train"]
        self.model: Any = self.task.build()

    def operations(self, uses: Callable[[str], float]) -> float:
        """The floating-point operations of training on one unit of work, if it `uses` each named matrix so often.

        A weight costs a multiplication and an addition, once forward and twice backward. Padding and the
        products inside attention do not count.
        """
        return sum(6 * p.numel() * uses(name) for name, p in self.model.named_parameters() if p.ndim > 1)
