"""A mixture of experts in which each works only on the positions that chose it."""

from typing import Any

from torch import Tensor

from framework.nn.dispatch import fast_path
from framework.nn.experts import Experts


@fast_path(Experts.combine)
def _combine(mixture: Experts, x: Tensor, weights: Tensor, chosen: Tensor) -> Any:
    """How many rows an expert gets changes with each batch. Other devices than these compile anew for each shape."""
    if not (x.is_cpu or x.is_cuda):
        return NotImplemented
    rows, weights, chosen = x.flatten(0, -2), weights.flatten(0, -2), chosen.flatten(0, -2)
    orders = chosen.T.byte().argsort(dim=1, descending=True, stable=True)  # (expert, row), those that chose it first
    counts = chosen.sum(0).tolist()  # The one time that the host waits for the device.
    total = weights.new_zeros(rows.shape)
    for expert, weight, order, count in zip(mixture.experts, weights.unbind(1), orders, counts, strict=True):
        # An expert that no position chose still runs, on no rows. DDP waits for a gradient of every parameter.
        places = order[:count]
        total.index_add_(0, places, expert(rows.index_select(0, places)) * weight[places].unsqueeze(1))
    return total.view(x.shape)
