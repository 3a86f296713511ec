"""Numeric and categorical columns to vectors."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.inputs import ColumnsInput
from framework.core.options import Count, Natural, Rate
from framework.core.registry import register
from framework.nn.contracts import Batch, Embedding
from framework.nn.dropout import Dropout


class NumberBins(nn.Module):
    """A vector for the bin of each number. Trees find a label that jumps between neighbouring values; so does this."""

    def __init__(self, edges: Sequence[Sequence[float]], width: int) -> None:
        super().__init__()
        most = max(map(len, edges))
        self.edges: Tensor
        self.register_buffer("edges", torch.tensor([[*own, *[math.inf] * (most - len(own))] for own in edges]), False)
        self.table = nn.Parameter(torch.zeros(len(edges) * (most + 1), width))

    def forward(self, values: Tensor) -> Tensor:
        columns, most = self.edges.shape
        starts = torch.arange(columns, device=values.device) * (most + 1)
        return F.embedding(starts + (values.unsqueeze(-1) > self.edges).sum(-1), self.table).flatten(1)


@register("embedding", "columns")
class ColumnEmbedding(Embedding):
    """A row as one vector: each number with a flag for a missing one, and each category as a vector.

    Options:
        categories: `one_hot`, where a missing or unseen value is the zero vector, or `learned`.
        width: The width of a learned category's vector.
        waves: Each number also enters as this many sines and cosines of learned frequency (Gorishniy et al.,
            2022), which helps where the label turns sharply on it.
        bins: Each number also enters as its bin, with a learned vector of this width for each bin; 0 for none. A
            column with up to 128 different values has a bin for each, and any other has 32 quantiles.
        dropout: Applied to the result.
    """

    reads = "columns"

    def __init__(
        self,
        columns: ColumnsInput,
        needs_positions: bool,
        *,
        categories: Literal["one_hot", "learned"] = "one_hot",
        width: Count = 8,
        waves: Natural = 0,
        bins: Natural = 0,
        dropout: Rate = 0.0,
    ) -> None:
        super().__init__()
        self.sizes = columns.categories
        # All columns share one table, in which each has its own rows. A column's first row is for no value.
        starts = [0, *accumulate(size + 1 for size in self.sizes)]
        self.starts: Tensor
        self.register_buffer("starts", torch.tensor(starts[:-1], dtype=torch.long), persistent=False)
        learned = categories == "learned" and self.sizes
        self.table = nn.Parameter(torch.randn(starts[-1], width) * 0.1) if learned else None
        self.frequencies = nn.Parameter(torch.randn(columns.numeric, waves) * 3) if waves * columns.numeric else None
        category_width = width * len(self.sizes) if learned else sum(self.sizes)
        self.output_width = 2 * (1 + waves) * columns.numeric + category_width
        self.bins = NumberBins(columns.edges, bins) if bins and any(columns.edges) else None
        self.output_width += bins * columns.numeric if self.bins else 0
        self.dropout = Dropout(dropout)

    def forward(self, batch: Batch, offset: int = 0) -> tuple[Tensor, Tensor]:
        numbers, ids = batch["numbers"], batch["categories"]  # Standardized or NaN; 0 is missing or unseen.
        values = numbers.nan_to_num(0.0)
        parts = [values, numbers.isnan().to(values.dtype)]
        if self.frequencies is not None:
            angles = (values.unsqueeze(-1) * self.frequencies).flatten(1)
            parts += [angles.sin(), angles.cos()]
        if self.bins is not None:
            parts.append(self.bins(values))
        if self.table is not None:
            parts.append(F.embedding(ids + self.starts, self.table).flatten(1))
        else:
            for column, size in zip(ids.unbind(1), self.sizes, strict=True):
                parts.append(F.one_hot(column, size + 1)[:, 1:].to(values.dtype))
        x = self.dropout(torch.cat(parts, 1)).unsqueeze(1)
        return x, torch.ones(x.size(0), 1, dtype=torch.bool, device=x.device)
