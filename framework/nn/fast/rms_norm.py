"""RMSNorm on a CPU, where torch has no kernel for it and differentiates its six operations one by one."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from framework.nn.torch_private import layer_norm_backward


def rms_norm(norm: Any, x: Tensor) -> Tensor:
    """`norm(x)` for a plain `RMSNorm`."""
    if not (x.is_cpu and x.dtype == norm.weight.dtype and x.dtype.itemsize >= 4):
        return norm(x)
    return _RMSNorm.apply(x.contiguous(), norm.weight, norm.eps)


class _RMSNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, eps: float) -> Tensor:
        scale = torch.linalg.vector_norm(x, dim=-1, keepdim=True).square_().div_(len(weight)).add_(eps).rsqrt_()
        ctx.save_for_backward(x, weight, scale)
        return (x * scale).mul_(weight)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        """LayerNorm's kernel, told that the mean was zero. What it takes off for the mean's sake is put back."""
        x, weight, scale = ctx.saved_tensors
        mean, wanted = torch.zeros_like(scale), [True, True, False]
        d_x, d_weight, _ = layer_norm_backward(gradient, x, weight.shape, mean, scale, weight, None, wanted)
        return d_x.add_((gradient @ weight).unsqueeze(-1) * scale, alpha=1 / len(weight)), d_weight, None
