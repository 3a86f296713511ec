"""A user's cell under `compile=true`: its own `step`, compiled for several positions at a time."""

from typing import Any

import torch
from torch import Tensor

from framework.nn.cells import Cell, CellState
from framework.nn.dispatch import fast_path, is_compiled

UNROLLED = 10  # The steps in one compiled call. More would run faster still, and take longer to compile.


def _steps(cell: Cell, items: Tensor, state: CellState) -> tuple[Tensor, CellState]:
    outputs = []
    for item in items.unbind(0):
        state = cell.step(item, state)
        outputs.append(state[0])
    return torch.stack(outputs), state


@fast_path(Cell.run)
def _run(cell: Cell, x: Tensor, state: CellState) -> Any:
    if not (is_compiled(cell) and torch.is_grad_enabled()):
        return NotImplemented
    compiled, outputs = torch.compile(_steps), []
    for items in x.transpose(0, 1).contiguous().split(UNROLLED):
        found, state = (compiled if len(items) == UNROLLED else _steps)(cell, items, state)
        outputs.append(found)
    return torch.cat(outputs).transpose(0, 1), state
