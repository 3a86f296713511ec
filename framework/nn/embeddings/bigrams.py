"""Pairs of neighbours beside single tokens, as taggers of Chinese characters use them (Zhang and Yang, 2018)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.inputs import TextInput
from framework.core.options import Count, Rate
from framework.core.registry import register
from framework.nn.contracts import Batch
from framework.nn.embeddings.spelling import SpelledEmbedding
from framework.nn.positions import PositionKind

_PRIME = 1_000_003


@register("embedding", "bigrams")
class BigramEmbedding(SpelledEmbedding):
    """`spelled`, and beside that a vector for the pair of each token and the one before it.

    Options:
        pair_width: The width of a pair's vector.
        buckets: The rows of the table that all pairs are hashed into.
    """

    is_tokenwise = False

    def __init__(
        self,
        text: TextInput,
        needs_positions: bool,
        *,
        width: Count = 64,
        filters: Count = 32,
        pair_width: Count = 32,
        buckets: Count = 30_011,
        dropout: Rate = 0.3,
        token_dropout: Rate = 0.1,
        positions: PositionKind = "auto",
        vectors: str | None = None,
        freeze: bool = False,
    ) -> None:
        shared: dict[str, Any] = {"width": width, "filters": filters, "positions": positions}
        shared |= {"dropout": dropout, "token_dropout": token_dropout, "vectors": vectors, "freeze": freeze}
        super().__init__(text, needs_positions, **shared)
        self.output_width += pair_width
        self.pairs = nn.Parameter(torch.zeros(buckets, pair_width))  # A pair that training never had adds nothing.

    def forward(self, batch: Batch, offset: int = 0) -> tuple[Tensor, Tensor]:
        vectors, mask = super().forward(batch, offset)
        ids = batch["tokens"].clamp(min=0)
        pairs = F.embedding((F.pad(ids, (1, 0))[:, :-1] * _PRIME + ids) % len(self.pairs), self.pairs)
        return torch.cat([vectors, self.dropout(pairs * self.token_dropout(pairs.new_ones(*ids.shape, 1)))], -1), mask
