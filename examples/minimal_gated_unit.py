"""A cell of one's own: seqlab train model=lstm cell=mgu plugins=[examples/minimal_gated_unit.py]"""

import torch
from torch import Tensor, nn

from framework import register
from framework.nn import Cell, CellState


@register("cell", "mgu")
class MinimalGatedUnit(Cell):
    """A GRU with one gate (Zhou et al., 2016).

    Options:
        gate_bias: The gate's starting bias. Below zero, the cell starts by keeping its state.
    """

    def __init__(self, input_width: int, width: int, *, gate_bias: float = -1.0) -> None:
        super().__init__(input_width, width)
        self.gate = nn.Linear(width + input_width, width)
        self.candidate = nn.Linear(width + input_width, width)
        nn.init.constant_(self.gate.bias, gate_bias)

    def step(self, x: Tensor, state: CellState) -> CellState:
        (h,) = state
        f = torch.sigmoid(self.gate(torch.cat([h, x], -1)))
        n = torch.tanh(self.candidate(torch.cat([f * h, x], -1)))
        return ((1 - f) * h + f * n,)
