"""Choosing a model when the validation rows are so few that the best score is mostly luck."""

from collections.abc import Sequence

from framework.data.holdout import ENOUGH_ROWS
from framework.store.run_folder import Run
from framework.sweeps.trials import standing


def is_too_few(trial: Run) -> bool:
    """Whether a trial was scored on too few rows to rank models by, or to weigh them in a blend."""
    return trial.metrics.get("val/rows", ENOUGH_ROWS) < ENOUGH_ROWS


def first_unless_beaten(trials: Sequence[Run]) -> Run:
    """The portfolio is in the order of what does best on few rows. Another must lead by more than its own interval."""
    first, best = trials[0], min(trials, key=standing)
    name, higher = best.record["monitor"].removeprefix("val/"), best.record["higher"]
    bound = best.metrics.get(f"val/{'lower' if higher else 'upper'}_{name}")
    return best if bound is not None and (-bound if higher else bound) < standing(first)[0] else first
