"""The four ways to score a query `s` against a key `h`."""

import torch
from torch import Tensor, nn

from framework.core.registry import register
from framework.nn.contracts import Score


def _per_head(heads: int, rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(heads, rows, columns).uniform_(-(rows**-0.5), rows**-0.5))


@register("score", "dot")
class Dot(Score):
    """`s . h` (Luong et al., 2015)."""

    def __init__(self, heads: int, width: int) -> None:
        super().__init__()
        self.scale = 1.0

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        return queries @ keys.transpose(-1, -2) * self.scale


@register("score", "scaled_dot")
class ScaledDot(Dot):
    """`s . h / sqrt(d)`, where `d` is the key width of one head (Vaswani et al., 2017)."""

    wants_projections = True

    def __init__(self, heads: int, width: int) -> None:
        super().__init__(heads, width)
        self.scale = width**-0.5


@register("score", "bilinear")
class Bilinear(Dot):
    """`s W h` (Luong et al., 2015, who call it general)."""

    def __init__(self, heads: int, width: int) -> None:
        super().__init__(heads, width)
        # W is `weight` times this. Adam moves every entry by about its rate, and unscaled, so many entries
        # saturate the softmax before it has found the right keys.
        self.scale = width**-0.5
        self.weight = _per_head(heads, width, width)

    def prepare(self, keys: Tensor) -> Tensor:
        return torch.einsum("bhkd,hde->bhke", keys, self.weight)


@register("score", "additive")
class Additive(Score):
    """`v . tanh(W1 h + W2 s)` (Bahdanau et al., 2015)."""

    def __init__(self, heads: int, width: int) -> None:
        super().__init__()
        self.key_weight = _per_head(heads, width, width)
        self.query_weight = _per_head(heads, width, width)
        self.vector = _per_head(heads, width, 1)

    def prepare(self, keys: Tensor) -> Tensor:
        return torch.einsum("bhkd,hde->bhke", keys, self.key_weight)

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        queries = torch.einsum("bhqd,hde->bhqe", queries, self.query_weight)
        hidden = torch.tanh(queries.unsqueeze(3) + keys.unsqueeze(2))  # (batch, head, query, key, width)
        return torch.einsum("bhqke,he->bhqk", hidden, self.vector.squeeze(-1))
