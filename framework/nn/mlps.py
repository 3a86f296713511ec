"""The part of a block that works on each position alone."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, Literal

from torch import Tensor, nn

from framework.core.registry import register

Activation = Literal["relu", "gelu", "gelu_tanh", "tanh", "silu"]

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "gelu": nn.GELU,
    "gelu_tanh": partial(nn.GELU, approximate="tanh"),
    "tanh": nn.Tanh,
    "silu": nn.SiLU,
}


def zero_biases(module: nn.Module) -> None:
    """Start every linear layer in a module without an offset."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear) and layer.bias is not None:
            nn.init.zeros_(layer.bias)


class MLP(nn.Module):
    """`forward` keeps the shape (..., width). The parent passes the width and the inner width.

    An option named `activation` or `bias` that is left null gets the stack's value.
    """

    kind: ClassVar[str] = "mlp"

    @staticmethod
    def default_inner_width(width: int) -> int:
        """The inner width where the stack's `feed_forward` is null."""
        return 4 * width


@register("mlp", "dense")
class DenseMLP(MLP):
    """`W2 f(W1 x)` (Vaswani et al., 2017).

    Options:
        activation: The nonlinearity `f`; null is the stack's.
        bias: Whether the layers have biases; null is the stack's choice.
    """

    def __init__(
        self, width: int, inner_width: int, *, activation: Activation | None = None, bias: bool | None = None
    ) -> None:
        super().__init__()
        self.expand = nn.Linear(width, inner_width, bias is not False)
        self.activation = ACTIVATIONS[activation or "relu"]()
        self.contract = nn.Linear(inner_width, width, bias is not False)
        zero_biases(self)

    def forward(self, x: Tensor) -> Tensor:
        return self.contract(self.activation(self.expand(x)))


class GatedMLP(MLP):
    """`W2 (f(Wg x) * W1 x)` (Shazeer, 2020).

    Options:
        activation: The gate's nonlinearity `f`.
        bias: Whether the layers have biases; null is the stack's choice.
    """

    def __init__(self, width: int, inner_width: int, activation: Activation, bias: bool | None) -> None:
        super().__init__()
        self.gate = nn.Linear(width, inner_width, bias is not False)
        self.expand = nn.Linear(width, inner_width, bias is not False)
        self.activation = ACTIVATIONS[activation]()
        self.contract = nn.Linear(inner_width, width, bias is not False)
        zero_biases(self)

    @staticmethod
    def default_inner_width(width: int) -> int:
        """Two thirds of a dense MLP's, which gives as many parameters, rounded up to a multiple of 8."""
        return 8 * -(-width // 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.contract(self.activation(self.gate(x)) * self.expand(x))


@register("mlp", "swiglu")
class SwiGLU(GatedMLP):
    """`W2 (silu(Wg x) * W1 x)` (Shazeer, 2020)."""

    def __init__(self, width: int, inner_width: int, *, bias: bool | None = None) -> None:
        super().__init__(width, inner_width, "silu", bias)


@register("mlp", "geglu")
class GeGLU(GatedMLP):
    """`W2 (gelu(Wg x) * W1 x)` (Shazeer, 2020)."""

    def __init__(
        self,
        width: int,
        inner_width: int,
        *,
        activation: Literal["gelu", "gelu_tanh"] = "gelu",
        bias: bool | None = None,
    ) -> None:
        super().__init__(width, inner_width, activation, bias)
