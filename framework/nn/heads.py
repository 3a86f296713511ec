"""Heads: one prediction for a sequence, or one for each of its positions."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor, nn

from framework.core.options import Count, Positive, Rate
from framework.core.registry import Part, register
from framework.nn.attention import Attention
from framework.nn.contracts import Encoding, Head, last_real, max_real, mean_real
from framework.nn.dispatch import has_fast_path
from framework.nn.dropout import Dropout
from framework.nn.mlps import ACTIVATIONS, Activation, zero_biases


@register("head", "pooled")
class PooledHead(Head):
    """Pools the states into one vector, joins any columns to it, and predicts from that.

    Options:
        pooling: The encoder's own `summary`; the `last` state (of each direction) or the `first`; the `mean`
            or `max` over real positions; or `attention` with a learned query.
        hidden: The width of a layer before the output; null for none.
        activation: That layer's nonlinearity.
        norm_eps: The epsilon of a LayerNorm before the output, as in ModernBERT; null for none.
        dropout: Applied before the output.
    """

    predicts = "sequence"

    def __init__(
        self,
        input_width: int,
        outputs: int,
        side_width: int = 0,
        *,
        pooling: Literal["summary", "last", "first", "mean", "max", "attention"] = "summary",
        hidden: Count | None = None,
        activation: Activation = "tanh",
        norm_eps: Positive | None = None,
        dropout: Rate = 0.1,
    ) -> None:
        super().__init__()
        self.pooling, self.reads_first_only = pooling, pooling == "first"
        if pooling == "attention":
            self.query = nn.Parameter(torch.randn(1, 1, input_width) * input_width**-0.5)
            self.attention = Attention(input_width, input_width, Part("score", "additive"), "pooling")
        width = input_width + side_width
        self.hidden = nn.Linear(width, hidden) if hidden else nn.Identity()
        self.activation = ACTIVATIONS[activation]() if hidden else nn.Identity()
        self.norm = nn.LayerNorm(hidden or width, eps=norm_eps) if norm_eps else nn.Identity()
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(hidden or width, outputs)

    def forward(self, encoding: Encoding, side: Tensor | None = None) -> Tensor:
        pooled = self.pool(encoding)
        if side is not None:
            pooled = torch.cat([pooled, side], -1)
        return self.output(self.dropout(self.norm(self.activation(self.hidden(pooled)))))

    def pool(self, encoding: Encoding) -> Tensor:
        """(batch, time, width) to (batch, width). Padding never enters."""
        states, mask = encoding.states, encoding.mask
        match self.pooling:
            case "last":
                return last_real(states, mask) if encoding.final is None else encoding.final
            case "first":
                return states[:, 0]
            case "mean":
                return mean_real(states, mask)
            case "max":
                return max_real(states, mask)
            case "attention":
                memory = self.attention.remember(states, mask)
                return self.attention(self.query.expand(states.size(0), -1, -1), memory).squeeze(1)
        return encoding.summary

    @classmethod
    def idle_options(cls, options: Mapping[str, Any]) -> dict[str, str]:
        """The options that change nothing beside the others, each with the reason."""
        return {} if options.get("hidden", True) else {"activation": "it belongs to the layer that head.hidden adds"}


@register("head", "token")
class TokenHead(Head):
    """Predicts a token or a tag from each state.

    Options:
        tie: When tokens are predicted, use the embedding table as the output matrix (Press and Wolf, 2017).
            States of another width are projected to the table's.
        transform: The nonlinearity of a dense layer and LayerNorm before the output, as in BERT; null for
            neither.
        norm_eps: That LayerNorm's epsilon.
        dropout: Applied to the states.
        scale: Divide what the output layer reads by the root of its width, as T5 does.
        bias: Whether the output layer has a bias. GPT-2, Llama and T5 have none.
    """

    predicts = "token"

    def __init__(
        self,
        input_width: int,
        outputs: int,
        table: nn.Parameter | None = None,
        *,
        tie: bool = True,
        transform: Activation | None = None,
        norm_eps: Positive = 1e-5,
        dropout: Rate = 0.0,
        scale: bool = False,
        bias: bool = True,
    ) -> None:
        super().__init__()
        shared = table if tie else None
        width = input_width if shared is None else shared.size(1)
        self.dropout = Dropout(dropout)
        self.hidden = nn.Linear(input_width, width) if transform or width != input_width else nn.Identity()
        self.activation = ACTIVATIONS[transform]() if transform else nn.Identity()
        self.norm = nn.LayerNorm(width, eps=norm_eps) if transform else nn.Identity()
        self.scale = width**-0.5 if scale else None
        self.output = nn.Linear(width, outputs, bias)
        zero_biases(self.output)
        if shared is not None:
            self.output.weight = shared

    def features(self, states: Tensor) -> Tensor:
        """What the output layer reads."""
        features = self.norm(self.activation(self.hidden(self.dropout(states))))
        return features * self.scale if self.scale else features

    @has_fast_path
    def forward(self, states: Tensor) -> Tensor:
        return self.output(self.features(states))

    @classmethod
    def idle_options(cls, options: Mapping[str, Any]) -> dict[str, str]:
        """The options that change nothing beside the others, each with the reason."""
        return (
            {} if options.get("transform", True) else {"norm_eps": "it belongs to the layer that head.transform adds"}
        )
