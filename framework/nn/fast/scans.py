"""Whole sequences with a hand-written backward pass, for the cells that have no fast kernel in torch.

A Python loop over time costs by the operation, so each loop here holds only what depends on the step before.
Input projections come before the forward loop, local derivatives before the backward loop, and weight
gradients after it in one product. The loops run in inference mode, which spares autograd's book-keeping. A scan's
inputs and outputs are (time, batch, width).
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from framework.nn.cells.cell import CellState
from framework.nn.fast.products import product, weight_gradient
from framework.nn.torch_private import sigmoid_slope, tanh_slope


def run(scan: Any, x: Tensor, state: CellState, *weights: Tensor) -> tuple[Tensor, CellState]:
    """Run a scan over batch-first inputs, in the precision of the weights."""
    dtype = weights[0].dtype
    with torch.autocast(x.device.type, enabled=False):
        inputs = x.transpose(0, 1).to(dtype).contiguous()
        outputs, *rest = scan.apply(inputs, *(part.to(dtype) for part in state), *weights)
    return outputs.transpose(0, 1), (outputs[-1], *rest)


def _history(first: Tensor, steps: int) -> Tensor:
    """Room for a state before the first step and after each."""
    states = first.new_empty(steps + 1, *first.shape)
    states[0] = first
    return states


def _weight_gradient(gradients: Tensor, inputs: Tensor) -> Tensor:
    return weight_gradient(gradients.flatten(0, 1), inputs.flatten(0, 1))


class PeepholeScan(torch.autograd.Function):
    """`PeepholeCell` over time. Returns every `h` and the last `c`.

    Its loops work on (width, batch), so that each gate is one stretch of memory.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, h0: Tensor, c0: Tensor, w: Tensor, b: Tensor, u: Tensor, p: Tensor
    ) -> tuple[Tensor, Tensor]:
        steps, batch, _ = x.shape
        gates = torch.baddbmm(b.unsqueeze(1), w.expand(steps, -1, -1), x.mT)
        by_gate = gates.view(steps, 4, -1, batch)
        hs, cs = _history(h0.T, steps), _history(c0.T, steps)
        squashed = torch.empty_like(hs[1:])
        p = p.unsqueeze(2).expand(-1, -1, batch).contiguous()
        p_if, p_o, h, c = p[:2], p[2], hs[0], cs[0]
        with torch.inference_mode():
            for all_gates, i_f, i, f, g, o, c_next, tanh_c, h_next in zip(
                gates, by_gate[:, :2], *by_gate.unbind(1), cs[1:], squashed, hs[1:], strict=True
            ):
                all_gates.addmm_(u, h)
                i_f.addcmul_(c, p_if).sigmoid_()
                c = torch.mul(f, c, out=c_next).addcmul_(i, g.tanh_())
                h = torch.mul(o.addcmul_(c, p_o).sigmoid_(), torch.tanh(c, out=tanh_c), out=h_next)
        hs = hs.mT.contiguous()
        ctx.save_for_backward(x, w, u, p, by_gate, hs, cs, squashed)
        return hs[1:], cs[-1].T.clone(memory_format=torch.contiguous_format)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, d_c: Tensor) -> tuple[Tensor, ...]:
        x, w, u, p, by_gate, hs, cs, tanh_c = ctx.saved_tensors
        i, f, g, o = by_gate.unbind(1)
        # Each gate's slope first; the loop multiplies in the gradient of c (for i, f, g) or of h (for o).
        d_gates = torch.empty_like(by_gate)
        d_i, d_f, d_g, d_o = d_gates.unbind(1)
        sigmoid_slope.grad_input(g, i, grad_input=d_i)
        sigmoid_slope.grad_input(cs[:-1], f, grad_input=d_f)
        tanh_slope.grad_input(i, g, grad_input=d_g)
        sigmoid_slope.grad_input(tanh_c, o, grad_input=d_o)
        h_to_c = tanh_slope(o, tanh_c).addcmul_(d_o, p[2])
        c_to_c = torch.addcmul(f, d_i, p[0]).addcmul_(d_f, p[1])

        d_hs = _history(torch.zeros_like(cs[0]), len(x))
        d_hs[1:] = d_outputs.mT
        d_c, d_h = d_c.T.clone(memory_format=torch.contiguous_format), d_hs[-1]
        u_t = u.T.contiguous()
        with torch.inference_mode():
            by_step = zip(d_gates.flatten(1, 2), d_gates[:, :3], d_o, h_to_c, c_to_c, d_hs[:-1], strict=True)
            for d_all, d_ifg, d_out, through_h, through_c, d_h_before in reversed(list(by_step)):
                d_ifg.mul_(d_c.addcmul_(d_h, through_h))
                d_out.mul_(d_h)
                d_c.mul_(through_c)
                d_h = d_h_before.addmm_(u_t, d_all)
        seen = ((d_i, cs[:-1]), (d_f, cs[:-1]), (d_o, cs[1:]))
        d_p = torch.stack([torch.mul(d_gate, c, out=h_to_c).sum(0).sum(1) for d_gate, c in seen])
        flat = d_gates.flatten(1, 2).transpose(0, 1).flatten(1)  # (gate * width, time * batch)
        d_w, d_u = (product(flat, inputs.flatten(0, 1).T) for inputs in (x, hs[:-1]))
        return weight_gradient(flat, w).reshape(x.shape), d_hs[0].T, d_c.T, d_w, flat.sum(1), d_u, d_p


class GRUScan(torch.autograd.Function):
    """`GRUCell` over time, with the reset gate after `U`. Returns every `h`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, h0: Tensor, w: Tensor, b: Tensor, u: Tensor, b_u: Tensor) -> tuple[Tensor]:
        steps, batch, _ = x.shape
        gates = product(x, w, b)
        by_gate = gates.view(steps, batch, 3, -1)
        candidates = by_gate[:, :, 2].clone(memory_format=torch.contiguous_format)
        by_gate[:, :, 2] = b_u  # This third now gathers U h + b'.
        hs = _history(h0, steps)
        u_t, h = u.T.contiguous(), h0
        with torch.inference_mode():
            for all_gates, r_z, r, z, from_h, n, h_next in zip(
                gates, gates[:, :, : 2 * len(b_u)], *by_gate.unbind(2), candidates, hs[1:], strict=True
            ):
                all_gates.addmm_(h, u_t)
                r_z.sigmoid_()
                h = torch.lerp(n.addcmul_(r, from_h).tanh_(), h, z, out=h_next)
        ctx.save_for_backward(x, w, u, by_gate, candidates, hs)
        return (hs[1:],)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor, ...]:
        x, w, u, by_gate, n, hs = ctx.saved_tensors
        r, z, from_h = by_gate.unbind(2)
        n_slope = tanh_slope(1 - z, n)
        d_gates = torch.empty_like(by_gate)
        d_r, d_z, d_from_h = d_gates.unbind(2)
        sigmoid_slope.grad_input(n_slope * from_h, r, grad_input=d_r)
        sigmoid_slope.grad_input(hs[:-1] - n, z, grad_input=d_z)
        torch.mul(n_slope, r, out=d_from_h)

        flat = d_gates.flatten(2)
        d_hs = _history(torch.zeros_like(hs[0]), len(x))
        d_hs[1:] = d_outputs
        d_h = d_hs[-1]
        with torch.inference_mode():
            by_step = zip(flat, d_gates, z, d_hs[1:].unsqueeze(2), d_hs[:-1], strict=True)
            for d_all, d_each, kept, d_h_wide, d_h_before in reversed(list(by_step)):
                d_each.mul_(d_h_wide)
                d_h = d_h_before.addcmul_(d_h, kept).addmm_(d_all, u)
        d_u, d_b_u = _weight_gradient(flat, hs[:-1]), d_from_h.sum((0, 1))
        torch.mul(n_slope, d_hs[1:], out=d_from_h)  # The input's third does not pass the reset gate.
        return product(flat, w.T), d_hs[0], _weight_gradient(flat, x), flat.sum((0, 1)), d_u, d_b_u
