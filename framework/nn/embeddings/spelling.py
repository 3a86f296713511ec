"""Character features beside words (Ma and Hovy, 2016)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.inputs import TextInput
from framework.core.options import Count, Rate
from framework.core.registry import register
from framework.nn.contracts import Batch, max_real
from framework.nn.dropout import Dropout
from framework.nn.embeddings.tokens import LearnedEmbedding
from framework.nn.positions import PositionKind
from framework.text.letters import LETTERS, ROWS, spell

_WIDTH = 32


@register("embedding", "spelled")
class SpelledEmbedding(LearnedEmbedding):
    """A table of tokens and, beside it, a convolution over each word's characters.

    In `task=tag` it reads words as they were written, so an unknown word still shows its capital and its ending.
    In other tasks it reads the tokens of the vocabulary.

    Options:
        width: The width of a token's own vector.
        filters: The width of the character features.
    """

    def __init__(
        self,
        text: TextInput,
        needs_positions: bool,
        *,
        width: Count = 64,
        filters: Count = 64,
        positions: PositionKind = "auto",
        dropout: Rate = 0.2,
        token_dropout: Rate = 0.1,
        vectors: str | None = None,
        freeze: bool = False,
    ) -> None:
        shared: dict[str, Any] = {"positions": positions, "dropout": dropout, "token_dropout": token_dropout}
        super().__init__(text, needs_positions, width=width, vectors=vectors, freeze=freeze, **shared)
        self.output_width = width + filters
        self.characters = nn.Parameter(torch.randn(ROWS + 1, _WIDTH) * 0.3)
        self.convolution = nn.Conv1d(_WIDTH, filters, 3, padding=1)
        self.character_dropout = Dropout(dropout)
        self.spellings: Tensor
        self.register_buffer("spellings", torch.tensor(spell(text.tokens).astype(np.int64)), persistent=False)

    def forward(self, batch: Batch, offset: int = 0) -> tuple[Tensor, Tensor]:
        vectors, mask = super().forward(batch, offset)
        if "spelling" in batch:
            letters = F.pad(batch["spelling"], (0, mask.size(1) * LETTERS - batch["spelling"].size(1)))
        else:
            letters = self.spellings[batch["tokens"]]
        letters = letters.reshape(-1, LETTERS)  # (batch * time, letter)
        windows = self.convolution(F.embedding(letters, self.characters).transpose(1, 2)).transpose(1, 2)
        features = max_real(windows, letters != 0).tanh().unflatten(0, mask.shape)
        return torch.cat([vectors, self.character_dropout(features)], -1), mask
