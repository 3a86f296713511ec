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
    backend, batches = task.backend(model), (task.collate(split, item, None) for item in plan)
    shaped = map(task.in_few_shapes, batches) if backend.needs_few_shapes else batches
    with evaluating(model):
        return joined(task.tally(model, backend.place(batch), quick) for batch in shaped)
