"""Linear layers whose products go to oneDNN, where `products.py` finds that quicker."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from framework.nn.dispatch import fast_path, is_plain_linear
from framework.nn.encoders import ConvolutionalEncoder
from framework.nn.fast.products import product, suits_onednn
from framework.nn.heads import TokenHead


def linear(layer: nn.Linear, x: Tensor) -> Tensor:
    """`layer(x)` for a plain `nn.Linear`."""
    return product(x, layer.weight, layer.bias)


def linears(layers: Sequence[nn.Linear], x: Tensor) -> Sequence[Tensor]:
    """Each of several plain layers on the same input. In training they are one product, and have one gradient."""
    biases: list[Tensor] = [layer.bias for layer in layers if layer.bias is not None]
    learn = torch.is_grad_enabled() and all(layer.weight.requires_grad for layer in layers)
    if not learn or 0 < len(biases) < len(layers):
        return [linear(layer, x) for layer in layers]
    joined = product(x, torch.cat([layer.weight for layer in layers]), torch.cat(biases) if biases else None)
    return joined.split([layer.out_features for layer in layers], -1)


@fast_path(ConvolutionalEncoder.apply_filters)
def _apply_filters(encoder: ConvolutionalEncoder, filters: nn.Module, windows: Tensor) -> Any:
    return F.relu(linear(filters, windows)) if is_plain_linear(filters) else NotImplemented


@fast_path(TokenHead.forward)
def _logits(head: TokenHead, states: Tensor) -> Any:
    if not (is_plain_linear(head.output) and suits_onednn(states, head.output.weight)):
        return NotImplemented
    return linear(head.output, head.features(states))
