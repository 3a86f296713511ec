"""Cached keys and values that stay where they were written.

A beam search reorders its hypotheses at every step. Copying their caches costs as much as attending to them, and
most of what is copied is shared, since hypotheses descend from few ancestors. Here each hypothesis only lists the
slots of its ancestors, and attention reads them in place.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from framework.nn.attention import Memory, Source
from framework.nn.fast.packing import UNPACKED, Packing
from framework.nn.state import map_state, take_rows


class _Store:
    """Slots that are written once, so that any number of caches can share them."""

    def __init__(self, like: Tensor) -> None:
        self.keys, self.values, self._used = like, like, 0  # (slot, head, width)

    def add(self, keys: Tensor, values: Tensor) -> Tensor:
        """The slots of new keys and values, (batch, head, time, width) to (batch, time)."""
        batch, _, time, _ = keys.shape
        start, self._used = self._used, self._used + batch * time
        if self._used > len(self.keys):
            self.keys, self.values = (self._grown(part, start) for part in (self.keys, self.values))
        for part, new in ((self.keys, keys), (self.values, values)):
            part[start : self._used].unflatten(0, (batch, time)).copy_(new.transpose(1, 2))
        return torch.arange(start, self._used).view(batch, time)

    def _grown(self, part: Tensor, filled: int) -> Tensor:
        larger = part.new_empty(2 * self._used, *part.shape[1:])
        larger[:filled] = part[:filled]
        return larger


class BeamCache:
    """The keys and values that each hypothesis has written so far, on a CPU and without gradients.

    It unpacks into keys, values and a mask as a `Memory` does, so the plain definition of attention can read it.
    """

    def __init__(self, store: _Store, slots: Tensor) -> None:
        self._store, self._slots = store, slots  # (hypothesis, time)

    @classmethod
    def of(cls, keys: Tensor, values: Tensor) -> "BeamCache":
        """Start from (batch, head, time, width)."""
        store = _Store(keys.new_empty(0, keys.size(1), keys.size(3)))
        return cls(store, store.add(keys, values))

    @property
    def length(self) -> int:
        """How many keys each hypothesis has."""
        return self._slots.size(1)

    def select(self, rows: Tensor) -> "BeamCache":
        """Those hypotheses."""
        return BeamCache(self._store, self._slots.index_select(0, rows))

    def extended(self, keys: Tensor, values: Tensor) -> "BeamCache":
        """With later steps."""
        return BeamCache(self._store, torch.cat([self._slots, self._store.add(keys, values)], 1))

    def __iter__(self) -> Iterator[Tensor | None]:
        yield from (part[self._slots].transpose(1, 2) for part in (self._store.keys, self._store.values))
        yield None

    def attend(self, queries: Tensor, scale: float) -> Tensor:
        """`softmax(scale * queries . keys) values` for one query a hypothesis, (hypothesis, head, 1, width)."""
        heads, time = queries.size(1), self._slots.size(1)
        keys, values = self._store.keys.flatten(0, 1), self._store.values.flatten(0, 1)
        places = (heads * self._slots.unsqueeze(1) + torch.arange(heads).unsqueeze(1)).flatten(0, 1)
        starts, zeros = torch.arange(0, places.numel() + 1, time), queries.new_zeros(places.numel())
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse")  # torch calls its compressed rows a beta.
            shape = len(places), len(keys)
            pairs = torch.sparse_csr_tensor(starts, places.flatten(), zeros, shape, check_invariants=False)
            logits = torch.sparse.sampled_addmm(pairs, queries.flatten(0, 2), keys.T, alpha=scale).values()
        weights = logits.view_as(places).softmax(-1)
        return F.embedding_bag(places, values, per_sample_weights=weights, mode="sum").view(queries.shape)


class SharedSource(Source):
    """A source with one row for each sentence, which all of its hypotheses read."""

    readers = UNPACKED  # From (sentence, beam) to hypotheses.


def select_rows(state: Any, rows: Tensor, sentences: Tensor | None, readers: Packing = UNPACKED) -> Any:
    """Keep the hypotheses in `rows`, as `take_rows` does, but without copying caches and sources.

    A source is cut only when `sentences` says that some have finished. Where sentences have unequally many
    hypotheses, `readers` says whose each one is.
    """

    def select(part: Any) -> Any:
        if isinstance(part, BeamCache):
            return part.select(rows)
        if isinstance(part, Source):
            source = SharedSource(*(part if sentences is None else take_rows(part, sentences)))
            source.readers = readers
            return source
        if isinstance(part, Memory) and len(rows) > len(part.keys) and _can_stay(part):  # A beam has begun to branch.
            return BeamCache.of(part.keys, part.values).select(rows)
        return take_rows(part, rows)

    return map_state(select, state, leaves=Tensor | Memory | BeamCache)


def _can_stay(memory: Memory) -> bool:
    keys, values, mask = memory
    plain = keys.is_cpu and keys.dtype in (torch.float32, torch.float64) and not torch.is_grad_enabled()
    return plain and mask is None and keys.shape == values.shape
