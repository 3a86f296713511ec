"""Token ids to vectors."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.errors import OptionError
from framework.core.inputs import TextInput
from framework.core.messages import notice, say
from framework.core.options import Count, Positive, Rate
from framework.core.registry import register
from framework.nn.contracts import Batch, Embedding
from framework.nn.dropout import Dropout
from framework.nn.positions import PositionKind, added_positions
from framework.text.vectors import read_vectors, vector_width


def _rows(ids: Tensor) -> Tensor:
    """Padding that has no token of its own is -1. It is masked, so any row will do for it."""
    return ids.clamp(min=0)


@register("embedding", "one_hot")
class OneHotEmbedding(Embedding):
    """A vector as wide as the vocabulary with a single 1. It has no parameters, and suits characters.

    Options:
        positions: `none`, `sinusoidal` or `learned`; `auto` adds sinusoids if the stack above is blind to order.
    """

    reads = "text"

    def __init__(self, text: TextInput, needs_positions: bool, *, positions: PositionKind = "auto") -> None:
        super().__init__()
        self.output_width, self.pad = len(text.tokens), text.pad
        self.positions = added_positions(positions, needs_positions, text.max_length, self.output_width, 0.02)

    def forward(self, batch: Batch, offset: int = 0) -> tuple[Tensor, Tensor]:
        ids = batch["tokens"]
        vectors = torch.zeros(*ids.shape, self.output_width, device=ids.device).scatter(2, _rows(ids).unsqueeze(2), 1)
        return self.positions(vectors, offset), ids != self.pad


@register("embedding", "learned")
class LearnedEmbedding(Embedding):
    """A table with a row for each token.

    Options:
        width: The width of a vector.
        positions: `none`, `sinusoidal` or `learned`; `auto` adds sinusoids if the stack above is blind to order.
        scale: Multiply by the root of the width, as the Transformer does. Null means yes beside sinusoids,
            which would drown the tokens otherwise.
        init_std: The standard deviation of the starting values. Null is one over the root of the width if
            they are scaled, and 0.03 if not; more for a recurrent language model with a small vocabulary.
        segments: Add a vector that tells the second text of a pair from the first.
        norm_eps: The epsilon of a LayerNorm over the sum, as in BERT; null for no LayerNorm.
        dropout: Applied to the result.
        token_dropout: The share of tokens whose whole vector is zeroed in training.
        vectors: A GloVe or word2vec text file to start from. It sets the width.
        freeze: Leave the table as it starts.
    """

    reads = "text"

    def __init__(
        self,
        text: TextInput,
        needs_positions: bool,
        *,
        width: Count = 128,
        positions: PositionKind = "auto",
        scale: bool | None = None,
        init_std: Positive | None = None,
        segments: bool = False,
        norm_eps: Positive | None = None,
        dropout: Rate = 0.1,
        token_dropout: Rate = 0.0,
        vectors: str | None = None,
        freeze: bool = False,
    ) -> None:
        super().__init__()
        self.output_width, self.tokens, self.pad, self.vectors = width, text.tokens, text.pad, vectors
        self.encoding = text.encoding
        self.positions = added_positions(positions, needs_positions, text.max_length, width, init_std or 0.03)
        self.scale = width**0.5 if (self.positions.sinusoidal if scale is None else scale) else 1.0
        init_std = init_std or self._default_std(text, needs_positions)
        self.table = nn.Parameter(torch.randn(len(text.tokens), width) * init_std, requires_grad=not freeze)
        self.segments = nn.Parameter(torch.randn(2, width) * init_std) if segments else None
        self.norm = nn.LayerNorm(width, eps=norm_eps) if norm_eps else nn.Identity()
        self.dropout, self.token_dropout = Dropout(dropout), Dropout(token_dropout)

    def _default_std(self, text: TextInput, needs_positions: bool) -> float:
        if self.scale != 1:
            return 1 / self.scale
        # Faint vectors keep a rare word from being noise. A language model must tell every token from every other
        # from the start, and with few tokens none is rare.
        return max(0.03, 4 / len(text.tokens) ** 0.5) if text.running and not needs_positions else 0.03

    def forward(self, batch: Batch, offset: int = 0) -> tuple[Tensor, Tensor]:
        ids = batch["tokens"]
        x = F.embedding(_rows(ids), self.table)
        if self.scale != 1:
            x = x * self.scale
        if self.training and self.token_dropout.rate:
            x = x * self.token_dropout(x.new_ones(*ids.shape, 1))
        if self.segments is not None:
            x = x + F.embedding(batch.get("segments", torch.zeros_like(ids)), self.segments)
        return self.dropout(self.norm(self.positions(x, offset))), ids != self.pad

    @classmethod
    def complete_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        if not options["vectors"]:
            return options
        path = Path(options["vectors"]).expanduser().absolute()
        if not path.is_file():
            raise OptionError("vectors", f"there is no file {path}.")
        width = vector_width(path)
        if width != options["width"]:
            notice(f"embedding.width is {width}, the width of the vectors in {path.name}.")
        return options | {"vectors": str(path), "width": width}

    def initialize(self) -> None:
        if not self.vectors:
            return
        found = read_vectors(Path(self.vectors), self.tokens, self.encoding)
        say(f"Word vectors: {len(found):,} of {len(self.tokens):,} tokens are in {Path(self.vectors).name}.")
        with torch.no_grad():
            for index, vector in found.items():
                self.table[index] = torch.from_numpy(vector)
