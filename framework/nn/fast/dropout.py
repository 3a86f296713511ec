"""Dropout with cheaper random numbers on a CPU, where drawing them can take a sixth of a step."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from framework.nn.dispatch import fast_path
from framework.nn.dropout import Dropout

_LEVELS = 1 << 16


@fast_path(Dropout.drop)
def _drop(dropout: Dropout, x: Tensor) -> Any:
    if not (x.is_cpu and x.dtype in (torch.float32, torch.bfloat16)):
        return NotImplemented
    return (x * _factors(dropout.rate, x)).to(x.dtype)


def _factors(rate: float, x: Tensor) -> Tensor:
    # One 64-bit number decides four elements. The seed comes from torch, so its seed governs.
    bits = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw(-(-x.numel() // 4))
    dropped = min(round(rate * _LEVELS), _LEVELS - 1)
    kept = bits.view(np.uint16)[: x.numel()] >= dropped
    scaled = np.multiply(kept, np.float32(_LEVELS / (_LEVELS - dropped)), dtype=np.float32)
    return torch.from_numpy(scaled).view(x.shape)
