"""Scoring a model on a split. Training and `seqlab evaluate` both come through here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from framework.data.store import Split
from framework.tasks.batches import is_exported, to_device
from framework.tasks.task import Tally, Task

if TYPE_CHECKING:
    from torch import nn


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """No dropout and no gradients; afterwards each module is in the mode that it was in."""
    if is_exported(model):
        yield
        return
    import torch

    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, mode in modes:
            module.training = mode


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


def tally_batches(task: Task, model: nn.Module, split: Split, plan: Iterable[Any], quick: bool = False) -> Tally:
    """The joined tally of some batches of a split."""
    with evaluating(model):
        return joined(task.tally(model, to_device(task.collate(split, item, None), model), quick) for item in plan)
