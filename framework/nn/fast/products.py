"""Large matrix products on a CPU, by oneDNN where that is the quicker library.

torch gives float32 products to Intel's MKL, which uses AVX-512 only on Intel's processors. oneDNN uses it on AMD's
too, and it always has the bfloat16 products. But it writes machine code for each new shape, which takes as long as
a large product. So numbers of rows are rounded up to a few that recur.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight

from framework.nn.processor import onednn_in_float32
from framework.nn.torch_private import onednn_linear

LEAST_MULTIPLICATIONS = 1 << 22  # A smaller product is done before oneDNN has started.
_NARROW = 128
_RECURRING = 64  # Batches of images and of windows have a multiple of so many rows, and always the same one.


def rounded_rows(rows: int) -> int:
    """The number of rows to compute on, in place of so many. Of many rows, at most an eighth more."""
    if rows % _RECURRING == 0 or not (onednn_in_float32() or torch.is_autocast_enabled("cpu")):
        return rows
    return rows + -rows % (1 << max(4, rows.bit_length() - 4))


def suits_onednn(x: Tensor, weight: Tensor) -> bool:
    """Whether `product` is quicker than torch's own."""
    if not (x.is_cpu and x.numel() * len(weight) >= LEAST_MULTIPLICATIONS and x.numel() >= 16 * x.size(-1)):
        return False
    return torch.is_autocast_enabled("cpu") or (x.dtype == weight.dtype == torch.float32 and onednn_in_float32())


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear(x, weight, bias)`."""
    if not suits_onednn(x, weight):
        return F.linear(x, weight, bias)
    compute = F.linear if torch.is_autocast_enabled("cpu") else _linear
    rows = x.flatten(0, -2)
    if filler := rounded_rows(len(rows)) - len(rows):
        result = compute(F.pad(rows, (0, 0, 0, filler)), weight, bias)[:-filler]
    else:
        result = compute(rows, weight, bias)
    return result if x.ndim == 2 else result.unflatten(0, x.shape[:-1])


def weight_gradient(gradient: Tensor, x: Tensor) -> Tensor:
    """`gradient.T @ x`."""
    if torch.is_autocast_enabled("cpu") or not suits_onednn(x, gradient.T):
        return gradient.T @ x
    if filler := rounded_rows(len(x)) - len(x):
        gradient, x = (F.pad(rows, (0, 0, 0, filler)) for rows in (gradient, x))
    narrower, wider = sorted([x.size(1), gradient.size(1)])
    if narrower <= _NARROW and wider <= 4 * _NARROW and not torch.is_grad_enabled():
        return _filter_gradient(gradient, x)
    # oneDNN reads its second matrix as it lies, and copies the first. So the narrower goes first.
    if gradient.size(1) <= x.size(1):
        return _linear(gradient.T, x.T, None)
    return _linear(x.T, gradient.T, None).T


def _filter_gradient(gradient: Tensor, x: Tensor) -> Tensor:
    """The same as the gradient of a convolution of one pixel, for which no matrix is transposed.

    That copy runs on one thread, and for a narrow layer it takes as long as the product.
    """
    images, outputs = (rows.reshape(-1, 1, 16, rows.size(1)).permute(0, 3, 1, 2) for rows in (x, gradient))
    return conv2d_weight(images, (gradient.size(1), x.size(1), 1, 1), outputs).flatten(1)


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return (_Linear.apply if torch.is_grad_enabled() else onednn_linear)(x, weight, bias)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return onednn_linear(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        gradient = gradient.contiguous()
        return (
            _linear(gradient, weight.T, None) if for_x else None,
            weight_gradient(gradient, x) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )
