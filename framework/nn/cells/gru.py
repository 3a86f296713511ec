"""The gated recurrent unit."""

from typing import Literal

import torch
from torch import Tensor, nn, sigmoid, tanh
from torch.nn import functional as F

from framework.core.registry import register
from framework.nn.cells import kernels, scans
from framework.nn.cells.cell import CellState, GatedCell


@register("cell", "gru")
class GRUCell(GatedCell):
    """A state behind an update gate `z` and a reset gate `r` (Cho et al., 2014).

    Options:
        reset: `after` applies the reset gate to `U h + b'`, as cuDNN does; `before` applies it to `h`, as the
            paper does, and is slower.
        update_bias: The update gate's starting bias.
    """

    def __init__(
        self,
        input_width: int,
        width: int,
        *,
        reset: Literal["after", "before"] = "after",
        update_bias: float = 1.0,
    ) -> None:
        super().__init__(input_width, width, gates=3)
        self.open_gate(1, update_bias)
        self.state_bias = nn.Parameter(torch.zeros(width)) if reset == "after" else None

    def step(self, x: Tensor, state: CellState) -> CellState:
        (h,) = state
        x_r, x_z, x_n = self.input(x).chunk(3, -1)
        u_r, u_z, u_n = self.recurrent.weight.chunk(3)
        r = sigmoid(x_r + F.linear(h, u_r))
        z = sigmoid(x_z + F.linear(h, u_z))
        if self.state_bias is None:
            n = tanh(x_n + F.linear(r * h, u_n))
        else:
            n = tanh(x_n + r * F.linear(h, u_n, self.state_bias))
        return (z * h + (1 - z) * n,)

    def run(self, x: Tensor, state: CellState) -> tuple[Tensor, CellState]:
        if self.state_bias is None:
            return super().run(x, state)
        if x.is_cpu:
            weights = (self.input.weight, self.input.bias, self.recurrent.weight, self.state_bias)
            return scans.run(scans.GRUScan, x, state, *weights)
        biases = (self.input.bias, F.pad(self.state_bias, (2 * self.width, 0)))
        return kernels.run(torch.gru, x, state, self.input.weight, self.recurrent.weight, *biases)
