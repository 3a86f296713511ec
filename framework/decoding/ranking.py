"""The best few of very many candidates."""

import torch
from torch import Tensor

_GROUP = 32


def best_extensions(totals: Tensor, scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each sentence's highest sums of a beam's total and a token's score, and their `beam * vocabulary + token`.

    `totals` is (sentence, beam), and `scores` is (sentence, beam, vocabulary).
    """
    vocabulary = scores.size(2)
    groups = vocabulary // _GROUP
    if not scores.is_cpu or groups < max(_GROUP, count):
        sums = (scores + totals.unsqueeze(2)).flatten(1)
        return tuple(sums.topk(min(count, sums.size(1))))  # type: ignore[return-value]

    # On a CPU a maximum is vectorized and `topk` is not. The best tokens all lie in the groups with the best maxima.
    body, rest = scores.split([groups * _GROUP, vocabulary % _GROUP], 2)
    maxima = body.unflatten(2, (_GROUP, groups)).amax(2)  # Token t is in group t % groups.
    maxima[:, :, : rest.size(2)].clamp_(min=rest)
    chosen = (maxima + totals.unsqueeze(2)).flatten(1).topk(count, sorted=False).indices.unsqueeze(2)
    beams = chosen // groups
    tokens = chosen % groups + groups * torch.arange(_GROUP + 1)
    places = (beams * vocabulary + tokens.clamp(max=vocabulary - 1)).flatten(1)
    sums = scores.flatten(1).gather(1, places).view_as(tokens) + totals.unsqueeze(2).gather(1, beams)
    best, order = sums.masked_fill_(tokens >= vocabulary, -torch.inf).flatten(1).topk(count)
    return best, places.gather(1, order)


def best_tokens(scores: Tensor) -> Tensor:
    """Each row's best token."""
    if scores.numel() < 1 << 16:
        return scores.argmax(-1)
    return best_extensions(scores.new_zeros(len(scores), 1), scores.unsqueeze(1), 1)[1].squeeze(1)
