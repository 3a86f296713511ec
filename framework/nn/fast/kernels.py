"""Whole sequences through torch's fused recurrent kernels: oneDNN on a CPU, cuDNN on a GPU.

They run over the padding too. It comes after the real tokens and so cannot change their outputs, and this is
several times faster on a CPU than a `PackedSequence`.
"""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from framework.nn.cells.cell import CellState


def run(
    kernel: Callable[..., Any],
    x: Tensor,
    state: CellState,
    input_weight: Tensor,
    recurrent_weight: Tensor,
    bias: Tensor | None,
    second_bias: Tensor | None = None,
) -> tuple[Tensor, CellState]:
    """Run one layer in one direction. torch wants two biases where the cells have one."""
    weights = [input_weight, recurrent_weight]
    if bias is not None:
        weights += [bias, torch.zeros_like(bias) if second_bias is None else second_bias]
    layers = [part.unsqueeze(0).to(input_weight.dtype).contiguous() for part in state]
    # oneDNN has no bfloat16 kernel for most processors. And under any autocast cuDNN's would run in float16, whose
    # gradients vanish without the loss scaling that bfloat16 training does not have.
    full_precision = torch.autocast(x.device.type, enabled=False)
    with warnings.catch_warnings(), full_precision:
        # cuDNN copies the weights into one buffer on each call, which is small beside the sequence.
        warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")
        outputs, *final = kernel(
            x.to(input_weight.dtype) if x.is_cpu else x.to(input_weight.dtype).contiguous(),
            layers if len(layers) > 1 else layers[0],
            weights,
            bias is not None,  # has biases
            1,  # layers
            0.0,  # dropout
            torch.is_grad_enabled(),  # keep what the backward pass needs
            False,  # bidirectional
            True,  # batch first
        )
    return outputs, tuple(part.squeeze(0) for part in final)
