"""The gated recurrent unit."""

from typing import Literal

import torch
from torch import Tensor, nn, sigmoid, tanh

from framework.core.registry import register
from framework.nn.cells.cell import CellState, GatedCell, Initialization


@register("cell", "gru")
class GRUCell(GatedCell):
    """A state behind an update gate `z` and a reset gate `r` (Cho et al., 2014).

    Options:
        reset: `after` applies the reset gate to `U h + b'`, as cuDNN does; `before` applies it to `h`, as the
            paper does, and is slower.
        update_bias: The update gate's starting bias.
    """

    gate_names = ("reset gate", "update gate")

    def __init__(
        self,
        input_width: int,
        width: int,
        *,
        reset: Literal["after", "before"] = "after",
        update_bias: float = 1.0,
        initialization: Initialization = "orthogonal",
    ) -> None:
        super().__init__(input_width, width, gates=3, initialization=initialization)
        self.open_gate(1, update_bias)
        self.state_bias = nn.Parameter(torch.zeros(width)) if reset == "after" else None

    def step(self, x: Tensor, state: CellState) -> CellState:
        (h,) = state
        x_r, x_z, x_n = self.input(x).chunk(3, -1)
        h_r, h_z, h_n = self.recurrent(h).chunk(3, -1)
        r, z = sigmoid(x_r + h_r), sigmoid(x_z + h_z)
        if self.state_bias is None:
            n = tanh(x_n + self.recurrent(r * h).chunk(3, -1)[2])
        else:
            n = tanh(x_n + r * (h_n + self.state_bias))
        return (z * h + (1 - z) * n,)
