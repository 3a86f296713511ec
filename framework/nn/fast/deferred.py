"""Gradients that wait for the end of a loop over time.

A matrix that every step multiplies by would get a gradient of its full size at every step, to be added up. Here
the steps only keep their inputs and their outputs' gradients, and one product after the last gives the sum.
The loop itself is the plain one, with any code of a user's in it: only the matrices are exchanged.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.func import functional_call
from torch.nn import functional as F

from framework.nn.attention import Memory
from framework.nn.decoders import RecurrentDecoder, RecurrentState
from framework.nn.dispatch import fast_path, is_plain_linear
from framework.nn.torch_private import after_backward_pass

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
                after_backward_pass(ctx.tape.clear)
            rows = *matrix.shape[:-2], -1
            ctx.tape.append((x.detach().reshape(*rows, x.size(-1)), gradient.reshape(*rows, gradient.size(-1))))
        return gradient @ matrix.mT if ctx.needs_input_grad[0] else None, None, None


class Deferred(Tensor):
    """A matrix, or a batch of them, whose products with it on the right defer its gradient. All else is as usual."""

    _matrix: Tensor
    _tape: Tape
    _total: Tensor | None
    _transposed: "Deferred | None"

    @classmethod
    def of(cls, matrix: Tensor) -> "Deferred":
        """Stand for a tensor."""
        deferred = matrix.as_subclass(cls)
        deferred._matrix, deferred._tape, deferred._total, deferred._transposed = matrix, [], None, None
        return deferred

    def _times(self, x: Tensor) -> Tensor:
        if self._total is None:
            self._total = _Total.apply(self._matrix, self._tape)
        return _Product.apply(x, self._total, self._tape)

    def _transpose(self) -> "Deferred":
        if self._transposed is None:
            self._transposed = Deferred.of(self._matrix.mT)
        return self._transposed

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if not options and len(arguments) > 1:
            x, matrix, *rest = arguments
            if function is Tensor.transpose and arguments[1:] == (-1, -2):
                return x._transpose()
            if type(x) is Tensor and type(matrix) is cls:
                if function is F.linear and matrix._matrix.ndim == 2:
                    product = matrix._transpose()._times(x)
                    return product + rest[0] if rest and rest[0] is not None else product
                if function is Tensor.matmul and x.ndim > 1 and x.shape[:-2] == matrix._matrix.shape[:-2]:
                    return matrix._times(x)
        return nn.Parameter.__torch_function__(function, types, arguments, options or {})  # As for a plain tensor.


class _Call(nn.Module):
    """Lets `functional_call` exchange a module's weights for the time of any function."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, function: Callable[[], Any]) -> Any:
        return function()


@fast_path(RecurrentDecoder.loop)
def _loop(decoder: RecurrentDecoder, x: Tensor, state: RecurrentState) -> Any:
    """It gains on a CPU, where memory traffic sets the pace."""
    large = x.size(1) > 2 and decoder.output_width >= LEAST_WIDTH
    if not (large and x.is_cpu and torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu") and state.source):
        return NotImplemented
    layers = {name: layer for name, layer in decoder.named_modules() if is_plain_linear(layer)}
    weights: dict[str, Tensor] = {f"module.{name}.weight": Deferred.of(layer.weight) for name, layer in layers.items()}
    keys, values, mask = state.source
    source: Any = Memory(Deferred.of(keys.contiguous()), Deferred.of(values.contiguous()), mask)
    plain = RecurrentDecoder.loop.__wrapped__  # type: ignore[attr-defined]
    outputs, last = functional_call(
        _Call(decoder), weights, (lambda: plain(decoder, x, state._replace(source=source)),), tie_weights=False
    )
    return outputs, last._replace(source=state.source)
