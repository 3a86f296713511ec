"""Rotary positions in three passes over all heads at once, in place of seven over half of each."""

from typing import Any

import torch
from torch import Tensor

from framework.nn.dispatch import fast_path
from framework.nn.positions import RotaryPositions


@fast_path(RotaryPositions.rotate)
def _rotate(positions: RotaryPositions, x: Tensor, offset: int) -> Any:
    _, heads, time, width = x.shape
    if width != 2 * positions.pairs:
        return NotImplemented
    angles = positions.angles(offset, time, x.device)
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    tables = (torch.stack(halves, 1).unsqueeze(1).repeat(1, heads, 1, 1) for halves in ((cos, cos), (-sin, sin)))
    return _Turn.apply(x.transpose(1, 2).unflatten(-1, (2, -1)), *tables, 1).flatten(-2).transpose(1, 2)


class _Turn(torch.autograd.Function):
    """Of (batch, time, head, 2, pairs). The gradient of a turn is the turn in the other `direction`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, cos: Tensor, sin: Tensor, direction: int) -> Tensor:
        ctx.back = cos, sin, -direction
        return (x * cos).addcmul_(x.flip(-2), sin, value=direction)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return _Turn.apply(gradient, *ctx.back), None, None, None
