"""A mixture of experts: several MLPs, of which each position uses a few."""

from typing import Any

import torch
from torch import Tensor, nn

from framework.core.errors import OptionError
from framework.core.options import Count
from framework.core.registry import register
from framework.nn.dispatch import has_fast_path
from framework.nn.mlps import MLP, SwiGLU


@register("mlp", "experts")
class Experts(MLP):
    """A router sends each position to a few of several SwiGLU MLPs, and weighs their results (Jiang et al., 2024).

    An offset on each expert's score, which counts only for the choice, evens out their loads (Wang et al., 2024).

    Options:
        count: How many experts there are. Each has the stack's `feed_forward` as its inner width; null there is 4/3
            of the width, so that two cost as much as one SwiGLU.
        active: How many of them each position uses.
        bias: Whether the experts have biases; null is the stack's choice.
    """

    def __init__(
        self, width: int, inner_width: int, *, count: Count = 4, active: Count = 2, bias: bool | None = None
    ) -> None:
        super().__init__()
        if active >= count:
            raise OptionError(
                "active", f"{active} of {count} experts leaves nothing to choose. Lower it or raise count."
            )
        self.active = active
        self.router = nn.Linear(width, count, bias=False)
        self.offsets = nn.Parameter(torch.zeros(count))
        self.experts = nn.ModuleList(SwiGLU(width, inner_width, bias=bias) for _ in range(count))

    @staticmethod
    def default_inner_width(width: int) -> int:
        """Half of a gated MLP's."""
        return SwiGLU.default_inner_width(width) // 2

    def forward(self, x: Tensor) -> Tensor:
        scores = self.router(x).softmax(-1, self.offsets.dtype)
        best = (scores + self.offsets).topk(self.active).indices
        chosen = torch.zeros_like(scores, dtype=torch.bool).scatter(-1, best, True)
        weights = scores * chosen
        if self.active > 1:  # A single weight would always be one, and the router would get no gradient.
            weights = weights / (weights.sum(-1, keepdim=True) + 1e-9)
        if self.training:
            weights = _Balance.apply(weights, chosen, self.offsets)
        return self.combine(x, weights, chosen)

    @has_fast_path
    def combine(self, x: Tensor, weights: Tensor, chosen: Tensor) -> Tensor:
        """The weighted sum over all experts. `weights`, (..., expert), are zero where an expert is not `chosen`."""
        return (torch.stack([expert(x) for expert in self.experts], -2) * weights.unsqueeze(-1)).sum(-2)


class _Balance(torch.autograd.Function):
    """Passes the weights on, and gives each offset its expert's excess load as a gradient.

    The optimizer then lowers the offsets of busy experts, with no term in the loss and nothing kept on the module.
    """

    @staticmethod
    def forward(ctx: Any, weights: Tensor, chosen: Tensor, offsets: Tensor) -> Tensor:
        ctx.save_for_backward(chosen)
        return weights.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor]:
        (chosen,) = ctx.saved_tensors
        sizes = (gradient * chosen).abs().flatten(0, -2)
        loads = (sizes > 0).sum(0).to(sizes.dtype)  # Padding gets no gradient, and so is not counted.
        # It has the size of the true gradients, so that it follows any scaling of the loss.
        return gradient, None, (loads - loads.mean()) / loads.sum().clamp(min=1) * sizes.sum()
