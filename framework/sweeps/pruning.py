"""Which trials are hopeless.

Two runs cannot be compared at the same step: a high rate leads early, and a decaying schedule pays off late. So a trial
is pruned only if it has not reached what the best finished trial had in a fraction of the steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass

_LAG = 3  # A trial may take this many times the leader's steps to reach a score.
_EARLIEST = 0.2  # The share of a run that is always allowed, for its warm-up.

History = Sequence[dict[str, float]]


@dataclass(frozen=True)
class Pace:
    """The leader's monitored metric at each share of its run. A trial's record keeps the pace that it is held to."""

    monitor: str
    higher: bool
    curve: list[list[float]]

    @classmethod
    def of(cls, history: History, monitor: str, higher: bool) -> "Pace":
        """That of a finished run."""
        return cls(monitor, higher, [[point["step"] / history[-1]["step"], point[monitor]] for point in history])

    def is_hopeless(self, history: History, share: float) -> bool:
        """For a trial of which this share is done."""
        best = max if self.higher else min
        early = [score for leader_share, score in self.curve if leader_share <= share / _LAG + 1e-9]
        if share < _EARLIEST or not early:
            return False
        own = best(point[self.monitor] for point in history)
        return own != best(own, *early)
