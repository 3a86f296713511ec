"""What a search is given, and what it finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from framework.decoding import arrays


class Hypothesis(NamedTuple):
    """Generated tokens, without the end token, and their log-probability after any length penalty."""

    tokens: list[int]
    score: float


def backend_of(values: Any) -> Any:
    """The module that does the work over a whole vocabulary: in numpy for an export, else on the model's device."""
    if isinstance(values, np.ndarray):
        return arrays
    from framework.decoding import tensors

    return tensors


def _take_rows(state: Any, rows: Any, *_: Any) -> Any:
    return backend_of(rows).take_rows(state, rows)


@dataclass(frozen=True)
class Problem:
    """A batch of sequences to continue. Tokens and logits are all tensors, or all arrays."""

    step: Callable[[Any, Any], tuple[Any, Any]]  # (tokens, state) to (logits, state); the logits are overwritten
    state: Any
    first: Any  # (batch,) the token that each row reads first
    limits: Sequence[int]  # The most tokens that each row may generate, its end token included.
    end: int | None = None
    banned: Sequence[int] = ()  # Tokens that are never generated. A negative id stands for none.
    select: Callable[..., Any] = _take_rows  # (state, rows, the sentences left, their packing) to those rows' state
    other_ends: Sequence[int] = ()  # Some published models have several end tokens.

    @property
    def ends(self) -> list[int]:
        """Every token that ends a sequence."""
        return [] if self.end is None else [self.end, *self.other_ends]

    def advance(self, tokens: Any, state: Any) -> tuple[Any, Any]:
        """The log-probabilities of the next token, and the next state."""
        logits, state = self.step(tokens, state)
        scores = backend_of(logits).log_probabilities(logits)
        scores[:, [token for token in self.banned if token >= 0]] = -np.inf
        return scores, state

    def without_end(self, tokens: list[int]) -> list[int]:
        """Strip the last token only if it is an end token."""
        return tokens[:-1] if tokens[-1] in self.ends else tokens
