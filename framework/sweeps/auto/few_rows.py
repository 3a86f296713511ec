"""Choosing a model when the validation rows are so few that the best score is mostly luck."""

from collections.abc import Sequence

from framework.data.holdout import ENOUGH_ROWS
from framework.store.run_folder import Run
from framework.sweeps.trials import standing


def is_too_few(trial: Run) -> bool:
    """Whether a trial was scored on too few rows to rank models by, or to weigh them in a blend."""
    return trial.metrics.get("val/rows", ENOUGH_ROWS) < ENOUGH_ROWS


def first_unless_beaten(trials: Sequence[Run]) -> Run:
    """The portfolio is in the order of what does best on few rows. Another wins only if their intervals lie apart."""
    first, best = trials[0], min(trials, key=standing)
    name = best.record["monitor"].removeprefix("val/")
    better, worse = (best, first) if best.record["higher"] else (first, best)
    low, high = better.metrics.get(f"val/lower_{name}"), worse.metrics.get(f"val/upper_{name}")
    return best if low is not None and high is not None and low > high else first
