"""The Transformer block (Vaswani et al., 2017), which translation, language models, BERT and ViT all share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from torch import Tensor, nn

from framework.core.registry import Part
from framework.nn.attention import Attention, Memory, Role
from framework.nn.contracts import Score
from framework.nn.dropout import Dropout
from framework.nn.linear import Linear
from framework.nn.packing import Packing

Norm = Literal["before", "after", "none"]
Activation = Literal["relu", "gelu", "gelu_tanh", "tanh"]

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "gelu": nn.GELU,
    "gelu_tanh": partial(nn.GELU, approximate="tanh"),
    "tanh": nn.Tanh,
}


@dataclass(frozen=True)
class BlockShape:
    """The options that all blocks of a stack have in common."""

    score: Part[Score]
    width: int
    heads: int
    feed_forward: int
    activation: Activation
    norm: Norm
    norm_eps: float
    dropout: float
    attention_dropout: float

    def attention(self, memory_width: int, role: Role) -> Attention:
        """Multi-head attention over a sequence of the given width."""
        options = {"width": self.width, "heads": self.heads, "dropout": self.attention_dropout}
        return Attention(self.width, memory_width, self.score, role, merge=True, **options)  # type: ignore[arg-type]

    def norm_if(self, place: Norm) -> nn.Module:
        """A LayerNorm if that is where the stack has them."""
        return nn.LayerNorm(self.width, eps=self.norm_eps) if self.norm == place else nn.Identity()


class Residual(nn.Module):
    """The wiring round a sub-layer `f`: `norm(x + f(x))`, or `x + f(norm(x))`."""

    def __init__(self, shape: BlockShape) -> None:
        super().__init__()
        self.before, self.after = shape.norm_if("before"), shape.norm_if("after")
        self.dropout = Dropout(shape.dropout)

    def add(self, x: Tensor, change: Tensor) -> Tensor:
        """Join the sub-layer's result to its input."""
        return self.after(self.dropout.added_to(x, change))


class SelfAttentionLayer(Residual):
    """Queries, keys and values all come from one sequence."""

    def __init__(self, shape: BlockShape, causal: bool) -> None:
        super().__init__(shape)
        self.attention, self.causal = shape.attention(shape.width, "self"), causal

    def forward(self, x: Tensor, mask: Tensor | None, past: Memory | None, packing: Packing) -> tuple[Tensor, Memory]:
        normed = self.before(x)
        # Under a causal mask no real token reaches the padding, which lies to its right.
        memory = self.attention.remember(normed, None if self.causal else mask, packing).after(past)
        return self.add(x, self.attention(normed, memory, self.causal, packing)), memory


class CrossAttentionLayer(Residual):
    """Queries come from one sequence, keys and values from another."""

    def __init__(self, shape: BlockShape, source_width: int) -> None:
        super().__init__(shape)
        self.attention = shape.attention(source_width, "cross")

    def forward(self, x: Tensor, source: Memory, packing: Packing) -> Tensor:
        return self.add(x, self.attention(self.before(x), source, False, packing))


class FeedForwardLayer(Residual):
    """Two linear layers at each position."""

    def __init__(self, shape: BlockShape) -> None:
        super().__init__(shape)
        self.expand = Linear(shape.width, shape.feed_forward)
        self.activation = nn.ReLU(inplace=True) if shape.activation == "relu" else ACTIVATIONS[shape.activation]()
        self.contract = Linear(shape.feed_forward, shape.width)

    def forward(self, x: Tensor) -> Tensor:
        rows = self.before(x).flatten(0, -2)  # Otherwise the ReLU would change a view, whose gradient is copied.
        return self.add(x, self.contract(self.activation(self.expand(rows))).view(x.shape))


class Block(nn.Module):
    """Self-attention, attention over a source if there is one, and a feed-forward layer."""

    def __init__(self, shape: BlockShape, causal: bool, source_width: int | None) -> None:
        super().__init__()
        self.self_attention = SelfAttentionLayer(shape, causal)
        self.cross_attention = CrossAttentionLayer(shape, source_width) if source_width else None
        self.feed_forward = FeedForwardLayer(shape) if shape.feed_forward else nn.Identity()

    def forward(
        self, x: Tensor, mask: Tensor | None, past: Memory | None, source: Memory | None, packing: Packing
    ) -> tuple[Tensor, Memory]:
        x, memory = self.self_attention(x, mask, past, packing)
        if self.cross_attention:
            x = self.cross_attention(x, source, packing)
        return self.feed_forward(x), memory

    def only_at(self, wanted: Tensor, x: Tensor, mask: Tensor, packing: Packing) -> Tensor:
        """The outputs of an encoder's block at the `wanted` positions. The others serve only as keys and values."""
        layer, chosen = self.self_attention, Packing(wanted)
        memory = layer.attention.remember(layer.before(x), mask, packing)
        x = chosen.pack(packing.unpack(x)[:, : wanted.size(1)])
        x = layer.add(x, layer.attention(layer.before(x), memory, False, chosen))
        return chosen.unpack(self.feed_forward(x))
