"""Telling a stack that is blind to order where each vector stands."""

from typing import Literal

import torch
from torch import Tensor, nn

PositionKind = Literal["auto", "none", "sinusoidal", "learned"]


def sinusoids(start: int, length: int, width: int, device: torch.device | None = None) -> Tensor:
    """Sines at even indices and cosines at odd ones, with wavelengths from 2 pi to 10,000 times that."""
    positions = torch.arange(start, start + length, device=device, dtype=torch.float32)
    rates = 10_000 ** (-torch.arange(0, width, 2, device=device, dtype=torch.float32) / width)
    angles = torch.outer(positions, rates)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :width]


class Positions(nn.Module):
    """Adds a vector for each position. `auto` is sinusoidal where they are `needed`, and none elsewhere."""

    def __init__(self, kind: PositionKind, needed: bool, length: int, width: int, spread: float) -> None:
        super().__init__()
        self.sinusoidal = kind == "sinusoidal" or (kind == "auto" and needed)
        self.table = nn.Parameter(torch.randn(length, width) * spread) if kind == "learned" else None

    def forward(self, x: Tensor, offset: int = 0) -> Tensor:
        _, length, width = x.shape
        if self.table is not None:
            return x + self.table[offset : offset + length]
        return x + sinusoids(offset, length, width, x.device) if self.sinusoidal else x

    def resized(self, name: str, saved: Tensor) -> Tensor:
        """A saved table of another length: its rows where it has them, and new ones after."""
        assert self.table is not None
        if saved.size(1) != self.table.size(1):
            return saved
        return torch.cat([saved[: len(self.table)], self.table.detach()[len(saved) :]])
