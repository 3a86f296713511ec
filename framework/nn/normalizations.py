"""Keeping each position's vector at a steady size."""

from typing import ClassVar

from torch import nn

from framework.core.registry import register


class Normalization(nn.Module):
    """Works on each position alone: `forward` keeps the shape (..., width). The parent passes the width and epsilon."""

    kind: ClassVar[str] = "normalization"


@register("normalization", "layer")
class LayerNorm(nn.LayerNorm, Normalization):
    """`g * (x - mean(x)) / std(x) + b` (Ba et al., 2016)."""

    def __init__(self, width: int, eps: float) -> None:
        super().__init__(width, eps)


@register("normalization", "rms")
class RMSNorm(nn.RMSNorm, Normalization):
    """`g * x / sqrt(mean(x * x))`: no mean is taken off, and there is no bias (Zhang and Sennrich, 2019)."""

    def __init__(self, width: int, eps: float) -> None:
        super().__init__(width, eps)
