"""Muon, which makes each update of a hidden matrix orthogonal."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from framework.core.options import Count, NonNegative, Positive, Rate
from framework.core.registry import register
from framework.nn import Embedding, Head
from framework.nn.torch_private import lerp_each, multiply_each, subtract_each
from framework.training.optimizers import Betas
from framework.training.precision import mixed_precisions

_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5


@register("optimizer", "muon")
class Muon(torch.optim.Optimizer):
    """Orthogonalized momentum for hidden matrices (Jordan et al., 2024), and AdamW for embeddings, heads and the rest.

    Updates are scaled to the size of Adam's (Liu et al., 2025), so that one rate serves both.

    Options:
        lr: The peak learning rate.
        weight_decay: Applied to matrices, not to biases and norms.
        momentum: How much of the last update is kept.
        betas: AdamW's, for the parameters that are left to it; null is `[momentum, 0.98]`.
        eps: AdamW's too.
        iterations: Of Newton and Schulz's. Fewer are quicker, and leave an update's weakest directions smaller.
    """

    def __init__(
        self,
        parameters: list[nn.Parameter],
        *,
        lr: Positive = 3e-3,
        weight_decay: NonNegative = 0.01,
        momentum: Rate = 0.9,
        betas: Betas | None = None,
        eps: Positive = 1e-8,
        iterations: Count = _ITERATIONS,
    ) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})
        self._hidden: set[Tensor] = set()
        self._betas, self._eps, self._iterations = betas or [momentum, 0.98], eps, iterations

    def assign_layers(self, model: nn.Module) -> None:
        """Find the hidden matrices. torch's own Muon takes no others, and needs bfloat16 on every processor."""
        outer = {p for part in model.modules() if isinstance(part, Embedding | Head) for p in part.parameters()}
        self._hidden = {layer.weight for layer in model.modules() if isinstance(layer, nn.Linear)} - outer

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> float | None:  # type: ignore[override]
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            learning = [parameter for parameter in group["params"] if parameter.grad is not None]
            for parameter in (parameter for parameter in learning if not self.state[parameter]):
                self.state[parameter]["mean"] = torch.zeros_like(parameter)
            if matrices := [parameter for parameter in learning if parameter.ndim > 1]:
                multiply_each(matrices, 1 - group["lr"] * group["weight_decay"])
            self._adam([parameter for parameter in learning if parameter not in self._hidden], group["lr"])
            alike: dict[torch.Size, list[Any]] = {}  # Matrices of one shape share their products.
            for parameter in filter(self._hidden.__contains__, learning):
                alike.setdefault(parameter.shape, []).append(parameter)
            for parameters in alike.values():
                self._muon(parameters, group["lr"], group["momentum"])
        return loss

    def _muon(self, matrices: list[Any], lr: float, momentum: float) -> None:
        means, gradients = [self.state[matrix]["mean"] for matrix in matrices], [matrix.grad for matrix in matrices]
        lerp_each(means, gradients, 1 - momentum)
        ahead = torch.stack(gradients).lerp_(torch.stack(means), momentum)  # Nesterov's.
        updates = orthogonalized(ahead, self._iterations).unbind()
        subtract_each(matrices, updates, alpha=lr * 0.2 * max(matrices[0].shape) ** 0.5)

    def _adam(self, parameters: list[Any], lr: float) -> None:
        states = [self.state[parameter] for parameter in parameters]
        for state in (state for state in states if "step" not in state):
            state.update(step=torch.zeros(()), squares=torch.zeros_like(state["mean"]))
        means, squares, steps = ([state[name] for state in states] for name in ("mean", "squares", "step"))
        # The steps are counted on the CPU, and the fused kernel wants them beside the parameters.
        fused = all(parameter.is_cpu for parameter in parameters)
        settings: Any = {"beta1": self._betas[0], "beta2": self._betas[1], "lr": lr, "eps": self._eps}
        settings |= {"weight_decay": 0.0, "amsgrad": False, "maximize": False, "fused": fused or None}
        adamw(parameters, [parameter.grad for parameter in parameters], means, squares, [], steps, **settings)


def orthogonalized(matrices: Tensor, iterations: int = _ITERATIONS) -> Tensor:
    """A batch of matrices with their singular values brought near 1, by Newton and Schulz's iteration."""
    if matrices.size(1) > matrices.size(2):
        return orthogonalized(matrices.mT, iterations).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    x = x.bfloat16() if "bf16-mixed" in mixed_precisions(x.device.type) else x
    a, b, c = _QUINTIC
    for _ in range(iterations):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.to(matrices.dtype)
