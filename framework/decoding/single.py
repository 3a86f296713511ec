"""Searches that follow one hypothesis a sentence: greedy and sampling."""

from collections.abc import Callable

import torch
from torch import Tensor

from framework.decoding.problem import Hypothesis, Problem

# Picks a token a row, given their log-probabilities and the sentence that each row belongs to.
Chooser = Callable[[Tensor, list[int]], Tensor]


def follow(problem: Problem, choose: Chooser) -> list[Hypothesis]:
    """Extend each sentence until it ends or reaches its limit, and then drop it from the batch."""
    tokens, state = problem.first, problem.state
    live = list(range(len(tokens)))
    written: list[list[int]] = [[] for _ in live]
    totals = [0.0] * len(live)
    while live:
        scores, state = problem.advance(tokens, state)
        tokens = choose(scores, live)
        gained = scores.gather(1, tokens.unsqueeze(1)).squeeze(1)
        going = []
        for row, (sentence, token, gain) in enumerate(zip(live, tokens.tolist(), gained.tolist(), strict=True)):
            written[sentence].append(token)
            totals[sentence] += gain
            if token not in problem.ends and len(written[sentence]) < problem.limits[sentence]:
                going.append(row)
        if len(going) < len(live):
            rows = torch.tensor(going, dtype=torch.long, device=tokens.device)
            live, tokens, state = [live[row] for row in going], tokens[rows], problem.select(state, rows, rows)
    return [Hypothesis(problem.without_end(ids), total) for ids, total in zip(written, totals, strict=True)]


def draw(scores: Tensor, uniform: Tensor, temperature: float, top_k: int | None, top_p: float) -> Tensor:
    """Sample a token a row by inverting the distribution at that row's own random number."""
    best, order = scores.topk(min(top_k or scores.size(1), scores.size(1)))
    probabilities = (best / temperature).softmax(-1)
    if top_p < 1:  # Keep the fewest tokens that together reach top_p.
        probabilities = probabilities * (probabilities.cumsum(-1) - probabilities < top_p)
    cumulative = probabilities.cumsum(-1)
    picked = (cumulative < uniform.unsqueeze(1) * cumulative[:, -1:]).sum(1, keepdim=True)
    return order.gather(1, picked).squeeze(1)
