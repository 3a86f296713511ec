"""One attention module for every score and every place that attends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.errors import OptionError
from framework.core.registry import Part
from framework.nn.contracts import Score
from framework.nn.deferred import Deferred
from framework.nn.dropout import Dropout
from framework.nn.lineage import Lineage
from framework.nn.linear import Linear
from framework.nn.packing import UNPACKED, Packing

# Where the queries come from: the attended sequence itself, a second sequence, or a learned vector.
Role = Literal["self", "cross", "pooling"]


class Memory(NamedTuple):
    """What can be attended to, projected and prepared once."""

    keys: Tensor  # (batch, head, key, width)
    values: Tensor  # (batch, head, key, width)
    mask: Tensor | None = None  # (batch, key); None if all are real

    def after(self, past: "Memory | Lineage | None") -> Any:
        """This memory appended to that of earlier steps."""
        if past is None:
            return self
        if isinstance(past, Lineage):
            return past.extended(self.keys, self.values)
        return Memory(torch.cat([past.keys, self.keys], 2), torch.cat([past.values, self.values], 2))


class Source(Memory):
    """A memory that stays the same during a search, so that a sentence's hypotheses can share it."""

    readers = UNPACKED  # From (sentence, beam) to hypotheses.


class Reread(Memory):
    """A memory that each step of a loop reads in training. Its gradients wait for the end of the loop."""

    def __init__(self, *_: Tensor | None) -> None:
        self.match, self.blend = Deferred(self.keys.contiguous().mT), Deferred(self.values.contiguous())


class Attention(nn.Module):
    """Project, score, mask, normalize, and sum the values.

    With a `width` there are projections Wq, Wk and Wv to it, and with `merge` also Wo. Without one the
    memory is used as it is, and the query is projected only if its width differs.
    """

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
    ) -> None:
        super().__init__()
        self.role, self.heads = role, heads
        self.output_width = inner = width or memory_width
        if inner % heads:
            raise OptionError("heads", f"{heads} heads cannot share a width of {inner} equally.")
        self.query = Linear(query_width, inner) if width or query_width != inner else nn.Identity()
        self.key = Linear(memory_width, inner) if width else nn.Identity()
        self.value = Linear(memory_width, inner) if width else nn.Identity()
        self.output = Linear(inner, inner) if merge else nn.Identity()
        self.score = score(heads, inner // heads)
        self.dropout = Dropout(dropout)
        self.observer: Callable[[Tensor], None] | None = None

    def remember(self, x: Tensor, mask: Tensor | None = None, packing: Packing = UNPACKED) -> Memory:
        """Turn a sequence into keys and values."""
        keys, values = (self._split(packing.unpack(project(x))) for project in (self.key, self.value))
        if mask is not None and mask.is_cpu and mask.all():
            mask = None
        return Memory(self.score.prepare(keys), values, mask)

    def forward(self, x: Tensor, memory: Memory | Lineage, causal: bool = False, packing: Packing = UNPACKED) -> Tensor:
        """The context of each query. If `causal`, the queries are the memory's last positions."""
        queries = packing.unpack(self.query(x))
        batch, time, width = queries.shape
        if isinstance(memory, Lineage):
            if time == 1 and self._can_fuse(queries) and (scale := self.score.dot_scale):
                return self.output(packing.pack(memory.attend(self._split(queries), scale).view(batch, 1, width)))
            memory = Memory(*memory.gathered())
        # The hypotheses that share a row of memory become that row's queries.
        readers = memory.readers if isinstance(memory, Source) else UNPACKED
        queries = self._split(readers.unpack(queries.flatten(0, 1)).reshape(len(memory.keys), -1, width))
        context = readers.pack(self._attend(queries, memory, causal and time > 1).transpose(1, 2))
        return self.output(packing.pack(context.reshape(batch, time, width)))

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)  # (batch, head, time, width)

    def _attend(self, queries: Tensor, memory: Memory, causal: bool) -> Tensor:
        keys, values, mask = memory
        allowed = None if mask is None else mask[:, None, None, :]
        reread = memory if isinstance(memory, Reread) else None
        fused = not reread and self._can_fuse(queries)
        if fused and causal and mask is None and queries.size(2) == keys.size(2):
            return F.scaled_dot_product_attention(
                queries, keys, values, None, self._dropout_rate, is_causal=True, scale=self.score.dot_scale
            )
        if causal:
            earlier = torch.ones(queries.size(2), keys.size(2), dtype=torch.bool, device=keys.device)
            earlier = earlier.tril(keys.size(2) - queries.size(2))
            allowed = earlier if allowed is None else allowed & earlier
        if fused:
            return F.scaled_dot_product_attention(
                queries, keys, values, allowed, self._dropout_rate, scale=self.score.dot_scale
            )

        scale = self.score.dot_scale
        logits = reread.match(queries) * scale if reread and scale else self.score(queries, keys)
        if allowed is None:
            weights = logits.softmax(-1)
        else:  # Masking before the softmax keeps the sum at one; a row with no key gets no weight at all.
            weights = logits.masked_fill(~allowed, torch.finfo(logits.dtype).min).softmax(-1) * allowed
        if self.observer:
            self.observer(weights)
        weights = self.dropout(weights)
        return reread.blend(weights) if reread else weights @ values

    @property
    def _dropout_rate(self) -> float:
        return self.dropout.rate if self.training else 0.0

    def _can_fuse(self, queries: Tensor) -> bool:
        if self.observer or self.score.dot_scale is None:
            return False
        return not (queries.is_cpu and self._dropout_rate)  # The CPU kernel has no dropout.


@contextmanager
def recorded_attention(model: nn.Module) -> Iterator[dict[str, list[Tensor]]]:
    """Collect the weights of every call to every attention module, under the module's name."""
    modules = {name: module for name, module in model.named_modules() if isinstance(module, Attention)}
    record: dict[str, list[Tensor]] = {name: [] for name in modules}
    for name, module in modules.items():
        module.observer = record[name].append
    try:
        yield record
    finally:
        for module in modules.values():
            module.observer = None
