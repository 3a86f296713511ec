"""Working on state, which is any nest of tuples, lists and dicts with batch-first tensors of any rank inside."""

from collections.abc import Callable
from typing import Any

from torch import Tensor


def map_state(change: Callable[..., Any], state: Any, *others: Any, leaves: Any = Tensor) -> Any:
    """Change every tensor, or whatever else `leaves` names. `change` also gets its like in each of the `others`."""
    if isinstance(state, leaves):
        return change(state, *others)
    if isinstance(state, dict):
        return {
            key: map_state(change, state[key], *(other and other[key] for other in others), leaves=leaves)
            for key in state
        }
    if isinstance(state, tuple | list):
        filled = [other or [None] * len(state) for other in others]
        items = [map_state(change, *alike, leaves=leaves) for alike in zip(state, *filled, strict=True)]
        return type(state)(*items) if hasattr(state, "_fields") else type(state)(items)
    return state


def state_tensors(state: Any) -> list[Tensor]:
    """The tensors in a state, in the order in which `map_state` visits them."""
    tensors: list[Tensor] = []
    map_state(tensors.append, state)
    return tensors


def take_rows(state: Any, rows: Tensor, *_: Any) -> Any:
    """The state of these rows of the batch. A row may be taken several times."""
    return map_state(lambda tensor: tensor.index_select(0, rows), state)
