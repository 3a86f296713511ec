"""What an explanation accounts for: one number in a model's output."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from framework.core.arrays import Arrays
from framework.core.errors import ConfigError

if TYPE_CHECKING:
    from torch import Tensor


class Question(NamedTuple):
    """What is to be explained."""

    name: str
    windows: list[tuple[Arrays, float]]  # For each piece of the input, a batch of one row and its share.
    score: Callable[[Tensor], Tensor]  # From the model's output for some variants of such a row, a number for each.
    read: int | None = None  # How many of the tokens are the input, where the output follows them.


def log_odds(logits: Tensor, index: int) -> Tensor:
    """Unlike a probability, this still moves when the model is sure."""
    others = [other for other in range(logits.size(-1)) if other != index]
    return logits[..., index] - logits[..., others].logsumexp(-1) if others else logits[..., index]


def place_of(target: str, count: int, noun: str) -> int:
    """The index that `--target` names, counting from 1."""
    if not (target.isdecimal() and 1 <= int(target) <= count):
        raise ConfigError(f'--target: found "{target}", but it should be the number of a {noun}, from 1 to {count}.')
    return int(target) - 1
