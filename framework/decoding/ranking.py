"""The best few of very many candidates."""

import torch
from torch import Tensor

_GROUP = 32


def best_extensions(totals: Tensor, rows: Tensor, scores: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each sentence's highest sums of a beam's total and a token's score, with their rows and their tokens.

    `scores` is (row, vocabulary). `totals` is (sentence, beam), and `rows` says which row each beam has.
    """
    vocabulary = scores.size(1)
    groups = vocabulary // _GROUP
    if not scores.is_cpu or groups < max(_GROUP, count):
        sums = scores[rows].add_(totals.unsqueeze(2)).flatten(1)
        best, order = sums.topk(min(count, sums.size(1)))
        return best, rows.gather(1, order // vocabulary), order % vocabulary

    # On a CPU a maximum is vectorized and `topk` is not. The best tokens all lie in the groups with the best maxima.
    body, rest = scores.split([groups * _GROUP, vocabulary % _GROUP], 1)
    maxima = body.unflatten(1, (_GROUP, groups)).amax(1)  # Token t is in group t % groups.
    maxima[:, : rest.size(1)].clamp_(min=rest)
    maxima = maxima.index_select(0, rows.flatten()).add_(totals.reshape(-1, 1))
    chosen = maxima.view(len(rows), -1).topk(count, sorted=False).indices
    beams = chosen // groups
    tokens = (chosen % groups).unsqueeze(2) + groups * torch.arange(_GROUP + 1)  # (sentence, group, member)
    places = vocabulary * rows.gather(1, beams).unsqueeze(2) + tokens.clamp(max=vocabulary - 1)
    sums = scores.take(places).add_(totals.gather(1, beams).unsqueeze(2))
    best, order = sums.masked_fill_(tokens >= vocabulary, -torch.inf).flatten(1).topk(count)
    places = places.flatten(1).gather(1, order)
    return best, places // vocabulary, places % vocabulary


def best_tokens(scores: Tensor) -> Tensor:
    """Each row's best token."""
    if not scores.is_cpu or scores.numel() < 1 << 17:
        return scores.argmax(-1)
    rows = torch.arange(len(scores)).unsqueeze(1)
    return best_extensions(scores.new_zeros(rows.shape), rows, scores, 1)[2].squeeze(1)
