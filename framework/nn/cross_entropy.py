"""An output layer and its cross-entropy in one pass, a few rows at a time.

The logits of a whole batch over a large vocabulary do not fit a CPU's cache. Here each slice of them is made,
turned into its gradient in place, and forgotten.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

ROWS = 256


class LinearCrossEntropy(torch.autograd.Function):
    """`cross_entropy(linear(x, weight, bias), targets, reduction="sum", label_smoothing=smoothing)`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        loss = x.new_zeros(())
        d_x, d_weight, d_bias = torch.empty_like(x), torch.zeros_like(weight), torch.zeros_like(bias)
        buffer = x.new_empty(min(ROWS, len(x)), len(weight))
        for rows, wanted, d_rows in zip(x.split(ROWS), targets.split(ROWS), d_x.split(ROWS), strict=True):
            scores = torch.addmm(bias, rows, weight.T, out=buffer[: len(rows)])
            index = wanted.unsqueeze(1)
            right = scores.gather(1, index)
            loss -= (1 - smoothing) * right.sum() + (smoothing * scores.sum() / len(weight) if smoothing else 0)
            highest = scores.amax(1, keepdim=True)
            total = scores.sub_(highest).exp_().sum(1, keepdim=True)
            loss += (highest + total.log()).sum()
            # The gradient of the logits: the probabilities less the smoothed target.
            torch.addcmul(x.new_tensor(-smoothing / len(weight)), scores, total.reciprocal(), out=scores)
            scores.scatter_add_(1, index, torch.full_like(right, smoothing - 1))
            torch.mm(scores, weight, out=d_rows)
            d_weight.addmm_(scores.T, rows)
            d_bias += scores.sum(0)
        ctx.save_for_backward(d_x, d_weight, d_bias)
        return loss

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * d_loss for gradient in ctx.saved_tensors), None, None
