"""Gated DeltaNet. The state is the filter's last inputs, and a matrix for each head."""

from torch import Tensor, nn, sigmoid
from torch.nn import functional as F

from framework.core.options import Count, Positive
from framework.core.registry import register
from framework.nn.mixers.convolution import CausalFilter
from framework.nn.mixers.mamba import Decay
from framework.nn.mixers.recurrent import RecurrentMixer, head_shape, outer, read


@register("mixer", "delta_net")
class GatedDeltaNet(RecurrentMixer):
    """A matrix memory that decays, and replaces what it holds under a key instead of adding to it (Yang et al., 2025).

    Options:
        negative_eigenvalues: Let the strength of a write reach 2 instead of 1. A step can then flip the sign of what
            is stored, which counting modulo two needs (Grazzi et al., 2025).
        window: The span of the filter over queries, keys and values.
        heads: Each has a memory of its own. This and the options below are the stack's where they are null.
        head_width: The width of a key and of a value.
        bias: Whether the projections have biases.
        norm_eps: The epsilon of each head's normalization.
    """

    def __init__(
        self,
        width: int,
        *,
        negative_eigenvalues: bool = False,
        window: Count = 4,
        heads: Count | None = None,
        head_width: Count | None = None,
        bias: bool | None = None,
        norm_eps: Positive | None = None,
    ) -> None:
        super().__init__()
        self.heads, self.head_width = heads, head_width = head_shape(width, heads, head_width)
        self.greatest_strength, inner = 2 if negative_eigenvalues else 1, heads * head_width
        self.input = nn.Linear(width, 3 * inner, bias is not False)
        self.filter = CausalFilter(3 * inner, window, bias=False)
        self.decay = Decay(width, heads)
        self.strength = nn.Linear(width, heads, bias is not False)
        self.gate = nn.Linear(width, inner, bias is not False)
        self.norm = nn.RMSNorm(head_width, norm_eps or 1e-5)
        self.output = nn.Linear(inner, width, bias is not False)

    def initial_state(self, batch_size: int) -> tuple[Tensor, Tensor]:
        memory = self.zeros(batch_size, self.heads, self.head_width, self.head_width)
        return self.filter.initial_state(batch_size), memory

    def step(self, s: Tensor, q: Tensor, k: Tensor, v: Tensor, log_a: Tensor, beta: Tensor) -> tuple[Tensor, Tensor]:
        """`q`, `k` and `v` are (batch, head, head width), and `log_a` and `beta` are (batch, head, 1)."""
        s = log_a.exp().unsqueeze(-1) * s
        s = s + outer(k, beta * (v - read(s, k)))
        return read(s, q), s

    def forward(self, x: Tensor, mask: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        filtered, earlier = self.filter(self.input(x), state[0])
        # In full precision: under a key that is rounded to a length above one, the memory could grow without bound.
        q, k, v = F.silu(filtered).to(state[1].dtype).unflatten(-1, (3, self.heads, -1)).unbind(2)
        q, k = _unit(q) * self.head_width**-0.5, _unit(k)
        beta = self.greatest_strength * sigmoid(self.strength(x)).unsqueeze(-1)
        y, memory = self.recur(state[1], q, k, v, self.decay(x)[1], beta)
        return self.output(self.norm(y).flatten(2) * F.silu(self.gate(x))), (earlier, memory)


def _unit(x: Tensor) -> Tensor:
    return x * ((x * x).sum(-1, keepdim=True) + 1e-6).rsqrt()
