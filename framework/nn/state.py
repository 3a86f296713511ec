"""Working on state, which is any nest of tuples, lists and dicts with batch-first tensors inside."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from framework.nn.attention import Source


def map_state(change: Callable[[Tensor], Tensor], state: Any, source: Callable[[Source], Source] | None = None) -> Any:
    """Change every tensor. If `source` is given, it handles each `Source` as a whole."""
    if isinstance(state, Tensor):
        return change(state)
    if source and isinstance(state, Source):
        return source(state)
    if isinstance(state, dict):
        return {key: map_state(change, value, source) for key, value in state.items()}
    if isinstance(state, tuple | list):
        items = [map_state(change, item, source) for item in state]
        return type(state)(*items) if hasattr(state, "_fields") else type(state)(items)
    return state


def select_rows(state: Any, rows: Tensor, sentences: Tensor | None) -> Any:
    """Keep the hypotheses in `rows`.

    The hypotheses of a sentence share one row of each `Source`, so that is cut only when `sentences` says
    that some have finished.
    """

    def cut(source: Source) -> Source:
        return source if sentences is None else map_state(lambda tensor: tensor[sentences], source)

    return map_state(lambda tensor: tensor.index_select(0, rows), state, cut)
