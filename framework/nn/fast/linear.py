"""Linear layers whose products go to oneDNN, where `products.py` finds that quicker."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from framework.nn.dispatch import fast_path, is_plain_linear
from framework.nn.encoders import ConvolutionalEncoder
from framework.nn.fast.products import product, suits_onednn
from framework.nn.heads import TokenHead


def linear(layer: nn.Linear, x: Tensor) -> Tensor:
    """`layer(x)` for a plain `nn.Linear`."""
    return product(x, layer.weight, layer.bias)


@fast_path(ConvolutionalEncoder.apply_filters)
def _apply_filters(encoder: ConvolutionalEncoder, filters: nn.Module, windows: Tensor) -> Any:
    return F.relu(linear(filters, windows)) if is_plain_linear(filters) else NotImplemented


@fast_path(TokenHead.forward)
def _logits(head: TokenHead, states: Tensor) -> Any:
    if not (is_plain_linear(head.output) and suits_onednn(states, head.output.weight)):
        return NotImplemented
    return linear(head.output, head.features(states))
