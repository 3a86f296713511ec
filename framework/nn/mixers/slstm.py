"""xLSTM's layer with a scalar memory. The state is the output `h`, memory `c`, normalizer `n` and stabilizer `m`."""

import torch
from torch import Tensor, nn, sigmoid, tanh
from torch.nn import functional as F

from framework.core.options import Count, Positive
from framework.core.registry import register
from framework.nn.mixers.recurrent import RecurrentMixer, head_shape

State = tuple[Tensor, ...]


def exponential_gates(i: Tensor, f: Tensor, m: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The gates `exp(i)` and `sigmoid(f)` for a memory that is kept divided by `exp(m)`, and the next `m`.

    `m` keeps both gates at one or below. It cancels in the output, so it needs no gradient.
    """
    log_f = F.logsigmoid(f) + m
    m = torch.maximum(log_f, i).detach()
    return torch.exp(i - m), torch.exp(log_f - m), m


class HeadNorm(nn.Module):
    """A LayerNorm without a bias for each head alone, from (..., head, width) to (..., head * width)."""

    def __init__(self, width: int, eps: float | None) -> None:
        super().__init__()
        self.weight, self.eps = nn.Parameter(torch.ones(width)), eps or 1e-5

    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], eps=self.eps).flatten(-2) * self.weight


@register("mixer", "slstm")
class SLSTM(RecurrentMixer):
    """An LSTM with an exponential input gate, whose memory is a weighted mean of its inputs (Beck et al., 2024).

    Options:
        heads: The gates see the last output of their own head alone. This and the options below are the stack's
            where they are null.
        head_width: The width of one head.
        bias: Whether the output layer has a bias. The gates always have one.
        norm_eps: The epsilon of each head's normalization.
    """

    def __init__(
        self,
        width: int,
        *,
        heads: Count | None = None,
        head_width: Count | None = None,
        bias: bool | None = None,
        norm_eps: Positive | None = None,
    ) -> None:
        super().__init__()
        self.heads, self.head_width = heads, head_width = head_shape(width, heads, head_width)
        self.input = nn.Linear(width, heads * 4 * head_width)
        self.recurrent = nn.Parameter(torch.randn(heads, head_width, 4 * head_width) * head_width**-0.5)
        self.norm = HeadNorm(heads * head_width, norm_eps)
        self.output = nn.Linear(heads * head_width, width, bias is not False)
        with torch.no_grad():  # The units of a head start with memories from short to long.
            self.input.bias.zero_().view(heads, 4, -1)[:, 1] = torch.linspace(-3, 4, head_width)

    def initial_state(self, batch_size: int) -> State:
        zeros = self.zeros(batch_size, self.heads, self.head_width)
        return zeros, zeros, zeros + 1, zeros - 1e4  # The normalizer itself, n * exp(m), starts at zero.

    def step(self, state: State, x: Tensor) -> tuple[Tensor, State]:
        """`x` is (batch, width), and all else is (batch, head, head width)."""
        h, c, n, m = state
        from_h = torch.einsum("bhd,hdg->bhg", h, self.recurrent)
        i, f, z, o = (self.input(x).view_as(from_h) + from_h).chunk(4, -1)
        i, f, m = exponential_gates(i, f, m)
        c = f * c + i * tanh(z)
        n = f * n + i
        h = sigmoid(o) * c / n
        return h, (h, c, n, m)

    def forward(self, x: Tensor, mask: Tensor, state: State) -> tuple[Tensor, State]:
        h, state = self.recur(state, x)
        return self.output(self.norm(h)), state
