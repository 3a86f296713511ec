"""The minimal GRU."""

from torch import Tensor, nn, sigmoid

from framework.core.registry import register
from framework.nn.mixers.recurrent import RecurrentMixer


@register("mixer", "min_gru")
class MinGRU(RecurrentMixer):
    """A GRU whose gate and candidate see only the input, so that it is linear in its state (Feng et al., 2024).

    Options:
        bias: Whether the layers have biases; null is the stack's choice.
    """

    def __init__(self, width: int, *, bias: bool | None = None) -> None:
        super().__init__()
        self.width = width
        self.gate, self.candidate, self.output = (nn.Linear(width, width, bias is not False) for _ in range(3))

    def initial_state(self, batch_size: int) -> Tensor:
        return self.zeros(batch_size, self.width)

    def step(self, h: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        """All are (batch, width)."""
        z = sigmoid(self.gate(x))
        h = (1 - z) * h + z * self.candidate(x)
        return h, h

    def forward(self, x: Tensor, mask: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        h, state = self.recur(state, x)
        return self.output(h), state
