"""Rotary positions on a CPU, in three passes where the definition has seven over rows too short to vectorize."""

from typing import Any

import torch
from torch import Tensor

from framework.nn.dispatch import Exactly, fast_path
from framework.nn.positions import RotaryPositions

_is_rotary = Exactly(RotaryPositions)


@fast_path(RotaryPositions.rotate)
def _rotate(positions: RotaryPositions, x: Tensor, offset: int) -> Any:
    if not (x.is_cpu and x.requires_grad and _is_rotary(positions) and 2 * positions.pairs == x.size(-1)):
        return NotImplemented
    angles = positions.angles(offset, x.size(2), x.device).unsqueeze(1)
    cos, sin = angles.cos().repeat(1, x.size(1), 2), angles.sin().repeat(1, x.size(1), 1)
    return _Turn.apply(x.transpose(1, 2), cos.to(x.dtype), sin.to(x.dtype)).transpose(1, 2)


class _Turn(torch.autograd.Function):
    """Of (batch, time, head, width), as it lies in memory. Its gradient is the turn back."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        ctx.save_for_backward(cos, sin)
        turned, half = x * cos, sin.size(-1)
        turned[..., :half].addcmul_(x[..., half:], sin, value=-1)
        turned[..., half:].addcmul_(x[..., :half], sin)
        return turned

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        cos, sin = ctx.saved_tensors
        return _Turn.apply(gradient, cos, -sin), None, None
