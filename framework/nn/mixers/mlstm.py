"""xLSTM's layer with a matrix memory. The state is the memory `c`, the normalizer `n` and the stabilizer `m`."""

import torch
from torch import Tensor, nn, sigmoid, tanh

from framework.core.options import Count, Positive
from framework.core.registry import register
from framework.nn.mixers.recurrent import RecurrentMixer, head_shape, outer, read
from framework.nn.mixers.slstm import HeadNorm, State, exponential_gates

_GATE_LIMIT = 15  # The gates' logits are squashed to this size, as in xLSTM 7B.


@register("mixer", "mlstm")
class MLSTM(RecurrentMixer):
    """An LSTM whose memory is a matrix of values by keys, with gates that see only the input (Beck et al., 2024).

    Options:
        heads: Each has a memory and gates of its own. This and the options below are the stack's where they are null.
        head_width: The width of a key and of a value.
        bias: Whether the projections have biases. The input and forget gates always have one.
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
        inner = heads * head_width
        self.query, self.key, self.value, self.gate = (nn.Linear(width, inner, bias is not False) for _ in range(4))
        self.input_and_forget = nn.Linear(width, 2 * heads)
        self.norm = HeadNorm(inner, norm_eps)
        self.output = nn.Linear(inner, width, bias is not False)
        with torch.no_grad():  # The heads start with memories from long to short.
            self.input_and_forget.bias.zero_()[heads:] = torch.linspace(4, -1, heads)

    def initial_state(self, batch_size: int) -> State:
        each, width = (batch_size, self.heads), self.head_width
        return self.zeros(*each, width, width), self.zeros(*each, width), self.zeros(*each, 1)

    def step(self, state: State, q: Tensor, k: Tensor, v: Tensor, i: Tensor, f: Tensor) -> tuple[Tensor, State]:
        """`q`, `k` and `v` are (batch, head, head width), and the gates' logits are (batch, head, 1)."""
        c, n, m = state
        i, f, m = exponential_gates(i, f, m)
        c = f.unsqueeze(-1) * c + outer(i * k, v)
        n = f * n + i * k
        h = read(c, q) / torch.maximum((n * q).sum(-1, keepdim=True).abs(), torch.exp(-m))
        return h, (c, n, m)

    def forward(self, x: Tensor, mask: Tensor, state: State) -> tuple[Tensor, State]:
        q, k, v = (layer(x).unflatten(-1, (self.heads, -1)) for layer in (self.query, self.key, self.value))
        i, f = (_GATE_LIMIT * tanh(self.input_and_forget(x) / _GATE_LIMIT)).unsqueeze(-1).chunk(2, -2)
        h, state = self.recur(state, q * self.head_width**-0.5, k, v, i, f)
        return self.output(sigmoid(self.gate(x)) * self.norm(h)), state
