"""The simple recurrent cell."""

import torch
from torch import Tensor

from framework.core.options import Positive
from framework.core.registry import register
from framework.nn.cells.cell import CellState, GatedCell, Initialization


@register("cell", "simple")
class SimpleCell(GatedCell):
    """`h' = tanh(W [h; x] + b)` (Elman, 1990).

    Options:
        bias: Whether there is a `b`.
        gain: The recurrent matrix's starting values are multiplied by this.
    """

    def __init__(
        self,
        input_width: int,
        width: int,
        *,
        bias: bool = True,
        gain: Positive = 0.9,
        initialization: Initialization = "orthogonal",
    ) -> None:
        super().__init__(input_width, width, gates=1, bias=bias, initialization=initialization)
        with torch.no_grad():
            self.recurrent.weight.mul_(gain)

    def step(self, x: Tensor, state: CellState) -> CellState:
        (h,) = state
        return (torch.tanh(self.input(x) + self.recurrent(h)),)
