"""Working on state, which is any nest of tuples, lists and dicts with batch-first tensors inside."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from framework.nn.attention import Memory, Source
from framework.nn.lineage import Lineage
from framework.nn.packing import UNPACKED, Packing


def map_state(change: Callable[[Tensor], Tensor], state: Any, memory: Callable[[Any], Any] | None = None) -> Any:
    """Change every tensor. If `memory` is given, it handles each attention `Memory` as a whole."""
    if isinstance(state, Tensor):
        return change(state)
    if memory and isinstance(state, Memory | Lineage):
        return memory(state)
    if isinstance(state, dict):
        return {key: map_state(change, value, memory) for key, value in state.items()}
    if isinstance(state, tuple | list):
        items = [map_state(change, item, memory) for item in state]
        return type(state)(*items) if hasattr(state, "_fields") else type(state)(items)
    return state


def select_rows(state: Any, rows: Tensor, sentences: Tensor | None, readers: Packing = UNPACKED) -> Any:
    """Keep the hypotheses in `rows`.

    The hypotheses of a sentence share one row of each `Source`, so that is cut only when `sentences` says
    that some have finished. Where sentences have unequally many hypotheses, `readers` says whose each one is.
    """

    def select(tensor: Tensor) -> Tensor:
        return tensor.index_select(0, rows)

    def cut(memory: Memory | Lineage) -> Memory | Lineage:
        if isinstance(memory, Lineage):
            return memory.select(rows)
        if isinstance(memory, Source):
            source = map_state(
                lambda tensor: tensor if sentences is None else tensor.index_select(0, sentences), memory
            )
            source.readers = readers
            return source
        if len(rows) > len(memory.keys) and _can_stay(memory):  # A beam has begun to branch.
            return Lineage.of(memory.keys, memory.values).select(rows)
        return map_state(select, memory)

    return map_state(select, state, cut)


def _can_stay(memory: Memory) -> bool:
    keys, values, mask = memory
    plain = keys.is_cpu and keys.dtype in (torch.float32, torch.float64) and not torch.is_grad_enabled()
    return plain and mask is None and keys.shape == values.shape
