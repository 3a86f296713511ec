"""The contract of a mixer, and the two that are made of others."""

from typing import Any, ClassVar

from torch import Tensor

from framework.nn.attention import ShowsWeights
from framework.nn.cells import Cell
from framework.nn.contracts import reverse_real


class Mixer(ShowsWeights):
    """Mixes a sequence along time, whole or a step at a time. The parent passes the width.

    An option that is left null gets the stack's value, if the stack has one of that name: `causal`, `heads`,
    `head_width`, `score`, `positions`, `attention_dropout`, `bias` or `norm_eps`. A stack that may look ahead runs a
    causal mixer in both directions.
    """

    kind: ClassVar[str] = "mixer"
    needs_positions: ClassVar[bool] = False  # Whether it is blind to order without them.
    fixed_state: ClassVar[bool] = True  # Whether its state keeps one size, and so can be carried for ever.
    causal: bool = True  # Whether an output depends only on inputs up to its own.

    def initial_state(self, batch_size: int) -> Any:
        """The state before the first input: None, or any tree of tensors with the batch first."""
        return None

    def forward(self, x: Tensor, mask: Tensor, state: Any) -> tuple[Tensor, Any]:
        """Outputs of the shape of `x`, (batch, time, width), and the state to go on from.

        Padding lies to the right of the real positions, so a causal mixer can ignore `mask`, (batch, time).
        """
        raise NotImplementedError


class Recurrence(Mixer):
    """A cell in a loop."""

    def __init__(self, cell: Cell) -> None:
        super().__init__()
        self.cell = cell

    def initial_state(self, batch_size: int) -> Any:
        return self.cell.initial_state(batch_size)

    def forward(self, x: Tensor, mask: Tensor, state: Any) -> tuple[Tensor, Any]:
        return self.cell(x, state)


class Bidirectional(Mixer):
    """The sum of two causal mixers, of which one starts at the last real position and reads backward."""

    causal = False

    def __init__(self, onward: Mixer, backward: Mixer) -> None:
        super().__init__()
        self.onward, self.backward = onward, backward

    def forward(self, x: Tensor, mask: Tensor, state: Any) -> tuple[Tensor, Any]:
        onward, _ = self.onward(x, mask, self.onward.initial_state(x.size(0)))
        backward, _ = self.backward(reverse_real(x, mask), mask, self.backward.initial_state(x.size(0)))
        return onward + reverse_real(backward, mask), None
