"""Muon, which makes each update of a hidden matrix orthogonal."""

from typing import Any

import torch
from torch import Tensor, nn

from framework.core.options import NonNegative, Positive, Rate
from framework.core.registry import register
from framework.nn import Embedding, Head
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
    ) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})
        self._hidden: set[Tensor] = set()
        self._betas, self._eps = betas or [momentum, 0.98], eps

    def look_at(self, model: nn.Module) -> None:
        """Find the hidden matrices. torch's own Muon takes no others, and needs bfloat16 on every processor."""
        outer = {p for part in model.modules() if isinstance(part, Embedding | Head) for p in part.parameters()}
        self._hidden = {layer.weight for layer in model.modules() if isinstance(layer, nn.Linear)} - outer

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            alike: dict[torch.Size, list[tuple[Tensor, Tensor]]] = {}  # Matrices of one shape share their products.
            for parameter in (parameter for parameter in group["params"] if parameter.grad is not None):
                state = self.state[parameter]
                if not state:
                    state["mean"] = torch.zeros_like(parameter)
                if parameter.ndim > 1:
                    parameter.mul_(1 - group["lr"] * group["weight_decay"])
                if parameter in self._hidden:
                    mean = state["mean"].lerp_(parameter.grad, 1 - group["momentum"])
                    ahead = parameter.grad.lerp(mean, group["momentum"])  # Nesterov's.
                    alike.setdefault(parameter.shape, []).append((parameter, ahead))
                else:
                    _adam(parameter, state, group["lr"], self._betas, self._eps)
            for shape, pairs in alike.items():
                updates = orthogonalized(torch.stack([ahead for _, ahead in pairs]))
                for (parameter, _), update in zip(pairs, updates, strict=True):
                    parameter.sub_(update, alpha=group["lr"] * 0.2 * max(shape) ** 0.5)
        return loss


def _adam(parameter: Any, state: dict[str, Any], lr: float, betas: Betas, eps: float) -> None:
    if "step" not in state:
        state.update(step=torch.zeros(()), squares=torch.zeros_like(parameter))
    steps = float(state["step"].add_(1))
    mean = state["mean"].lerp_(parameter.grad, 1 - betas[0])
    squares = state["squares"].mul_(betas[1]).addcmul_(parameter.grad, parameter.grad, value=1 - betas[1])
    sizes = (squares / (1 - betas[1] ** steps)).sqrt_().add_(eps)
    parameter.addcdiv_(mean, sizes, value=-lr / (1 - betas[0] ** steps))


def orthogonalized(matrices: Tensor) -> Tensor:
    """A batch of matrices with their singular values brought near 1, by Newton and Schulz's iteration."""
    if matrices.size(1) > matrices.size(2):
        return orthogonalized(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    x = x.bfloat16() if "bf16-mixed" in mixed_precisions(x.device.type) else x
    a, b, c = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.to(matrices.dtype)
