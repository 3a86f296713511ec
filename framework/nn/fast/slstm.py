"""The sLSTM with a hand-written backward pass. Its gates see its last output, so it has no parallel form.

The loop works on the mean `y = c / n` and on `total = m + log(n)`, which takes fewer operations:
`y' = y + share * (tanh(z) - y)`, where `share = exp(i - total')` and `total' = logaddexp(logsigmoid(f) + total, i)`.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from framework.nn.dispatch import Exactly, fast_path
from framework.nn.mixers.slstm import SLSTM
from framework.nn.torch_private import sigmoid_slope, tanh_slope

_is_slstm = Exactly(SLSTM)


class _Scan(torch.autograd.Function):
    """Every `h`, and the last `y`, `total` and `m`. Sequences are (time, head, batch, width)."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, r: Tensor, h: Tensor, y: Tensor, total: Tensor, m: Tensor) -> Any:
        gates = inputs.clone(memory_format=torch.contiguous_format)
        hs, ys, shares = (h.new_empty(len(gates) + extra, *h.shape) for extra in (1, 1, 0))
        hs[0], ys[0] = h, y
        h, y, total, m = hs[0], ys[0], total.contiguous().clone(), m.contiguous().clone()
        with torch.inference_mode():
            for all_gates, i, f, z, o, share, y_next, h_next in zip(
                gates, *gates.chunk(4, -1), shares, ys[1:], hs[1:], strict=True
            ):
                all_gates.baddbmm_(h, r)
                log_f = F.logsigmoid(f)
                torch.maximum(m.add_(log_f), i, out=m)
                torch.sub(i, total.add_(log_f), out=share).sigmoid_()
                torch.logaddexp(total, i, out=total)
                y = torch.lerp(y, z.tanh_(), share, out=y_next)
                h = torch.mul(o.sigmoid_(), y, out=h_next)
        ctx.save_for_backward(r, gates, hs, ys, shares)
        ctx.mark_non_differentiable(m)
        return hs[1:], ys[-1], total, m

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, d_y: Tensor, d_total: Tensor, _: Tensor) -> Any:
        r, gates, hs, ys, shares = ctx.saved_tensors
        _, f, z, o = gates.chunk(4, -1)
        # Each gate's slope first; the loop multiplies in the gradient of y (for i, z), of total (f) or of h (o).
        d_gates = torch.empty_like(gates)
        slope_i, slope_f, slope_z, slope_o = slopes = d_gates.chunk(4, -1)
        sigmoid_slope.grad_input(z - ys[:-1], shares, grad_input=slope_i)
        torch.neg(f, out=slope_f).sigmoid_()
        tanh_slope.grad_input(shares, z, grad_input=slope_z)
        sigmoid_slope.grad_input(ys[1:], o, grad_input=slope_o)

        d_hs, r_t = torch.zeros_like(hs), r.mT.contiguous()
        d_hs[1:] = d_outputs
        d_h, d_y, d_total = d_hs[-1], d_y.contiguous().clone(), d_total.contiguous().clone()
        with torch.inference_mode():
            by_step = zip(d_gates, *slopes, o, shares, d_hs[:-1], strict=True)
            for d_all, d_i, d_f, d_z, d_o, opened, share, d_h_before in reversed(list(by_step)):
                d_o.mul_(d_h)
                d_z.mul_(d_y.addcmul_(d_h, opened))
                d_i.mul_(d_y).addcmul_(d_total, share)
                d_f.mul_(d_total.sub_(d_i))
                d_y.addcmul_(d_y, share, value=-1)
                d_h = d_h_before.baddbmm_(d_all, r_t)
        return d_gates, torch.einsum("thbd,thbg->hdg", hs[:-1], d_gates), d_hs[0], d_y, d_total, None


@fast_path(SLSTM.scan)
def _slstm(mixer: SLSTM, state: tuple[Tensor, ...], *inputs: Tensor) -> Any:
    if not _is_slstm(mixer) or inputs[0].size(1) == 1:
        return NotImplemented
    h, c, n, m = (part.transpose(0, 1) for part in state)
    gates = mixer.input(*inputs).unflatten(-1, (mixer.heads, -1)).permute(1, 2, 0, 3)
    hs, y, total, m = _Scan.apply(gates, mixer.recurrent, h, c / n, m + n.log(), m)
    n = torch.exp(total - m)
    return hs.permute(2, 0, 1, 3), tuple(part.transpose(0, 1) for part in (hs[-1], y * n, n, m))
