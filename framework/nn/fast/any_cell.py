"""The fast form of a cell that has only `step`, derived from what that step does.

The step still runs at every position, with all its hooks. Only its linear layers are computed in another way: their
share of the input for all positions at once, and their weights' gradients in one product after the loop.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from framework.nn.cells import Cell, CellState
from framework.nn.dispatch import fast_path, is_compiled
from framework.nn.fast import cells  # noqa: F401  (The built-in cells' own forms are to be asked first.)
from framework.nn.fast.deferred import LEAST_WIDTH, Deferred
from framework.nn.torch_private import changes_in_place

UNROLLED = 10  # The steps in one compiled call. More would run faster still, and take longer to compile.


class _Products(TorchFunctionMode):
    """Inside, `F.linear` with one of the cell's own weights shares its work among the steps."""

    def __init__(self, cell: Cell, x: Tensor) -> None:
        super().__init__()
        self.x, self.own = x, {id(parameter) for parameter in cell.parameters() if type(parameter) is nn.Parameter}
        self.of_inputs: dict[tuple[int, int], tuple[Tensor, ...]] = {}  # By a weight and its first column.
        self.deferred: dict[tuple[int, int, int], Deferred] = {}

    def begin_step(self, time: int, item: Tensor) -> None:
        """`item` is the input of the coming step."""
        self.time, self.item = time, item
        self.joined: dict[int, tuple[Tensor, list[Tensor]]] = {}  # Each `cat` that holds the input, with its parts.

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is F.linear and not kwargs and id(args[1]) in self.own and self._suits(*args[:2]):
            return self._linear(*args)
        result = function(*args, **kwargs or {})
        joins_input = function is torch.cat and args and any(part is self.item for part in args[0])
        if joins_input and all(p.shape[:-1] == result.shape[:-1] and p.dtype == result.dtype for p in args[0]):
            self.joined[id(result)] = result, [part if part is self.item else part.clone() for part in args[0]]
        return result

    @staticmethod
    def _suits(inputs: Tensor, weight: Tensor) -> bool:
        plain = torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")
        return plain and type(inputs) is Tensor and inputs.ndim == weight.ndim == 2 and inputs.size(1) == weight.size(1)

    def _linear(self, inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        parts = self.joined[id(inputs)][1] if id(inputs) in self.joined and not changes_in_place(inputs) else [inputs]
        total, start = bias, 0
        for part in parts:
            end = start + part.size(1)
            if part is self.item and not changes_in_place(part):
                if (key := (id(weight), start)) not in self.of_inputs:
                    self.of_inputs[key] = F.linear(self.x, weight[:, start:end]).unbind(0)
                product = self.of_inputs[key][self.time]
            else:
                if (span := (id(weight), start, end)) not in self.deferred:
                    self.deferred[span] = Deferred.of(weight[:, start:end].contiguous())
                product = F.linear(part, self.deferred[span])
            total, start = product if total is None else total + product, end
        assert total is not None
        return total.clone() if bias is None and len(parts) == 1 else total  # The step may change it in place.


def _steps(cell: Cell, items: Tensor, state: CellState) -> tuple[Tensor, CellState]:
    outputs = []
    for item in items.unbind(0):
        state = cell.step(item, state)
        outputs.append(state[0])
    return torch.stack(outputs), state


def _in_stretches(steps: Callable[..., Any], cell: Cell, x: Tensor, state: CellState) -> tuple[Tensor, CellState]:
    outputs = []
    for items in x.split(UNROLLED):
        found, state = (steps if len(items) == UNROLLED else _steps)(cell, items, state)
        outputs.append(found)
    return torch.cat(outputs).transpose(0, 1), state


@fast_path(Cell.run)
def _run(cell: Cell, x: Tensor, state: CellState) -> Any:
    """A narrow cell's time goes on Python, not on products, so only compiling helps it."""
    if not torch.is_grad_enabled() or x.size(1) <= 2:
        return NotImplemented
    if is_compiled(cell):
        return _in_stretches(torch.compile(_steps), cell, x.transpose(0, 1).contiguous(), state)
    if not x.is_cpu or torch.is_autocast_enabled("cpu") or cell.width < LEAST_WIDTH:
        return NotImplemented
    by_time, outputs = x.transpose(0, 1).clone(memory_format=torch.contiguous_format), []
    with _Products(cell, by_time) as products:
        for time, item in enumerate(by_time.unbind(0)):
            products.begin_step(time, item)
            state = cell.step(item, state)
            outputs.append(state[0])
    return torch.stack(outputs, 1), state
