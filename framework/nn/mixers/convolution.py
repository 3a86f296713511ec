"""Mixing over the last few positions alone."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.core.options import Count
from framework.core.registry import register
from framework.nn.mixers.mixer import Mixer


class CausalFilter(nn.Module):
    """A filter for each channel, over a position and those just before it. Its state is those earlier inputs."""

    def __init__(self, width: int, window: int, bias: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(width, window).uniform_(-(window**-0.5), window**-0.5))
        self.bias = nn.Parameter(torch.zeros(width)) if bias else None

    def initial_state(self, batch_size: int) -> Tensor:
        """Zeros, (batch, window - 1, width)."""
        return self.weight.new_zeros(batch_size, self.weight.size(1) - 1, len(self.weight))

    def forward(self, x: Tensor, earlier: Tensor) -> tuple[Tensor, Tensor]:
        joined = torch.cat([earlier, x], 1)
        # As an image of one row with the channels last, it needs no copy. `conv1d` would make one each way.
        image = joined.unsqueeze(1).permute(0, 3, 1, 2)
        filtered = F.conv2d(image, self.weight[:, None, None], self.bias, groups=len(self.weight))
        return filtered.squeeze(2).mT, joined[:, x.size(1) :].clone()


@register("mixer", "convolution")
class Convolution(Mixer):
    """A gated causal convolution: `Wo (filter(W x) * silu(Wg x))` (after Dauphin et al., 2017).

    Options:
        window: How many positions an output sees, its own included.
        bias: Whether the layers have biases; null is the stack's choice.
    """

    def __init__(self, width: int, *, window: Count = 4, bias: bool | None = None) -> None:
        super().__init__()
        self.value, self.gate, self.output = (nn.Linear(width, width, bias is not False) for _ in range(3))
        self.filter = CausalFilter(width, window, bias is not False)

    def initial_state(self, batch_size: int) -> Tensor:
        return self.filter.initial_state(batch_size)

    def forward(self, x: Tensor, mask: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        filtered, state = self.filter(self.value(x), state)
        return self.output(filtered * F.silu(self.gate(x))), state
