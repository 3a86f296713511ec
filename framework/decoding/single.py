"""Searches that follow one hypothesis a sentence: greedy and sampling."""

from collections.abc import Callable
from typing import Any

import numpy as np

from framework.core.arrays import as_array
from framework.decoding.problem import Hypothesis, Problem, backend_of

# Picks a token a row, given their log-probabilities and the sentence that each row belongs to.
Chooser = Callable[[Any, list[int]], Any]


def follow(problem: Problem, choose: Chooser) -> list[Hypothesis]:
    """Extend each sentence until it ends or reaches its limit, and then drop it from the batch."""
    tokens, state, like = problem.first, problem.state, backend_of(problem.first).like
    live = list(range(len(tokens)))
    written: list[list[int]] = [[] for _ in live]
    totals = [0.0] * len(live)
    while live:
        scores, state = problem.advance(tokens, state)
        tokens = choose(scores, live)
        gained = scores[like(np.arange(len(live)), scores), tokens]
        going = []
        for row, (sentence, token, gain) in enumerate(zip(live, tokens.tolist(), gained.tolist(), strict=True)):
            written[sentence].append(token)
            totals[sentence] += gain
            if token not in problem.ends and len(written[sentence]) < problem.limits[sentence]:
                going.append(row)
        if len(going) < len(live):
            rows = like(np.array(going, np.int64), scores)
            live, tokens, state = [live[row] for row in going], tokens[rows], problem.select(state, rows, rows)
    return [Hypothesis(problem.without_end(ids), total) for ids, total in zip(written, totals, strict=True)]


def likeliest(scores: Any, live: list[int]) -> Any:
    """The greedy choice."""
    backend = backend_of(scores)
    return backend.like(backend.top(scores, 1)[1][:, 0], scores)


def draw(scores: Any, uniform: Any, temperature: float, top_k: int | None, top_p: float) -> Any:
    """Sample a token a row by inverting the distribution at that row's own random number."""
    backend = backend_of(scores)
    best, order = backend.top(scores, top_k or scores.shape[1])
    probabilities = np.exp((best - best[:, :1]) / temperature)
    probabilities /= probabilities.sum(1, keepdims=True)
    if top_p < 1:  # Keep the fewest tokens that together reach top_p.
        probabilities *= probabilities.cumsum(1) - probabilities < top_p
    cumulative = probabilities.cumsum(1)
    picked = (cumulative < as_array(uniform)[:, None] * cumulative[:, -1:]).sum(1)
    return backend.like(order[np.arange(len(order)), picked], scores)
