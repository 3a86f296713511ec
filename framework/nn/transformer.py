"""Stacks of Transformer blocks, as an encoder and as a decoder."""

from typing import Any, Literal

from torch import Tensor, nn

from framework.core.options import Count, Natural, Positive, Rate
from framework.core.registry import Part, register
from framework.nn.attention import Source
from framework.nn.blocks import Activation, Block, BlockShape, Norm
from framework.nn.contracts import Decoder, Encoder, Encoding, Score, last_real, mean_real
from framework.nn.encoders import SCALED_DOT
from framework.nn.packing import Packing


class Stack(nn.Module):
    """Blocks, one above the other.

    Options:
        score: How queries are scored against keys.
        width: The width of every block. Inputs of another width are projected to it.
        layers: The number of blocks.
        heads: Attention heads, which share the width equally.
        feed_forward: The feed-forward layer's inner width; null is four times the width, 0 leaves it out.
        activation: The feed-forward layer's nonlinearity.
        norm: LayerNorm `after` each residual sum, as in the paper; or `before` each sub-layer and once at
            the end, which trains more easily; or `none`.
        norm_eps: LayerNorm's epsilon.
        dropout: Applied to each sub-layer's result.
        attention_dropout: Applied to the attention weights. On a CPU it rules out the fused kernel.
    """

    def build(self, shape: BlockShape, input_width: int, layers: int, causal: bool, source_width: int | None) -> None:
        """Make the layers."""
        self.output_width = shape.width
        self.project = nn.Linear(input_width, shape.width) if input_width != shape.width else nn.Identity()
        self.blocks: Any = nn.ModuleList(Block(shape, causal, source_width) for _ in range(layers))
        self.norm = shape.norm_if("before")
        for module in self.blocks.modules():
            if isinstance(module, nn.Linear):
                nn.init.zeros_(module.bias)

    def run(self, x: Tensor, mask: Tensor | None, past: list[Any], sources: list[Any]) -> tuple[Tensor, Any]:
        """The outputs, and each block's keys and values so far."""
        packing = Packing(mask)
        x = self.project(packing.pack(x))
        memories = []
        for block, earlier, source in zip(self.blocks, past, sources, strict=True):
            x, memory = block(x, mask, earlier, source, packing)
            memories.append(memory)
        return packing.unpack(self.norm(x)), memories


@register("encoder", "transformer")
class TransformerEncoder(Stack, Encoder):
    """Blocks of multi-head self-attention and a feed-forward layer.

    Options:
        causal: Hide later positions, as a language model needs.
        summary: The `mean` of the states, the `first` (a class token) or the `last`; null is `last` if
            causal and `mean` otherwise.
    """

    needs_positions = True

    def __init__(
        self,
        input_width: int,
        *,
        score: Part[Score] = SCALED_DOT,
        width: Count = 128,
        layers: Count = 2,
        heads: Count = 4,
        feed_forward: Natural | None = None,
        activation: Activation = "relu",
        norm: Norm = "before",
        norm_eps: Positive = 1e-5,
        dropout: Rate = 0.1,
        attention_dropout: Rate = 0.0,
        causal: bool = False,
        summary: Literal["mean", "first", "last"] | None = None,
    ) -> None:
        super().__init__()
        inner = 4 * width if feed_forward is None else feed_forward
        shape = BlockShape(score, width, heads, inner, activation, norm, norm_eps, dropout, attention_dropout)
        self.build(shape, input_width, layers, causal, source_width=None)
        self.causal = causal
        self.summary = summary or ("last" if causal else "mean")

    def initial_state(self, batch_size: int) -> Any:
        return [None] * len(self.blocks)

    def forward(self, x: Tensor, mask: Tensor, state: Any = None) -> Encoding:
        nothing = self.initial_state(len(x))
        states, memories = self.run(x, mask, state or nothing, nothing)
        if self.summary == "first":
            summary = states[:, 0]
        else:
            summary = (last_real if self.summary == "last" else mean_real)(states, mask)
        return Encoding(states, mask, summary, memories if self.causal else None)

    def states_at(self, x: Tensor, mask: Tensor, wanted: Tensor) -> Tensor:
        # A subclass with a pass of its own must not inherit this shortcut.
        if self.causal or type(self).forward is not TransformerEncoder.forward:
            return super().states_at(x, mask, wanted)
        packing = Packing(mask)
        x = self.project(packing.pack(x))
        *lower, top = self.blocks
        for block in lower:
            x, _ = block(x, mask, None, None, packing)
        return self.norm(top.only_at(wanted, x, mask, packing))


@register("decoder", "transformer")
class TransformerDecoder(Stack, Decoder):
    """Blocks of masked self-attention, attention over the encoder, and a feed-forward layer."""

    needs_positions = True

    def __init__(
        self,
        input_width: int,
        encoder_width: int,
        *,
        score: Part[Score] = SCALED_DOT,
        width: Count = 128,
        layers: Count = 2,
        heads: Count = 4,
        feed_forward: Natural | None = None,
        activation: Activation = "relu",
        norm: Norm = "before",
        norm_eps: Positive = 1e-5,
        dropout: Rate = 0.1,
        attention_dropout: Rate = 0.0,
    ) -> None:
        super().__init__()
        inner = 4 * width if feed_forward is None else feed_forward
        shape = BlockShape(score, width, heads, inner, activation, norm, norm_eps, dropout, attention_dropout)
        self.build(shape, input_width, layers, causal=True, source_width=encoder_width)

    def start(self, encoding: Encoding) -> Any:
        packing = Packing(encoding.mask)
        states = packing.pack(encoding.states)
        attentions = [block.cross_attention.attention for block in self.blocks]
        sources = [Source(*attention.remember(states, encoding.mask, packing)) for attention in attentions]
        return [None] * len(self.blocks), sources

    def forward(self, x: Tensor, state: Any, mask: Tensor | None = None) -> tuple[Tensor, Any]:
        past, sources = state
        outputs, memories = self.run(x, mask, past, sources)
        return outputs, (memories, sources)
