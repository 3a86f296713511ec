"""Leaving padding out of the layers that treat each position alone."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from framework.nn.fast.products import rounded_rows

_LEAST_PADDING = 0.04  # Below this share, moving the real positions costs more than computing on the others.

# The row that each new row is copied from, and the new rows that are zero instead.
Route = tuple[Tensor, Tensor | None]


def _follow(x: Tensor, route: Route) -> Tensor:
    sources, blanks = route
    rows = x.index_select(0, sources)
    return rows if blanks is None else rows.index_fill_(0, blanks, 0)


class _Move(torch.autograd.Function):
    """Copies rows, none of them twice. So the gradient is a copy too, where torch would add into zeros."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, there: Route, back: Route) -> Tensor:
        ctx.routes = back, there
        return _follow(x, there)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Move.apply(gradient, *ctx.routes), None, None


class Packing:
    """Moves between (batch, time, width) and (real positions, width).

    It does nothing where there is hardly any padding, and nothing on an accelerator, where finding the real
    positions would make the host wait for the device. `for_products` may add rows of zeros; see `products.py`.
    """

    def __init__(self, mask: Tensor | None = None, for_products: bool = False) -> None:
        self._shape = None
        if mask is not None and mask.is_cpu and 0 < mask.count_nonzero() <= (1 - _LEAST_PADDING) * mask.numel():
            self._shape, real = mask.shape, mask.flatten()
            places = real.nonzero().squeeze(1)
            self._inward: Route = places, None
            if for_products and (rows := rounded_rows(len(places))) > len(places):
                self._inward = F.pad(places, (0, rows - len(places))), torch.arange(len(places), rows)
            self._outward = (real.cumsum(0) - 1).clamp_(min=0), (~real).nonzero().squeeze(1)

    @property
    def drops_padding(self) -> bool:
        """Whether it does anything."""
        return self._shape is not None

    def pack(self, x: Tensor) -> Tensor:
        """Drop the padding."""
        return x if self._shape is None else _Move.apply(x.flatten(0, 1), self._inward, self._outward)

    def unpack(self, x: Tensor) -> Tensor:
        """Put zeros where padding was dropped."""
        return x if self._shape is None else _Move.apply(x, self._outward, self._inward).unflatten(0, self._shape)


UNPACKED = Packing()
