"""The contract of a recurrent cell."""

from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from framework.nn.dispatch import fast_allowed, has_fast_path

# Tensors with the batch first, of any rank. The first is `h`, (batch, width), which is also the cell's output.
CellState = tuple[Tensor, ...]
Initialization = Literal["orthogonal", "uniform"]


class Cell(nn.Module):
    """An initial state and one step. The parent passes the input width and the state width."""

    kind: ClassVar[str] = "cell"
    state_size: ClassVar[int] = 1  # How many tensors the state has.
    # For `seqlab gates`: a name for each different sigmoid that `step` takes, in order, and for each part of the state.
    gate_names: ClassVar[tuple[str, ...]] = ()
    state_names: ClassVar[tuple[str, ...]] = ("output h",)

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.input_width, self.width = input_width, width

    def initial_state(self, batch_size: int) -> CellState:
        """Zeros."""
        like = next(self.parameters(), torch.zeros(()))  # A quantized cell has no parameters.
        return tuple(like.new_zeros(batch_size, self.width) for _ in range(self.state_size))

    def step(self, x: Tensor, state: CellState) -> CellState:
        """The next state, from an input of shape (batch, input width)."""
        raise NotImplementedError

    @has_fast_path
    def run(self, x: Tensor, state: CellState) -> tuple[Tensor, CellState]:
        """Every `h` and the last state, for (batch, time, input width). A cell may do this faster."""
        outputs = []
        for item in x.unbind(1):
            state = self.step(item, state)
            outputs.append(state[0])
        return torch.stack(outputs, 1) if len(outputs) > 1 else outputs[0].unsqueeze(1), state

    def forward(self, x: Tensor, state: CellState) -> tuple[Tensor, CellState]:
        # A subclass that redefines the step must not inherit a fast path written for another step.
        owner = next(base for base in type(self).__mro__ if {"step", "run"} & vars(base).keys())
        if "run" in vars(owner) and "step" not in vars(self) and fast_allowed(self) and x.size(1) > 1:
            return self.run(x, state)
        return Cell.run(self, x, state)


class GatedCell(Cell):
    """A cell built on `W [h; x] + b`, with the rows for all its gates in one matrix for `x` and one for `h`.

    Options:
        initialization: With `orthogonal`, each gate's matrix for `h` starts orthogonal, and so keeps the size of a
            gradient. With `uniform`, all weights start within one over the root of the width, as in textbooks and
            `torch.nn`.
    """

    def __init__(
        self, input_width: int, width: int, gates: int, bias: bool = True, initialization: Initialization = "orthogonal"
    ) -> None:
        super().__init__(input_width, width)
        self.input = nn.Linear(input_width, gates * width, bias=bias)
        self.recurrent = nn.Linear(width, gates * width, bias=False)
        with torch.no_grad():
            for from_input, from_state in zip(
                self.input.weight.chunk(gates), self.recurrent.weight.chunk(gates), strict=True
            ):
                if initialization == "orthogonal":
                    nn.init.xavier_uniform_(from_input)
                    nn.init.orthogonal_(from_state)
                else:
                    from_input.uniform_(-(width**-0.5), width**-0.5)
                    from_state.uniform_(-(width**-0.5), width**-0.5)
            if bias:
                self.input.bias.zero_()

    def open_gate(self, index: int, bias: float) -> None:
        """Start one gate's bias above zero, so that the cell remembers before it has learned to."""
        with torch.no_grad():
            self.input.bias[index * self.width : (index + 1) * self.width] = bias
