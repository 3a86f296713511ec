"""A series to vectors. It arrives as (batch, step, column)."""

import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.errors import OptionError
from framework.core.options import Count, Rate
from framework.core.registry import register
from framework.core.series_input import SeriesInput
from framework.nn.contracts import Batch, Embedding
from framework.nn.dropout import Dropout
from framework.nn.positions import PositionKind, added_positions

_MOST_POSITIONS = 48


@register("embedding", "steps")
class StepEmbedding(Embedding):
    """Each step of a series, or each patch of several steps (Nie et al., 2023), as one vector.

    Options:
        width: The width of a vector; with null it is the patch's numbers as they are.
        patch: The steps in one vector, or `all`; null is the fewest that give at most 48 vectors.
        stride: The steps from one patch to the next; null is the length of one.
        positions: `none`, `sinusoidal` or `learned`; `auto` adds sinusoids if the stack above is blind to order.
        dropout: Applied to the result.
    """

    reads = "series"

    def __init__(
        self,
        series: SeriesInput,
        needs_positions: bool,
        *,
        width: Count | None = 32,
        patch: Count | Literal["all"] | None = None,
        stride: Count | None = None,
        positions: PositionKind = "auto",
        dropout: Rate = 0.0,
    ) -> None:
        super().__init__()
        patch = series.lookback if patch == "all" else patch
        self.patch = patch or max(stride or 1, math.ceil(series.lookback / _MOST_POSITIONS))
        self.stride = stride or self.patch
        if self.stride > self.patch:
            raise OptionError("stride", f"{stride} would skip steps between patches of {patch}.")
        self.length = math.ceil(series.lookback / self.stride)
        self.output_width = width or self.patch * series.columns
        self.project = nn.Linear(self.patch * series.columns, width) if width else nn.Identity()
        self.positions = added_positions(positions, needs_positions, self.length, self.output_width, 0.02)
        self.dropout = Dropout(dropout)

    def forward(self, batch: Batch, offset: int = 0) -> tuple[Tensor, Tensor]:
        padded = F.pad(batch["series"], (0, 0, 0, self.patch - 1))  # The last patches hang over the end.
        patches = padded.unfold(1, self.patch, self.stride).flatten(2)
        x = self.dropout(self.positions(self.project(patches), offset))
        starts = torch.arange(x.size(1), device=x.device) * self.stride
        return x, starts < batch["steps"].unsqueeze(1)
