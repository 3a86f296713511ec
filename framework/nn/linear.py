"""A linear layer that adds its bias afterwards on a CPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_LEAST_OUTPUTS = 1 << 15  # For fewer, a second operation costs more than it saves.


class Linear(nn.Linear):
    """Equal to `nn.Linear`, which fills its output with the bias first and so makes the product read it back."""

    def forward(self, x: Tensor) -> Tensor:
        ours = x.is_cpu and self.bias is not None and not torch.compiler.is_compiling()
        if ours and x.numel() * self.out_features >= _LEAST_OUTPUTS * self.in_features:
            return F.linear(x, self.weight).add_(self.bias)
        return F.linear(x, self.weight, self.bias)
