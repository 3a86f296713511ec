"""Beam search."""

from itertools import compress

import torch

from framework.decoding.problem import Hypothesis, Problem
from framework.decoding.ranking import best_extensions
from framework.nn.fast.packing import UNPACKED, Packing


def beam_search(problem: Problem, width: int, n_best: int, length_penalty: float) -> list[list[Hypothesis]]:
    """The `n_best` hypotheses of each sentence, ranked by log-probability over `length ** length_penalty`."""
    tokens, state, device = problem.first, problem.state, problem.first.device
    live = list(range(len(tokens)))
    finished: list[list[Hypothesis]] = [[] for _ in live]
    totals = torch.zeros(len(live), 1, device=device)  # (sentence, beam); the first step has one beam
    written = tokens.new_zeros(len(live), 0)  # (hypothesis, time)
    packing = UNPACKED  # From (sentence, beam) to the hypotheses that can still win.
    while live:
        scores, state = problem.advance(tokens, state)
        rows = packing.unpack(torch.arange(len(scores), device=device).unsqueeze(1)).view(totals.shape)
        totals, parents, tokens = best_extensions(totals, rows, scores, 2 * width)
        length = written.size(1) + 1

        # An extension that ends counts only if it is among the `width` best.
        at_limit = torch.tensor([length >= problem.limits[sentence] for sentence in live], device=device)
        ends = (tokens.unsqueeze(2) == tokens.new_tensor(problem.ends)).any(2) | at_limit.unsqueeze(1)
        rows, ranks = (ends & totals.isfinite())[:, :width].nonzero(as_tuple=True)
        texts = torch.cat([written[parents[rows, ranks]], tokens[rows, ranks].unsqueeze(1)], 1).tolist()
        for row, ids, total in zip(rows.tolist(), texts, totals[rows, ranks].tolist(), strict=True):
            found = [*finished[live[row]], Hypothesis(problem.without_end(ids), total / length**length_penalty)]
            finished[live[row]] = sorted(found, key=lambda hypothesis: -hypothesis.score)[:n_best]
        totals, kept = totals.masked_fill(ends, -torch.inf).topk(min(width, totals.size(1)))
        parents, tokens = parents.gather(1, kept), tokens.gather(1, kept)

        # Log-probability only falls, so the best that a live beam can do is to reach the limit at no cost.
        floors = [
            finished[sentence][-1].score * problem.limits[sentence] ** length_penalty
            if len(finished[sentence]) == n_best
            else -torch.inf
            for sentence in live
        ]
        hopeful = totals > totals.new_tensor(floors).unsqueeze(1)
        totals = totals.masked_fill(~hopeful, -torch.inf)
        going, sentences = hopeful[:, 0].tolist(), None
        if not all(going):
            sentences, live = hopeful[:, 0].nonzero().squeeze(1), list(compress(live, going))
            totals, parents, tokens, hopeful = (part[sentences] for part in (totals, parents, tokens, hopeful))
        packing = Packing(hopeful)
        parents, tokens = (packing.pack(part.unsqueeze(2)).flatten() for part in (parents, tokens))
        written = torch.cat([written[parents], tokens.unsqueeze(1)], 1)
        state = problem.select(state, parents, sentences, packing)
    return [found or [Hypothesis([], -torch.inf)] for found in finished]
