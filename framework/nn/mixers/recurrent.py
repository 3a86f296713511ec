"""What the mixers that are defined by a step have in common."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from framework.core.errors import OptionError
from framework.nn import torch_private
from framework.nn.dispatch import has_fast_path
from framework.nn.mixers.mixer import Mixer


class RecurrentMixer(Mixer):
    """A mixer whose definition is `step`. Its `forward` calls `recur`, and `fast/` has the parallel forms."""

    step: Callable[..., tuple[Tensor, Any]]  # From the state and one position's inputs to its output and next state.

    @has_fast_path
    def scan(self, state: Any, *inputs: Tensor) -> tuple[Tensor, Any]:
        """The step in a loop. Every input, and the output, is (batch, time, ...)."""
        outputs = []
        for items in zip(*(sequence.unbind(1) for sequence in inputs), strict=True):
            output, state = self.step(state, *items)
            outputs.append(output)
        return torch.stack(outputs, 1), state

    def recur(self, state: Any, *inputs: Tensor) -> tuple[Tensor, Any]:
        """`scan` in the precision of the weights, also under autocast: rounding errors would add up in the state."""
        like = self.zeros()
        with torch.autocast(like.device.type, enabled=False) if torch_private.is_autocasting() else nullcontext():
            return self.scan(state, *(sequence.to(like.dtype) for sequence in inputs))

    def zeros(self, *shape: int) -> Tensor:
        """A part of an initial state."""
        return next(self.parameters(), torch.zeros(())).new_zeros(shape)  # Quantized layers have no parameters.


def head_shape(width: int, heads: int | None, head_width: int | None = None) -> tuple[int, int]:
    """The number of heads and the width of one. By default there is one, or they share the width equally."""
    heads = heads or 1
    if not head_width and width % heads:
        raise OptionError("heads", f"{heads} heads cannot share a width of {width} equally.")
    return heads, head_width or width // heads


def outer(key: Tensor, value: Tensor) -> Tensor:
    """What stores a value under a key in a matrix memory, (..., key width, value width)."""
    return key.unsqueeze(-1) * value.unsqueeze(-2)


def read(memory: Tensor, key: Tensor) -> Tensor:
    """What a matrix memory holds under a key."""
    return (key.unsqueeze(-2) @ memory).squeeze(-2)
