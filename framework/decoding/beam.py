"""Beam search."""

import torch

from framework.decoding.problem import Hypothesis, Problem
from framework.decoding.ranking import best_extensions
from framework.nn.state import select_rows


def beam_search(problem: Problem, width: int, n_best: int, length_penalty: float) -> list[list[Hypothesis]]:
    """The `n_best` hypotheses of each sentence, ranked by log-probability over `length ** length_penalty`."""
    tokens, state, device = problem.first, problem.state, problem.first.device
    live = list(range(len(tokens)))
    finished: list[list[Hypothesis]] = [[] for _ in live]
    totals = torch.zeros(len(live), 1, device=device)  # (sentence, beam); the first step has one beam
    written = tokens.new_zeros(len(live), 0)  # (sentence * beam, time)
    while live:
        scores, state = problem.advance(tokens, state)
        first_rows = totals.size(1) * torch.arange(len(live), device=device).unsqueeze(1)
        totals, places = best_extensions(totals, scores.unflatten(0, totals.shape), 2 * width)
        parents, tokens = first_rows + places // scores.size(1), places % scores.size(1)
        length = written.size(1) + 1

        # An extension that ends counts only if it is among the `width` best.
        at_limit = torch.tensor([length >= problem.limits[sentence] for sentence in live], device=device)
        ends = (tokens == (-1 if problem.end is None else problem.end)) | at_limit.unsqueeze(1)
        rows, ranks = (ends & totals.isfinite())[:, :width].nonzero(as_tuple=True)
        texts = torch.cat([written[parents[rows, ranks]], tokens[rows, ranks].unsqueeze(1)], 1).tolist()
        for row, ids, total in zip(rows.tolist(), texts, totals[rows, ranks].tolist(), strict=True):
            found = [*finished[live[row]], Hypothesis(problem.without_end(ids), total / length**length_penalty)]
            finished[live[row]] = sorted(found, key=lambda hypothesis: -hypothesis.score)[:n_best]
        totals, kept = totals.masked_fill(ends, -torch.inf).topk(min(width, totals.size(1)))
        parents, tokens = parents.gather(1, kept), tokens.gather(1, kept)

        # Log-probability only falls, so the best that a live beam can do is to reach the limit at no cost.
        going = []
        for row, (sentence, total) in enumerate(zip(live, totals[:, 0].tolist(), strict=True)):
            to_beat = finished[sentence][-1].score if len(finished[sentence]) == n_best else -torch.inf
            if total / problem.limits[sentence] ** length_penalty > to_beat:
                going.append(row)
        sentences = None
        if len(going) < len(live):
            sentences = torch.tensor(going, dtype=torch.long, device=device)
            live = [live[row] for row in going]
            totals, parents, tokens = totals[sentences], parents[sentences], tokens[sentences]
        parents, tokens = parents.flatten(), tokens.flatten()
        written = torch.cat([written[parents], tokens.unsqueeze(1)], 1)
        state = select_rows(state, parents, sentences)
    return [found or [Hypothesis([], -torch.inf)] for found in finished]
