"""The minimal GRU as a parallel scan."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from framework.nn.dispatch import Exactly, fast_path
from framework.nn.mixers.min_gru import MinGRU

_is_min_gru = Exactly(MinGRU)


def _scan(a: Tensor, b: Tensor) -> Tensor:
    """Turn `b` into `h(t) = a(t) h(t-1) + b(t)` in place. Two steps make one of the same form, which halves the time.

    It only multiplies and adds, so it needs no logarithms, and is as accurate as the loop at any length.
    """
    if b.size(1) > 1:
        b[:, 1::2].addcmul_(a[:, 1::2], b[:, :-1:2])
        _scan(a[:, 1::2] * a[:, :-1:2], b[:, 1::2])
        b[:, 2::2].addcmul_(a[:, 2::2], b[:, 1:-1:2])
    return b


class _Averages(torch.autograd.Function):
    """`h(t) = (1 - z(t)) h(t-1) + z(t) candidate(t)`. Its gradient is the same scan, from the end to the start."""

    @staticmethod
    def forward(ctx: Any, first: Tensor, z: Tensor, candidates: Tensor) -> Tensor:
        kept, written = 1 - z, z * candidates
        written[:, 0].addcmul_(kept[:, 0], first)
        h = _scan(kept, written)
        ctx.save_for_backward(first, z, kept, candidates, h)
        return h

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        first, z, kept, candidates, h = ctx.saved_tensors
        d_h = _scan(F.pad(kept[:, 1:], (0, 0, 0, 1)).flip(1), d_outputs.flip(1)).flip(1)
        before = torch.cat([first.unsqueeze(1), h[:, :-1]], 1)
        return d_h[:, 0] * kept[:, 0], d_h * (candidates - before), d_h * z


@fast_path(MinGRU.scan)
def _min_gru(mixer: MinGRU, first: Tensor, *inputs: Tensor) -> Any:
    if not _is_min_gru(mixer) or inputs[0].size(1) == 1:
        return NotImplemented
    h = _Averages.apply(first, mixer.gate(*inputs).sigmoid(), mixer.candidate(*inputs))
    return h, h[:, -1].clone()
