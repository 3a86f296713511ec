"""TensorFloat-32, in which NVIDIA's GPUs since Ampere may multiply float32 with 10 of its 23 bits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.backends import cuda, cudnn, mkldnn


@contextmanager
def tf32(allowed: bool) -> Iterator[None]:
    """Allow or forbid it for a while. Left to itself, torch uses it in convolutions and recurrent layers.

    torch has older and newer switches for this, and fails on reading the older ones if the two disagree. Libraries
    still read those. So the older ones are set, which sets both, and only the newer ones are read.
    """
    switches: tuple[Any, ...] = (cuda.matmul, mkldnn.matmul, cudnn.conv, cudnn.rnn)  # type: ignore[attr-defined]
    on_gpu, on_cpu, convolutions, _ = before = [switch.fp32_precision for switch in switches]
    torch.set_float32_matmul_precision("high" if allowed else "highest")
    cudnn.allow_tf32 = allowed
    try:
        yield
    finally:
        torch.set_float32_matmul_precision("medium" if on_cpu == "bf16" else "high" if on_gpu == "tf32" else "highest")
        cudnn.allow_tf32 = convolutions == "tf32"
        for switch, precision in zip(switches, before, strict=True):
            switch.fp32_precision = precision
