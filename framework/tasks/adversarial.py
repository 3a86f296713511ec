"""Adversarial training: learn from inputs moved in the direction that hurts most (Miyato et al., 2017)."""

from collections.abc import Callable

import torch
from torch import Tensor


def worst_nearby(loss_of: Callable[[Tensor], Tensor], x: Tensor, mask: Tensor, size: float) -> Tensor:
    """Move each example's vectors up the gradient of the loss, by `size` times their own norm.

    The step is relative because a model could escape a fixed one by growing its embeddings.
    """
    probe = x.detach().requires_grad_()  # (batch, time, width)
    (gradient,) = torch.autograd.grad(loss_of(probe), probe)
    real = mask.unsqueeze(-1)
    direction = gradient.float() * real
    direction = direction / _norms(direction).clamp_min(torch.finfo(torch.float32).tiny)
    return x + (size * _norms(x.detach().float() * real) * direction).to(x.dtype)


def _norms(x: Tensor) -> Tensor:
    return torch.linalg.vector_norm(x, dim=(1, 2), keepdim=True)
