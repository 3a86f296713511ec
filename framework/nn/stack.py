"""A stack of blocks. It is an encoder, and given a source it is a decoder."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from framework.core.errors import OptionError
from framework.core.options import Count, Natural, Positive, Rate
from framework.core.registry import Part, register
from framework.nn.attention import Source
from framework.nn.blocks import ATTENTION, DENSE, FOR_MIXERS, FOR_MLPS, LAYER_NORM, Block, BlockShape, Norm
from framework.nn.contracts import Decoder, Encoder, Encoding, Score, SequenceModule, last_real, max_real, mean_real
from framework.nn.dispatch import has_fast_path
from framework.nn.encoders import SCALED_DOT
from framework.nn.mixers import Mixer
from framework.nn.mlps import MLP, Activation
from framework.nn.normalizations import Normalization
from framework.nn.positions import AttentionPositions

_ONLY_ATTENTION = [ATTENTION]


class Stack(SequenceModule):
    """Blocks, one above the other.

    Options:
        mixers: What mixes along time in each block, from the bottom: `attention`, any cell, or another mixer.
            The list repeats up the stack.
        mlp: What works on each position alone.
        normalization: The kind of normalization.
        positions: Positions that act inside attention. With null, the embedding adds its own.
        score: How queries are scored against keys.
        width: The width of every block. Inputs of another width are projected to it.
        layers: The number of blocks.
        heads: The heads of attention, and of other mixers that have heads.
        head_width: The width of one head; with null they share the width equally.
        feed_forward: The MLP's inner width; null is four times the width (8/3 if gated), and 0 leaves the MLP out.
        activation: The nonlinearity of a dense MLP.
        bias: Whether the linear layers of attention and of the MLP have biases.
        norm: Normalize `after` each residual sum, as in the paper; or `before` each sub-layer and once at
            the end, which trains more easily; or `none`.
        norm_eps: The normalization's epsilon.
        dropout: Applied to each sub-layer's result.
        attention_dropout: Applied to the attention weights. On a CPU it rules out the fused kernel.
        checkpoint_activations: In training, keep only each block's input, and compute the rest again for the
            backward pass. It saves memory and costs time.
    """

    checkpoint_activations = False

    def build(
        self,
        shape: BlockShape,
        input_width: int,
        layers: int,
        causal: bool,
        source_width: int | None,
        mixers: list[Part[Mixer]] = _ONLY_ATTENTION,
    ) -> None:
        """Make the layers."""
        if not 0 < len(mixers) <= layers:
            raise OptionError("mixers", f"{layers} layers take 1 to {layers} mixers, not {len(mixers)}. See layers.")
        self.output_width = shape.width
        self.project = nn.Linear(input_width, shape.width) if input_width != shape.width else nn.Identity()
        self.blocks: Any = nn.ModuleList(
            Block(shape, causal, source_width, mixers[depth % len(mixers)]) for depth in range(layers)
        )
        self.norm = shape.norm_if("before")
        shared: dict[type, AttentionPositions] = {}
        for name, module in list(self.blocks.named_modules()):
            if name.endswith(".positions") and isinstance(module, AttentionPositions) and module.shared:
                self.blocks.set_submodule(name, shared.setdefault(type(module), module))

    def initial_state(self, batch_size: int) -> Any:
        """Each block's state before the first input."""
        return [block.mixing.mixer.initial_state(batch_size) for block in self.blocks]

    @has_fast_path
    def run(self, x: Tensor, mask: Tensor, states: list[Any], sources: list[Any]) -> tuple[Tensor, Any]:
        """The outputs, and each block's next state."""
        x, next_states = self.project(x), []
        for block, state, source in zip(self.blocks, states, sources, strict=True):
            recomputed = self.checkpoint_activations and self.training
            x, state = (partial(checkpoint, block, use_reentrant=False) if recomputed else block)(
                x, mask, state, source
            )
            next_states.append(state)
        return self.norm(x), next_states

    @classmethod
    def is_blind_to_order(cls, options: Mapping[str, Any]) -> bool:
        """Whether the embedding must add positions."""
        return all(
            issubclass(mixer.component, Mixer)  # Or else a cell.
            and mixer.component.needs_positions
            and not (mixer.options.get("positions") or ("positions" in mixer.left_null() and options.get("positions")))
            for mixer in options.get("mixers", _ONLY_ATTENTION)
        )

    @classmethod
    def has_fixed_state(cls, options: Mapping[str, Any]) -> bool:
        """Whether the state keeps one size."""
        classes = [mixer.component for mixer in options.get("mixers", _ONLY_ATTENTION)]
        return all(mixer.fixed_state for mixer in classes if issubclass(mixer, Mixer))  # A cell's always does.

    @classmethod
    def fine_tuning_rate(cls, options: Mapping[str, Any]) -> float | None:
        """It falls with the width: 5e-5 for BERT-base, and 3e-4 at width 128."""
        return float(f"{0.04 / options['width']:.0e}") if "width" in options else None

    @classmethod
    def idle_options(cls, options: Mapping[str, Any]) -> dict[str, str]:
        """The options that change nothing beside the others, each with the reason."""
        if "mixers" not in options:  # A subclass with options of its own.
            return {}
        used = {name for mixer in options["mixers"] for name in mixer.left_null() if name in FOR_MIXERS}
        used |= {"heads", "head_width", "score", "attention_dropout", "bias"} if cls.kind == "decoder" else set()
        used |= {"mlp", *options["mlp"].left_null()} if options["feed_forward"] != 0 else set()
        used |= {"normalization", "norm_eps"} if options["norm"] != "none" else set()
        passed_on = (*FOR_MIXERS, *FOR_MLPS, "mlp", "normalization")
        return {name: "no part of this stack uses it" for name in passed_on if name not in used}


@register("encoder", "transformer")
@register("encoder", "stack")
class TransformerEncoder(Stack, Encoder):
    """Blocks of a mixer and an MLP. As they come, that is the Transformer's self-attention and feed-forward layer.

    Options:
        causal: Hide later positions, as a language model needs; otherwise recurrent mixers run in both
            directions. Null is causal only for a task that needs it.
        summary: The `mean` or the `max` of the states, the `first` (a class token) or the `last`; null is `last` if
            causal and `mean` otherwise.
        unit_summary: Scale the summary to length one.
        first_norm: False leaves out the normalization before the first mixer, for an embedding that ends in one.
    """

    needs_positions = True
    unit_summary = False

    def __init__(
        self,
        input_width: int,
        *,
        mixers: list[Part[Mixer]] = _ONLY_ATTENTION,
        mlp: Part[MLP] = DENSE,
        normalization: Part[Normalization] = LAYER_NORM,
        positions: Part[AttentionPositions] | None = None,
        score: Part[Score] = SCALED_DOT,
        width: Count = 128,
        layers: Count = 2,
        heads: Count = 4,
        head_width: Count | None = None,
        feed_forward: Natural | None = None,
        activation: Activation = "relu",
        bias: bool = True,
        norm: Norm = "before",
        norm_eps: Positive = 1e-5,
        dropout: Rate = 0.1,
        attention_dropout: Rate = 0.0,
        checkpoint_activations: bool = False,
        causal: bool | None = False,
        summary: Literal["mean", "max", "first", "last"] | None = None,
        unit_summary: bool = False,
        first_norm: bool = True,
    ) -> None:
        super().__init__()
        sizes = score, width, heads, feed_forward, activation, norm, norm_eps, dropout, attention_dropout
        shape = BlockShape(*sizes, mlp, normalization, positions, head_width, bias)
        self.causal, self.checkpoint_activations = bool(causal), checkpoint_activations
        self.build(shape, input_width, layers, self.causal, None, mixers)
        if not first_norm:
            self.blocks[0].mixing.before = nn.Identity()
        self.summary = summary or ("last" if causal else "mean")
        self.unit_summary = unit_summary

    def forward(self, x: Tensor, mask: Tensor, state: Any = None) -> Encoding:
        outputs, state = self.run(x, mask, state or self.initial_state(x.size(0)), [None] * len(self.blocks))
        if self.summary == "first":
            summary = outputs[:, 0]
        else:
            summary = {"last": last_real, "max": max_real, "mean": mean_real}[self.summary](outputs, mask)
        if self.unit_summary:
            summary = nn.functional.normalize(summary, dim=-1)
        return Encoding(outputs, mask, summary, state if self.causal else None)


@register("decoder", "transformer")
@register("decoder", "stack")
class TransformerDecoder(Stack, Decoder):
    """Blocks of a causal mixer, attention over the encoder, and an MLP."""

    needs_positions = True

    def __init__(
        self,
        input_width: int,
        encoder_width: int,
        *,
        mixers: list[Part[Mixer]] = _ONLY_ATTENTION,
        mlp: Part[MLP] = DENSE,
        normalization: Part[Normalization] = LAYER_NORM,
        positions: Part[AttentionPositions] | None = None,
        score: Part[Score] = SCALED_DOT,
        width: Count = 128,
        layers: Count = 2,
        heads: Count = 4,
        head_width: Count | None = None,
        feed_forward: Natural | None = None,
        activation: Activation = "relu",
        bias: bool = True,
        norm: Norm = "before",
        norm_eps: Positive = 1e-5,
        dropout: Rate = 0.1,
        attention_dropout: Rate = 0.0,
        checkpoint_activations: bool = False,
    ) -> None:
        super().__init__()
        sizes = score, width, heads, feed_forward, activation, norm, norm_eps, dropout, attention_dropout
        shape = BlockShape(*sizes, mlp, normalization, positions, head_width, bias)
        self.checkpoint_activations = checkpoint_activations
        self.build(shape, input_width, layers, True, encoder_width, mixers)

    def start(self, encoding: Encoding) -> Any:
        return self.initial_state(encoding.states.size(0)), self.remember(encoding.states, encoding.mask)

    @has_fast_path
    def remember(self, source: Tensor, mask: Tensor) -> list[Source]:
        """Each block's keys and values of the source."""
        return [Source(*block.cross_attention.attention.remember(source, mask)) for block in self.blocks]

    def forward(self, x: Tensor, state: Any, mask: Tensor | None = None) -> tuple[Tensor, Any]:
        states, sources = state
        mask = torch.ones(x.shape[:2], dtype=torch.bool, device=x.device) if mask is None else mask
        outputs, states = self.run(x, mask, states, sources)
        return outputs, (states, sources)
