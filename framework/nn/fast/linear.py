"""Linear layers on a CPU."""

from typing import Any

from torch import Tensor
from torch.nn import functional as F

from framework.nn.dispatch import fast_path, is_plain_linear
from framework.nn.encoders import ConvolutionalEncoder
from framework.nn.fast.products import product, suits_onednn
from framework.nn.heads import TokenHead

_LEAST_OUTPUTS = 1 << 15  # For fewer, a second operation costs more than it saves.


def linear(layer: Any, x: Tensor) -> Tensor:
    """`layer(x)` for a plain `nn.Linear`, which fills its output with the bias and makes the product read it back."""
    if suits_onednn(x, layer.weight):
        return product(x, layer.weight, layer.bias)
    if x.is_cpu and layer.bias is not None and x.numel() * layer.out_features >= _LEAST_OUTPUTS * layer.in_features:
        return F.linear(x, layer.weight).add_(layer.bias)
    return F.linear(x, layer.weight, layer.bias)


@fast_path(ConvolutionalEncoder.apply_filters)
def _apply_filters(encoder: ConvolutionalEncoder, filters: Any, windows: Tensor) -> Any:
    return F.relu(linear(filters, windows)) if is_plain_linear(filters) else NotImplemented


@fast_path(TokenHead.forward)
def _logits(head: TokenHead, states: Tensor) -> Any:
    if not (is_plain_linear(head.output) and suits_onednn(states, head.output.weight)):
        return NotImplemented
    return product(head.features(states), head.output.weight, head.output.bias)
