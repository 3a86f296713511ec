"""What a search is given, and what it finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from framework.nn.state import take_rows


class Hypothesis(NamedTuple):
    """Generated tokens, without the end token, and their log-probability after any length penalty."""

    tokens: list[int]
    score: float


@dataclass(frozen=True)
class Problem:
    """A batch of sequences to continue."""

    step: Callable[[Tensor, Any], tuple[Tensor, Any]]  # (tokens, state) to (logits, state); the logits are overwritten
    state: Any
    first: Tensor  # (batch,) the token that each row reads first
    limits: Sequence[int]  # The most tokens that each row may generate, its end token included.
    end: int | None = None
    banned: Sequence[int] = ()  # Tokens that are never generated. A negative id stands for none.
    select: Callable[..., Any] = take_rows  # (state, rows, the sentences left, their packing) to those rows' state
    other_ends: Sequence[int] = ()  # Some published models have several end tokens.

    @property
    def ends(self) -> list[int]:
        """Every token that ends a sequence."""
        return [] if self.end is None else [self.end, *self.other_ends]

    def advance(self, tokens: Tensor, state: Any) -> tuple[Tensor, Any]:
        """The log-probabilities of the next token, and the next state."""
        logits, state = self.step(tokens, state)
        scores = logits.detach().float().contiguous()
        torch.log_softmax(scores, -1, out=scores)
        scores[:, [token for token in self.banned if token >= 0]] = -torch.inf
        return scores, state

    def without_end(self, tokens: list[int]) -> list[int]:
        """Strip the last token only if it is an end token."""
        return tokens[:-1] if tokens[-1] in self.ends else tokens
