"""Beam search."""

from itertools import compress

import numpy as np

from framework.decoding.problem import Hypothesis, Problem, backend_of


def beam_search(problem: Problem, width: int, n_best: int, length_penalty: float) -> list[list[Hypothesis]]:
    """The `n_best` hypotheses of each sentence, ranked by log-probability over `length ** length_penalty`."""
    read, state, backend = problem.first, problem.state, backend_of(problem.first)
    live = list(range(len(read)))
    finished: list[list[Hypothesis]] = [[] for _ in live]
    totals = np.zeros((len(live), 1), np.float32)  # (sentence, beam); the first step has one beam
    rows = np.arange(len(live))[:, None]  # The row of the state that each of those has.
    written = np.zeros((len(live), 0), np.int64)  # (row, time)
    while live:
        scores, state = problem.advance(read, state)
        totals, parents, tokens = backend.extensions(totals, rows, scores, 2 * width)
        length = written.shape[1] + 1

        # An extension that ends counts only if it is among the `width` best.
        at_limit = np.array([length >= problem.limits[sentence] for sentence in live])
        ends = (tokens[..., None] == problem.ends).any(2) | at_limit[:, None]
        for row, rank in np.argwhere((ends & np.isfinite(totals))[:, :width]).tolist():
            ids = problem.without_end([*written[parents[row, rank]].tolist(), int(tokens[row, rank])])
            found = [*finished[live[row]], Hypothesis(ids, float(totals[row, rank]) / length**length_penalty)]
            finished[live[row]] = sorted(found, key=lambda hypothesis: -hypothesis.score)[:n_best]
        totals[ends] = -np.inf
        kept = np.arange(len(live))[:, None], np.argsort(-totals, 1, kind="stable")[:, :width]
        totals, parents, tokens = totals[kept], parents[kept], tokens[kept]

        # Log-probability only falls, so the best that a live beam can do is to reach the limit at no cost.
        floors = [
            finished[sentence][-1].score * problem.limits[sentence] ** length_penalty
            if len(finished[sentence]) == n_best
            else -np.inf
            for sentence in live
        ]
        hopeful = totals > np.array(floors, np.float32)[:, None]
        totals[~hopeful] = -np.inf
        going, sentences = hopeful[:, 0], None
        if not going.all():
            sentences, live = np.flatnonzero(going), list(compress(live, going))
            totals, parents, tokens, hopeful = (part[sentences] for part in (totals, parents, tokens, hopeful))
        if live:
            state, held = backend.keep(problem.select, state, parents, sentences, hopeful, scores)
            rows = (held.cumsum().reshape(held.shape) - 1) * held
            written, read = np.column_stack([written[parents[held]], tokens[held]]), backend.like(tokens[held], scores)
    return [found or [Hypothesis([], -np.inf)] for found in finished]
