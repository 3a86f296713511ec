"""torch's optimizers, with the options worth sweeping. The parent passes the parameters."""

from typing import Annotated, Any

import torch
from annotated_types import Len
from torch import nn

from framework.core.options import NonNegative, Positive, Rate
from framework.core.registry import register

Betas = Annotated[list[Rate], Len(2, 2)]
_BETAS = [0.9, 0.98]


def _groups(parameters: list[nn.Parameter], weight_decay: float) -> list[dict[str, Any]]:
    """Biases and LayerNorm's scales do not decay."""
    return [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]


def _fusable(parameters: list[nn.Parameter]) -> bool:
    return all(parameter.is_cpu or parameter.is_cuda for parameter in parameters)


class _Described:
    """The docs that the optimizers share.

    Options:
        lr: The peak learning rate.
        weight_decay: Applied to matrices, not to biases and norms.
        betas: How slowly the means of the gradient and of its square move.
        eps: Added to the denominator.
        momentum: How much of the last update is kept.
    """


@register("optimizer", "adamw")
class AdamW(_Described, torch.optim.AdamW):
    """Adam with weight decay apart from the gradient (Loshchilov and Hutter, 2019)."""

    def __init__(
        self,
        parameters: list[nn.Parameter],
        *,
        lr: Positive = 3e-3,
        weight_decay: NonNegative = 0.01,
        betas: Betas = _BETAS,
        eps: Positive = 1e-8,
    ) -> None:
        super().__init__(_groups(parameters, weight_decay), lr, (betas[0], betas[1]), eps, fused=_fusable(parameters))


@register("optimizer", "adam")
class Adam(_Described, torch.optim.Adam):
    """Adam (Kingma and Ba, 2015)."""

    def __init__(
        self,
        parameters: list[nn.Parameter],
        *,
        lr: Positive = 3e-3,
        weight_decay: NonNegative = 0.0,
        betas: Betas = _BETAS,
        eps: Positive = 1e-8,
    ) -> None:
        super().__init__(_groups(parameters, weight_decay), lr, (betas[0], betas[1]), eps, fused=_fusable(parameters))


@register("optimizer", "rmsprop")
class RMSprop(_Described, torch.optim.RMSprop):
    """Divides the gradient by its running size.

    Options:
        alpha: How slowly the mean of the squared gradient moves.
    """

    def __init__(
        self,
        parameters: list[nn.Parameter],
        *,
        lr: Positive = 2e-3,
        weight_decay: NonNegative = 0.0,
        alpha: Rate = 0.9,
        momentum: Rate = 0.0,
        eps: Positive = 1e-7,
    ) -> None:
        super().__init__(_groups(parameters, weight_decay), lr, alpha, eps, momentum=momentum)


@register("optimizer", "sgd")
class SGD(_Described, torch.optim.SGD):
    """Stochastic gradient descent with momentum."""

    def __init__(
        self,
        parameters: list[nn.Parameter],
        *,
        lr: Positive = 0.2,
        weight_decay: NonNegative = 0.0,
        momentum: Rate = 0.9,
    ) -> None:
        super().__init__(_groups(parameters, weight_decay), lr, momentum)
