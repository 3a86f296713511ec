"""Cached keys and values that stay where they were written.

A beam search reorders its hypotheses at every step. Copying their caches costs as much as attending to them, and
most of what is copied is shared, since hypotheses descend from few ancestors. Here each hypothesis only lists the
slots of its ancestors, and attention reads them in place.
"""

import warnings

import torch
from torch import Tensor
from torch.nn import functional as F


class _Store:
    """Slots that are written once, so that any number of lineages can share them."""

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


class Lineage:
    """The keys and values that each hypothesis has written so far, on a CPU and without gradients."""

    def __init__(self, store: _Store, slots: Tensor) -> None:
        self._store, self._slots = store, slots  # (hypothesis, time)

    @classmethod
    def of(cls, keys: Tensor, values: Tensor) -> "Lineage":
        """Start from (batch, head, time, width)."""
        store = _Store(keys.new_empty(0, keys.size(1), keys.size(3)))
        return cls(store, store.add(keys, values))

    def select(self, rows: Tensor) -> "Lineage":
        """Those hypotheses."""
        return Lineage(self._store, self._slots.index_select(0, rows))

    def extended(self, keys: Tensor, values: Tensor) -> "Lineage":
        """With later steps."""
        return Lineage(self._store, torch.cat([self._slots, self._store.add(keys, values)], 1))

    def gathered(self) -> tuple[Tensor, Tensor]:
        """The keys and values as ordinary tensors."""
        return self._store.keys[self._slots].transpose(1, 2), self._store.values[self._slots].transpose(1, 2)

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
