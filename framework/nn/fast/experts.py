"""A mixture of experts in which each works only on the positions that chose it."""

from typing import Any

from torch import Tensor

from framework.nn.dispatch import fast_path
from framework.nn.experts import Experts


@fast_path(Experts.combine)
def _combine(mixture: Experts, x: Tensor, weights: Tensor, chosen: Tensor) -> Any:
    rows, weights, chosen = x.flatten(0, -2), weights.flatten(0, -2), chosen.flatten(0, -2)
    total = weights.new_zeros(rows.shape)
    for expert, weight, taken in zip(mixture.experts, weights.unbind(1), chosen.unbind(1), strict=True):
        # An expert that no position chose still runs, on no rows. DDP waits for a gradient of every parameter.
        places = taken.nonzero().squeeze(1)
        total.index_add_(0, places, expert(rows.index_select(0, places)) * weight[places].unsqueeze(1))
    return total.view(x.shape)
