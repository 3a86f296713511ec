"""One attention module for every score and every place that attends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

from framework.core.errors import OptionError
from framework.core.registry import Part
from framework.nn.contracts import Score
from framework.nn.dispatch import has_fast_path
from framework.nn.dropout import Dropout

# Where the queries come from: the attended sequence itself, a second sequence, or a learned vector.
Role = Literal["self", "cross", "pooling"]


class Memory(NamedTuple):
    """What can be attended to, projected and prepared once. In stepping, it is the key and value cache."""

    keys: Tensor  # (batch, head, key, width)
    values: Tensor  # (batch, head, key, width)
    mask: Tensor | None = None  # (batch, key); None if all are real

    @property
    def length(self) -> int:
        """How many keys there are."""
        return self.keys.size(2)

    def extended(self, keys: Tensor, values: Tensor) -> "Memory":
        """With later steps."""
        return Memory(torch.cat([self.keys, keys], 2), torch.cat([self.values, values], 2))

    def after(self, past: Any) -> Any:
        """This memory appended to that of earlier steps."""
        return self if past is None else past.extended(self.keys, self.values)


class Source(Memory):
    """A memory that stays the same during a search, so that a sentence's hypotheses can share it."""


class ShowsWeights(nn.Module):
    """A module whose weights over positions can be drawn."""

    role: Role = "self"
    observer: Callable[[Tensor], None] | None = None

    def show(self, weights: Tensor) -> None:
        """Offer weights of shape (batch, head, query, key) to `seqlab attention` and TensorBoard."""
        if self.observer:
            self.observer(weights)


class Attention(ShowsWeights):
    """Project, score, mask, normalize, and sum the values.

    With a `width` there are projections Wq, Wk and Wv to it, and with `merge` also Wo, to `merged_width` if that is
    given. Without one the memory is used as it is, and the query is projected only if its width differs.
    """

    window: int | None = None  # A key must lie fewer than this many positions from its query.

    def __init__(
        self,
        query_width: int,
        memory_width: int,
        score: Part[Score],
        role: Role,
        *,
        width: int | None = None,
        heads: int = 1,
        merge: bool = False,
        dropout: float = 0.0,
        key_heads: int | None = None,
        merged_width: int | None = None,
        bias: bool = True,
    ) -> None:
        super().__init__()
        inner = width or memory_width
        self.role, self.heads, self.key_heads = role, heads, key_heads or heads
        self.head_width, self.output_width = inner // heads, merged_width or inner
        if inner % heads:
            raise OptionError("heads", f"{heads} heads cannot share a width of {inner} equally.")
        if heads % self.key_heads:
            raise OptionError("key_heads", f"{heads} heads cannot share {key_heads} key heads equally.")
        key_width = self.key_heads * self.head_width
        self.query = nn.Linear(query_width, inner, bias) if width or query_width != inner else nn.Identity()
        self.key = nn.Linear(memory_width, key_width, bias) if width else nn.Identity()
        self.value = nn.Linear(memory_width, key_width, bias) if width else nn.Identity()
        self.output = nn.Linear(inner, self.output_width, bias) if merge else nn.Identity()
        self.score = score(self.key_heads, self.head_width)
        self.dropout = Dropout(dropout)

    def remember(self, x: Tensor, mask: Tensor | None = None) -> Memory:
        """Turn a sequence into keys and values."""
        return Memory(self.score.prepare(self.split(self.key(x))), self.split(self.value(x)), mask)

    def forward(self, x: Tensor, memory: Memory, causal: bool = False) -> Tensor:
        """The context of each query. If `causal`, the queries are the memory's last positions."""
        return self.output(self.attend(self.split(self.query(x)), memory, causal))

    @has_fast_path
    def attend(self, queries: Tensor, memory: Memory, causal: bool = False, bias: Tensor | None = None) -> Tensor:
        """`softmax(score(queries, keys) + bias) values`, with the heads side by side: (batch, query, width)."""
        keys, values, mask = memory
        logits = regrouped(self.score(regrouped(queries, self.key_heads), keys), self.heads)
        if bias is not None:
            logits = logits + bias
        visible = self.visible(queries, keys, mask, causal)
        if visible is None:
            weights = logits.softmax(-1)
        else:  # Masking before the softmax keeps the sum at one; a row with no key gets no weight at all.
            weights = logits.masked_fill(~visible, torch.finfo(logits.dtype).min).softmax(-1) * visible
        self.show(weights)
        contexts = regrouped(regrouped(self.dropout(weights), self.key_heads) @ values, self.heads)
        return contexts.transpose(1, 2).flatten(2)

    def split(self, x: Tensor) -> Tensor:
        """(batch, time, width) to (batch, head, time, head width)."""
        return x.unflatten(-1, (-1, self.head_width)).transpose(1, 2)

    def visible(self, queries: Tensor, keys: Tensor, mask: Tensor | None, causal: bool) -> Tensor | None:
        """Which keys each query may see, in a shape that fits the logits; None for all."""
        real = None if mask is None else mask[:, None, None, :]
        if not (causal or self.window):
            return real
        behind = distances(queries.size(2), keys.size(2), queries.device)
        near = behind >= 0 if causal else behind > -(self.window or 0)
        if self.window:
            near = near & (behind < self.window)
        return near if real is None else real & near


def distances(queries: int, keys: int, device: torch.device) -> Tensor:
    """How far each key lies before each query, (query, key), where the queries are the last positions."""
    places = torch.arange(keys, device=device)
    return places[keys - queries :, None] - places


def regrouped(x: Tensor, heads: int) -> Tensor:
    """Heads that share a key head stand in a row, as its queries (Ainslie et al., 2023); and back again."""
    return x if x.size(1) == heads else x.reshape(x.size(0), heads, -1, x.size(-1))


@contextmanager
def recorded_attention(model: nn.Module) -> Iterator[dict[str, list[Tensor]]]:
    """Collect all weights that a model's modules show, under each module's name."""
    modules = {name: module for name, module in model.named_modules() if isinstance(module, ShowsWeights)}
    record: dict[str, list[Tensor]] = {name: [] for name in modules}
    for name, module in modules.items():
        module.observer = record[name].append
    try:
        yield record
    finally:
        for module in modules.values():
            module.observer = None
