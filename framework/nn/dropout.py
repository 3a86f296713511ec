"""Dropout with cheaper random numbers on a CPU, where drawing them can take a sixth of a step."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

_LEVELS = 1 << 16


class Dropout(nn.Module):
    """Zero each element with probability `rate` in training, and scale the rest up to keep the mean."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return x
        return x * self._factors(x) if _is_ours(x) else F.dropout(x, self.rate)

    def added_to(self, base: Tensor, x: Tensor) -> Tensor:
        """`base + self(x)`, in one pass over memory."""
        if self.training and self.rate and _is_ours(x):
            return torch.addcmul(base, x, self._factors(x))
        return base + self(x)

    def _factors(self, x: Tensor) -> Tensor:
        # One 64-bit number decides four elements. The seed comes from torch, so its seed governs.
        bits = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw(-(-x.numel() // 4))
        dropped = min(round(self.rate * _LEVELS), _LEVELS - 1)
        kept = bits.view(np.uint16)[: x.numel()] >= dropped
        scaled = np.multiply(kept, np.float32(_LEVELS / (_LEVELS - dropped)), dtype=np.float32)
        return torch.from_numpy(scaled).view(x.shape)


def _is_ours(x: Tensor) -> bool:
    return x.is_cpu and x.dtype == torch.float32 and not torch.compiler.is_compiling()
