"""The long short-term memory and two of its variants. The state is the output `h` and the memory `c`."""

import torch
from torch import Tensor, nn, sigmoid, tanh

from framework.core.registry import register
from framework.nn.cells.cell import CellState, GatedCell, Initialization


@register("cell", "lstm")
class LSTMCell(GatedCell):
    """A memory behind input, forget and output gates (Hochreiter and Schmidhuber, 1997; Gers et al., 2000).

    Options:
        forget_bias: The forget gate's starting bias.
    """

    state_size = 2
    gate_names = ("forget gate", "input gate", "output gate")
    state_names = ("output h", "memory c")

    def __init__(
        self, input_width: int, width: int, *, forget_bias: float = 1.0, initialization: Initialization = "orthogonal"
    ) -> None:
        super().__init__(input_width, width, gates=4, initialization=initialization)
        self.open_gate(1, forget_bias)

    def step(self, x: Tensor, state: CellState) -> CellState:
        h, c = state
        i, f, g, o = (self.input(x) + self.recurrent(h)).chunk(4, -1)
        c = sigmoid(f) * c + sigmoid(i) * tanh(g)
        return sigmoid(o) * tanh(c), c


@register("cell", "peephole")
class PeepholeCell(LSTMCell):
    """An LSTM whose gates also see the memory (Gers and Schmidhuber, 2000)."""

    gate_names = LSTMCell.gate_names

    def __init__(
        self, input_width: int, width: int, *, forget_bias: float = 1.0, initialization: Initialization = "orthogonal"
    ) -> None:
        super().__init__(input_width, width, forget_bias=forget_bias, initialization=initialization)
        self.peepholes = nn.Parameter(torch.zeros(3, width))

    def step(self, x: Tensor, state: CellState) -> CellState:
        h, c = state
        i, f, g, o = (self.input(x) + self.recurrent(h)).chunk(4, -1)
        p_i, p_f, p_o = self.peepholes
        c = sigmoid(f + p_f * c) * c + sigmoid(i + p_i * c) * tanh(g)
        return sigmoid(o + p_o * c) * tanh(c), c


@register("cell", "coupled")
class CoupledCell(GatedCell):
    """An LSTM that writes exactly as much as it forgets: `i = 1 - f` (Greff et al., 2017).

    Options:
        forget_bias: The forget gate's starting bias.
    """

    state_size = 2
    gate_names = ("forget gate", "output gate")
    state_names = LSTMCell.state_names

    def __init__(
        self, input_width: int, width: int, *, forget_bias: float = 1.0, initialization: Initialization = "orthogonal"
    ) -> None:
        super().__init__(input_width, width, gates=3, initialization=initialization)
        self.open_gate(0, forget_bias)

    def step(self, x: Tensor, state: CellState) -> CellState:
        h, c = state
        f, g, o = (self.input(x) + self.recurrent(h)).chunk(3, -1)
        c = sigmoid(f) * c + (1 - sigmoid(f)) * tanh(g)
        return sigmoid(o) * tanh(c), c
