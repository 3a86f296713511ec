"""Mamba-2. The state is the filter's last inputs, and a matrix for each head."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.options import Count, Positive
from framework.core.registry import register
from framework.nn.mixers.convolution import CausalFilter
from framework.nn.mixers.recurrent import RecurrentMixer, head_shape, outer, read


class Decay(nn.Module):
    """Each head's step size `dt = softplus(W x + b)`, and the logarithm of its decay `exp(-rate * dt)`."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.step_size = nn.Linear(width, heads)
        self.log_rate = nn.Parameter(torch.linspace(1, 16, heads).log())
        with torch.no_grad():  # The heads start with memories from 100 positions down to one.
            self.step_size.bias.copy_(torch.logspace(-2, -1, heads).expm1().log())

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        dt = F.softplus(self.step_size(x).to(self.log_rate.dtype))
        return dt.unsqueeze(-1), (-self.log_rate.exp() * dt).unsqueeze(-1)  # (batch, time, head, 1)


@register("mixer", "mamba")
class Mamba2(RecurrentMixer):
    """A state-space layer in which the input chooses what is written, read and forgotten (Dao and Gu, 2024).

    Options:
        state_width: How many numbers of state each channel has.
        expand: There are this many times as many channels as the width.
        window: The span of the filter that comes first.
        heads: The channels of a head decay together. This and the options below are the stack's where they are null.
        bias: Whether the projections have biases.
        norm_eps: The epsilon of the normalization before the output layer.
    """

    def __init__(
        self,
        width: int,
        *,
        state_width: Count = 32,
        expand: Count = 2,
        window: Count = 4,
        heads: Count | None = None,
        bias: bool | None = None,
        norm_eps: Positive | None = None,
    ) -> None:
        super().__init__()
        inner = expand * width
        self.heads, self.head_width = head_shape(inner, heads)
        self.state_width, self.sizes = state_width, [inner, state_width, state_width]
        self.input = nn.Linear(width, sum(self.sizes), bias is not False)
        self.filter = CausalFilter(sum(self.sizes), window, bias=True)
        self.decay = Decay(width, self.heads)
        self.skip = nn.Parameter(torch.ones(self.heads))
        self.gate = nn.Linear(width, inner, bias is not False)
        self.norm = nn.RMSNorm(inner, norm_eps or 1e-5)
        self.output = nn.Linear(inner, width, bias is not False)

    def initial_state(self, batch_size: int) -> tuple[Tensor, Tensor]:
        memory = self.zeros(batch_size, self.heads, self.state_width, self.head_width)
        return self.filter.initial_state(batch_size), memory

    def step(self, s: Tensor, c: Tensor, b: Tensor, u: Tensor, log_a: Tensor) -> tuple[Tensor, Tensor]:
        """`u` is (batch, head, head width). All heads share `b` and `c`, which are (batch, 1, state width)."""
        s = log_a.exp().unsqueeze(-1) * s + outer(b, u)
        return read(s, c), s

    def forward(self, x: Tensor, mask: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        filtered, earlier = self.filter(self.input(x), state[0])
        u, b, c = F.silu(filtered).split(self.sizes, -1)
        u, (dt, log_a) = u.unflatten(-1, (self.heads, -1)), self.decay(x)
        y, memory = self.recur(state[1], c.unsqueeze(2), b.unsqueeze(2), dt * u, log_a)
        y = (y + self.skip.unsqueeze(1) * u).flatten(2)
        return self.output(self.norm(y * F.silu(self.gate(x)))), (earlier, memory)
