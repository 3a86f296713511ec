"""Working on state, which is any nest of tuples, lists and dicts with batch-first tensors inside."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from framework.nn.attention import Memory, Selection, Source
from framework.nn.packing import UNPACKED, Packing


def map_state(change: Callable[[Tensor], Tensor], state: Any, memory: Callable[[Memory], Memory] | None = None) -> Any:
    """Change every tensor. If `memory` is given, it handles each attention `Memory` as a whole."""
    if isinstance(state, Tensor):
        return change(state)
    if memory and isinstance(state, Memory):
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

    def cut(memory: Memory) -> Memory:
        if not isinstance(memory, Source):
            return Selection.of(memory, rows)
        source = map_state(lambda tensor: tensor if sentences is None else tensor.index_select(0, sentences), memory)
        source.readers = readers
        return source

    return map_state(lambda tensor: tensor.index_select(0, rows), state, cut)
