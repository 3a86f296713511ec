"""An output layer and its cross-entropy in one pass, a few rows at a time.

The logits of a whole batch over a large vocabulary do not fit a CPU's cache, and each pass over them costs. Here a
slice of them is made, turned into its gradient in place by one softmax, and forgotten.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from framework.nn.contracts import Head
from framework.nn.dispatch import Exactly, fast_path, is_plain_linear
from framework.nn.fast.products import product, suits_onednn, weight_gradient
from framework.nn.heads import TokenHead

ROWS, LOGITS = 384, 1 << 18  # A slice has so many rows, or with a small vocabulary so many logits.
_SMALLEST = 1e-30  # A probability below this is about to lose its digits.

_is_token_head = Exactly(TokenHead)


@fast_path(Head.loss)
def _loss(head: Head, states: Tensor, targets: Tensor, smoothing: float = 0.0) -> Any:
    if not (states.is_cpu and torch.is_grad_enabled() and _is_token_head(head) and is_plain_linear(head.output)):
        return NotImplemented
    weight, bias = head.output.weight, head.output.bias
    x, dtype = head.features(states).to(weight.dtype), torch.get_autocast_dtype("cpu")
    products = dtype if torch.is_autocast_enabled("cpu") else None
    with torch.autocast("cpu", enabled=False):
        bias = x.new_zeros(len(weight)) if bias is None else bias
        return LinearCrossEntropy.apply(x, weight, bias, targets, smoothing, products)


class LinearCrossEntropy(torch.autograd.Function):
    """`cross_entropy(linear(x, weight, bias), targets, reduction="sum", label_smoothing=smoothing)`.

    The logits and the large products are of the type `products`, if that is given. All sums keep the weights' type.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, smoothing: float, products: Any = None
    ) -> Tensor:
        inputs, matrix, offsets = (part.to(products or x.dtype) for part in (x, weight, bias))
        size = max(ROWS, LOGITS // len(weight))
        probabilities, ones = x.new_empty(len(x), 1), inputs.new_ones(size)
        onednn = not products and suits_onednn(x, weight)
        buffer = inputs.new_empty(0 if onednn else min(size, len(x)), len(weight))
        # With many rows it is cheaper to make the bias a column of the matrix than to add it to every logit.
        folded = None if products or onednn or len(x) <= 2 * x.size(1) else torch.cat([weight, bias.unsqueeze(1)], 1)
        d_x, d_bias = torch.empty_like(x), torch.zeros_like(bias)
        d_weight = weight.new_zeros(weight.T.shape).T if products or onednn else torch.zeros_like(weight)
        slices = zip(*(part.split(size) for part in (inputs, targets.unsqueeze(1), probabilities, d_x)), strict=True)
        for rows, wanted, probability, d_rows in slices:
            scores = buffer[: len(rows)]
            if onednn:
                scores = product(rows, matrix, offsets)
            elif folded is None:
                torch.addmm(offsets, rows, matrix.T, out=scores)
            else:
                torch.mm(F.pad(rows, (0, 1), value=1), folded.T, out=scores)
            probability.copy_(torch.softmax(scores, 1, out=scores).gather(1, wanted))
            scores.scatter_(1, wanted, (probability - (1 - smoothing)).to(scores.dtype))
            d_rows.copy_(product(scores, matrix.T))
            if products or onednn:
                d_weight += weight_gradient(rows, scores).T
                d_bias += (ones[None, : len(rows)] @ scores)[0]
            else:
                d_weight.addmm_(scores.T, rows)
                d_bias.addmv_(scores.T, ones[: len(rows)])

        losses, faint = -probabilities.squeeze(1).log(), probabilities.squeeze(1) < _SMALLEST
        if faint.any():
            losses[faint] = F.cross_entropy(F.linear(x[faint], weight, bias), targets[faint], reduction="none")
        loss = losses.sum()
        if smoothing:  # It adds the right logit less the mean one, and both follow from the weights alone.
            mean_weight, total = weight.mean(0), x.sum(0)
            right = (x * weight[targets]).sum() + bias[targets].sum()
            loss += smoothing * (right - total @ mean_weight - len(x) * bias.mean())
            d_x.sub_(mean_weight, alpha=smoothing)
            d_weight.sub_(total, alpha=smoothing / len(weight))
            d_bias.sub_(len(x) * smoothing / len(weight))
        ctx.save_for_backward(d_x, d_weight.contiguous(), d_bias)
        return loss

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * d_loss for gradient in ctx.saved_tensors), None, None, None
