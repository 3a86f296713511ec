"""Gradients that wait for the end of a loop over time.

A matrix that every step multiplies by would get a gradient of its full size at every step, to be added up. Here
the steps only keep their inputs and their outputs' gradients, and one product after the last gives the sum.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import Variable
from torch.autograd.function import once_differentiable

from framework.nn.linear import Linear

LEAST_WIDTH = 192  # Smaller gradients stay in the cache, and cost less than the book-keeping here.

Tape = list[tuple[Tensor, Tensor]]


class _Total(torch.autograd.Function):
    """Stands between a matrix and its products, so that its backward pass runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, tape: Tape) -> Tensor:
        ctx.tape, ctx.transposed = tape, not matrix.is_contiguous()
        ctx.set_materialize_grads(False)
        return matrix.view_as(matrix)

    @staticmethod
    def backward(ctx: Any, _: None) -> tuple[Tensor | None, None]:
        if not ctx.tape:
            return None, None
        inputs, gradients = (torch.cat(parts, -2) for parts in zip(*ctx.tape, strict=True))
        ctx.tape.clear()
        return (gradients.mT @ inputs).mT if ctx.transposed else inputs.mT @ gradients, None


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Tensor, tape: Tape) -> Tensor:
        ctx.tape = tape
        ctx.save_for_backward(x, matrix)
        return x @ matrix

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, None, None]:
        x, matrix = ctx.saved_tensors
        if ctx.needs_input_grad[1]:
            if not ctx.tape:  # A backward pass that does not ask for the matrix must leave nothing for the next.
                Variable._execution_engine.queue_callback(ctx.tape.clear)
            rows = *matrix.shape[:-2], -1
            ctx.tape.append((x.detach().reshape(*rows, x.size(-1)), gradient.reshape(*rows, gradient.size(-1))))
        return gradient @ matrix.mT if ctx.needs_input_grad[0] else None, None, None


class Deferred:
    """`x @ matrix` for many `x`, with one matrix or a batch of them."""

    def __init__(self, matrix: Tensor) -> None:
        self._tape: Tape = []
        self._matrix = _Total.apply(matrix, self._tape)

    def __call__(self, x: Tensor) -> Tensor:
        return _Product.apply(x, self._matrix, self._tape)


def worth_deferring(x: Tensor, width: int) -> bool:
    """Whether a loop of this width over a batch gains. It does on a CPU, where memory traffic sets the pace."""
    large = x.size(1) > 2 and width >= LEAST_WIDTH
    return large and x.is_cpu and torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")


def _affine(product: Deferred, bias: Tensor | None, x: Tensor) -> Tensor:
    return product(x) if bias is None else product(x) + bias


@contextmanager
def deferred_gradients(module: nn.Module) -> Iterator[None]:
    """Defer the gradient of every linear layer in a module, whoever wrote it."""
    plain: list[Any] = [part for part in module.modules() if type(part) in (nn.Linear, Linear)]
    layers = [layer for layer in plain if "forward" not in vars(layer)]
    for layer in layers:
        vars(layer)["forward"] = partial(_affine, Deferred(layer.weight.T), layer.bias)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward
