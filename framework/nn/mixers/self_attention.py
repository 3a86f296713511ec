"""Attention as a mixer."""

from typing import Any

from torch import Tensor, nn

from framework.core.errors import OptionError
from framework.core.options import Count, Positive, Rate
from framework.core.registry import Part, register
from framework.nn.attention import Attention, Memory, distances
from framework.nn.contracts import Score
from framework.nn.mixers.mixer import Mixer
from framework.nn.mlps import zero_biases
from framework.nn.positions import AttentionPositions


@register("mixer", "attention")
class SelfAttention(Attention, Mixer):
    """Multi-head attention whose queries, keys and values all come from one sequence. Its state is their cache.

    Options:
        key_heads: Heads of keys and values, each shared by a group of query heads (Ainslie et al., 2023); null is
            one for each.
        window: A query sees only the keys that are fewer than this many positions away; null is all.
        qk_norm: Put each head's queries and keys through an RMSNorm, which keeps the logits from growing.
        heads: Query heads. This and the options below are the stack's where they are null.
        head_width: The width of one head.
        score: How queries are scored against keys.
        positions: Positions that act inside attention.
        causal: Hide later positions.
        attention_dropout: Applied to the weights.
        bias: Whether the projections have biases.
        norm_eps: The epsilon of `qk_norm`.
    """

    needs_positions = True
    fixed_state = False

    def __init__(
        self,
        width: int,
        *,
        key_heads: Count | None = None,
        window: Count | None = None,
        qk_norm: bool = False,
        heads: Count | None = None,
        head_width: Count | None = None,
        score: Part[Score] | None = None,
        positions: Part[AttentionPositions] | None = None,
        causal: bool | None = None,
        attention_dropout: Rate | None = None,
        bias: bool | None = None,
        norm_eps: Positive | None = None,
    ) -> None:
        heads = heads or 1
        super().__init__(
            *(width, width, score or Part("score", "scaled_dot"), "self"),
            width=heads * head_width if head_width else width,
            heads=heads,
            key_heads=key_heads,
            merge=True,
            merged_width=width,
            dropout=attention_dropout or 0.0,
            bias=bias is not False,
        )
        zero_biases(nn.ModuleList([self.query, self.key, self.value, self.output]))
        self.causal, self.window = bool(causal), window
        self.query_norm = nn.RMSNorm(self.head_width, norm_eps) if qk_norm else None
        self.key_norm = nn.RMSNorm(self.head_width, norm_eps) if qk_norm else None
        if positions and not issubclass(positions.component, AttentionPositions):
            raise OptionError("positions", f'"{positions.name}" is added to the embedding. Choose it with positions=.')
        self.positions = positions(heads, self.head_width, self.causal) if positions else None

    def forward(self, x: Tensor, mask: Tensor, state: Any) -> tuple[Tensor, Any]:  # type: ignore[override]
        contexts, state = self.mix(self.query(x), self.key(x), self.value(x), mask, state)
        return self.output(contexts), state

    def mix(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, past: Any) -> tuple[Tensor, Any]:
        """All that lies between the projections: the contexts, and the cache with these keys and values."""
        queries, keys, values, bias = self.split(queries), self.split(keys), self.split(values), None
        if self.query_norm and self.key_norm:
            queries, keys = self.query_norm(queries), self.key_norm(keys)
        if self.positions:
            offset, time = 0 if past is None else past.length, queries.size(2)
            queries, keys = self.positions.rotate(queries, offset), self.positions.rotate(keys, offset)
            bias = self.positions.bias(distances(time, offset + time, queries.device))
        # Under a causal mask no real token reaches the padding, which lies to its right.
        memory = Memory(self.score.prepare(keys), values, None if self.causal else mask).after(past)
        return self.attend(queries, memory, self.causal, bias), memory
