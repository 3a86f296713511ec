"""A user's cell under `compile=true`: its own `step`, compiled for several positions at a time.

The compiler keeps what the step does besides computing, such as counting its calls, and reads it again when a Python
value in it changes. A graph that was traced once would not, so nothing is derived from a step without `compile=true`.
"""

import inspect
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from framework.nn.cells import Cell, CellState
from framework.nn.dispatch import fast_path, is_compiled
from framework.nn.fast import merging
from framework.nn.torch_private import compile_with_rewrite

UNROLLED = 10  # The steps in one compiled call. More would run faster still, and take longer to compile.


def _steps(cell: Cell, items: Tensor, state: CellState) -> tuple[Tensor, CellState]:
    outputs = []
    for item in items.unbind(0):
        state = cell.step(item, state)
        outputs.append(state[0])
    return torch.stack(outputs), state


@cache
def _compiled(steps: int) -> Any:
    return compile_with_rewrite(_steps, partial(merging.merge_products, steps=steps), inspect.getsource(merging))


def _with_gradient(part: Tensor) -> Tensor:
    return part if part.requires_grad or not part.is_floating_point() else part.detach().requires_grad_().clone()


@fast_path(Cell.run)
def _run(cell: Cell, x: Tensor, state: CellState) -> Any:
    if not (is_compiled(cell) and torch.is_grad_enabled()):
        return NotImplemented
    compiled, outputs = _compiled(UNROLLED), []
    if x.requires_grad:  # Later states will too, and a first one that differed would be compiled for by itself.
        state = tuple(_with_gradient(part) for part in state)
    for items in x.transpose(0, 1).contiguous().split(UNROLLED):
        found, state = (compiled if len(items) == UNROLLED else _steps)(cell, items, state)
        outputs.append(found)
    return torch.cat(outputs).transpose(0, 1), state
