"""Tokens weighted by their rarity, as a linear model on TF-IDF sees them (Spärck Jones, 1972)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.inputs import TextInput
from framework.core.options import Count, NonNegative, Positive, Rate
from framework.core.registry import register
from framework.nn.contracts import Batch, Embedding, mean_real
from framework.nn.dispatch import has_fast_path
from framework.nn.dropout import Dropout

_NARROWEST, _WIDEST, _NUMBERS = 16, 96, 2_000_000


@register("embedding", "tf_idf")
class TfIdfEmbedding(Embedding):
    """A table whose rows are scaled by their inverse document frequency. A word's vector includes those of its parts.

    The weights of a text are scaled too, so that under `encoder=bag` they have length one.

    Options:
        width: The width of a vector. Null is 96, and down to 16 where the table would pass two million numbers.
        parts: How much a run of characters weighs beside a word.
        init_std: The standard deviation of the starting values.
        dropout: Applied to the result.
        token_dropout: The share of tokens whose whole vector is zeroed in training.
    """

    reads, is_tokenwise = "text", False

    def __init__(
        self,
        text: TextInput,
        needs_positions: bool,
        *,
        width: Count | None = None,
        parts: NonNegative = 0.7,
        init_std: Positive = 1e-3,
        dropout: Rate = 0.0,
        token_dropout: Rate = 0.2,
    ) -> None:
        super().__init__()
        size, parts_of = len(text.tokens), text.parts()
        self.output_width, self.pad = width or min(_WIDEST, max(_NARROWEST, _NUMBERS // size)), text.pad
        self.table = nn.Parameter(torch.randn(size, self.output_width) * init_std)
        self.dropout, self.token_dropout = Dropout(dropout), Dropout(token_dropout)

        idf = np.array(text.idf() or np.ones(size), np.float32)
        idf[list({part for own in parts_of.values() for part in own})] *= parts
        # Only words have parts. Every other token points to row 0 here, whose parts all weigh nothing.
        row_of = np.zeros(size, np.int64)
        row_of[list(parts_of)] = np.arange(1, 1 + len(parts_of))
        part_ids = np.full((1 + len(parts_of), max(map(len, parts_of.values()), default=1)), -1)
        for row, own in zip(part_ids[1:], parts_of.values(), strict=True):
            row[: len(own)] = own
        part_idf = np.where(part_ids >= 0, idf[part_ids], 0)
        self.idf: Tensor
        self.row_of: Tensor
        self.part_ids: Tensor
        self.part_idf: Tensor
        self.squares: Tensor
        constants = {"idf": idf, "row_of": row_of, "part_ids": part_ids.clip(0), "part_idf": part_idf}
        for name, values in (constants | {"squares": idf**2 + (part_idf**2).sum(1)[row_of]}).items():
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def forward(self, batch: Batch, offset: int = 0) -> tuple[Tensor, Tensor]:
        ids, mask = batch["tokens"].clamp(min=0), batch["tokens"] != self.pad
        x = self.vectors(ids) * mean_real(self.squares[ids].unsqueeze(-1), mask).clamp(min=1e-6).rsqrt().unsqueeze(1)
        if self.training and self.token_dropout.rate:
            x = x * self.token_dropout(x.new_ones(*ids.shape, 1))
        return self.dropout(x), mask

    @has_fast_path
    def vectors(self, ids: Tensor) -> Tensor:
        """The weighted sum of each token's own vector and those of its parts."""
        rows = self.row_of[ids]
        parts = F.embedding(self.part_ids[rows], self.table) * self.part_idf[rows].unsqueeze(-1)
        return F.embedding(ids, self.table) * self.idf[ids].unsqueeze(-1) + parts.sum(-2)
