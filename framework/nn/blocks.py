"""The block of every stack: a mixer, perhaps attention over a source, and an MLP (Vaswani et al., 2017)."""

from dataclasses import dataclass
from typing import Any, Literal

from torch import Tensor, nn

from framework.core.errors import OptionError
from framework.core.registry import Part
from framework.nn.attention import Attention, Memory
from framework.nn.cells import Cell
from framework.nn.contracts import Score
from framework.nn.dropout import Dropout
from framework.nn.mixers.mixer import Bidirectional, Mixer, Recurrence
from framework.nn.mlps import MLP, Activation, zero_biases
from framework.nn.normalizations import Normalization
from framework.nn.positions import AttentionPositions

Norm = Literal["before", "after", "none"]

ATTENTION: Part[Mixer] = Part("mixer", "attention")
DENSE: Part[MLP] = Part("mlp", "dense")
LAYER_NORM: Part[Normalization] = Part("normalization", "layer")

# The options of a stack that reach its mixers and its MLPs, where those leave theirs null.
FOR_MIXERS = ("heads", "head_width", "score", "positions", "attention_dropout", "bias", "norm_eps")
FOR_MLPS = ("activation", "bias")


@dataclass(frozen=True)
class BlockShape:
    """The options that all blocks of a stack have in common, and the parts that follow from them."""

    score: Part[Score]
    width: int
    heads: int
    feed_forward: int | None
    activation: Activation
    norm: Norm
    norm_eps: float
    dropout: float
    attention_dropout: float
    mlp: Part[MLP] = DENSE
    normalization: Part[Normalization] = LAYER_NORM
    positions: Part[AttentionPositions] | None = None
    head_width: int | None = None
    bias: bool = True

    def build_mixer(self, part: Part[Any], causal: bool) -> Mixer:
        """A mixer that looks ahead if the stack may, and only then."""
        if issubclass(part.component, Cell):
            onward: Mixer = Recurrence(part(self.width, self.width))
            return onward if causal else Bidirectional(onward, Recurrence(part(self.width, self.width)))
        part = part.inheriting(causal=causal, **{name: getattr(self, name) for name in FOR_MIXERS})
        mixer: Mixer = part(self.width)
        if causal and not mixer.causal:
            raise OptionError("mixers", f'"{part.name}" looks ahead, so in this causal stack it would see the answer.')
        return Bidirectional(mixer, part(self.width)) if mixer.causal and not causal else mixer

    def build_cross_attention(self, source_width: int) -> Attention:
        """Multi-head attention over a sequence of the given width."""
        attention = Attention(
            *(self.width, source_width, self.score, "cross"),
            width=self.heads * self.head_width if self.head_width else self.width,
            heads=self.heads,
            merge=True,
            merged_width=self.width,
            dropout=self.attention_dropout,
            bias=self.bias,
        )
        zero_biases(nn.ModuleList([attention.query, attention.key, attention.value, attention.output]))
        return attention

    def build_mlp(self) -> MLP:
        """The MLP of one block."""
        inner_width = self.feed_forward or self.mlp.component.default_inner_width(self.width)
        return self.mlp.inheriting(**{name: getattr(self, name) for name in FOR_MLPS})(self.width, inner_width)

    def norm_if(self, place: Norm) -> nn.Module:
        """A normalization, if that is where the stack has them."""
        return self.normalization(self.width, self.norm_eps) if self.norm == place else nn.Identity()


class Residual(nn.Module):
    """The wiring round a sub-layer `f`: `norm(x + f(x))`, or `x + f(norm(x))`."""

    def __init__(self, shape: BlockShape) -> None:
        super().__init__()
        self.before, self.after = shape.norm_if("before"), shape.norm_if("after")
        self.dropout = Dropout(shape.dropout)

    def add(self, x: Tensor, change: Tensor) -> Tensor:
        """Join the sub-layer's result to its input."""
        return self.after(x + self.dropout(change))


class MixingLayer(Residual):
    """Moves information along time."""

    def __init__(self, shape: BlockShape, causal: bool, mixer: Part[Any] = ATTENTION) -> None:
        super().__init__(shape)
        self.mixer = shape.build_mixer(mixer, causal)

    def forward(self, x: Tensor, mask: Tensor, state: Any) -> tuple[Tensor, Any]:
        mixed, state = self.mixer(self.before(x), mask, state)
        return self.add(x, mixed), state


class CrossAttentionLayer(Residual):
    """Queries come from one sequence, keys and values from another."""

    def __init__(self, shape: BlockShape, source_width: int) -> None:
        super().__init__(shape)
        self.attention = shape.build_cross_attention(source_width)

    def forward(self, x: Tensor, source: Memory) -> Tensor:
        return self.add(x, self.attention(self.before(x), source))


class FeedForwardLayer(Residual):
    """Works on each position alone."""

    def __init__(self, shape: BlockShape) -> None:
        super().__init__(shape)
        self.mlp = shape.build_mlp()

    def forward(self, x: Tensor) -> Tensor:
        return self.add(x, self.mlp(self.before(x)))


class Block(nn.Module):
    """One layer of a stack."""

    def __init__(self, shape: BlockShape, causal: bool, source_width: int | None, mixer: Part[Any] = ATTENTION) -> None:
        super().__init__()
        self.mixing = MixingLayer(shape, causal, mixer)
        self.cross_attention = CrossAttentionLayer(shape, source_width) if source_width else None
        self.feed_forward = nn.Identity() if shape.feed_forward == 0 else FeedForwardLayer(shape)

    def forward(self, x: Tensor, mask: Tensor, state: Any, source: Memory | None = None) -> tuple[Tensor, Any]:
        x, state = self.mixing(x, mask, state)
        if self.cross_attention:
            x = self.cross_attention(x, source)
        return self.feed_forward(x), state
