"""Scoring a model on a split. Training and `seqlab evaluate` both come through here."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from framework.data.store import Split
from framework.tasks.backends import Network, evaluating
from framework.tasks.task import Tally, Task


def joined(tallies: Iterable[Tally]) -> Tally:
    """The sum of tallies."""
    total: Tally = {}
    for tally in tallies:
        for name, value in tally.items():
            if name in total:
                total[name] += value
            else:
                total[name] = value
    return total


def tally_batches(task: Task, model: Network, split: Split, plan: Iterable[Any], quick: bool = False) -> Tally:
    """The joined tally of some batches of a split."""
    with evaluating(model):
        place = task.backend(model).place
        return joined(task.tally(model, place(task.collate(split, item, None)), quick) for item in plan)
