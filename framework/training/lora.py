"""Low-rank adapters round a model's layers, and merging them back into its weights."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import TypeGuard

from torch import Tensor, nn

from framework.core.errors import ConfigError, suggest
from framework.nn.dropout import Dropout
from framework.nn.torch_private import NormWithStatistics
from framework.training.settings import LoRAOptions


class Adapted(nn.Module):
    """`base(x) + scale * up(down(x))`. `up` starts at zero, so the model starts as it was."""

    def __init__(self, base: nn.Linear | nn.Conv2d, options: LoRAOptions) -> None:
        super().__init__()
        rank = options.rank
        self.base, self.scale, self.dropout = base, (options.alpha or 2 * rank) / rank, Dropout(options.dropout)
        self.down: nn.Linear | nn.Conv2d
        self.up: nn.Linear | nn.Conv2d
        if isinstance(base, nn.Conv2d):
            self.down = nn.Conv2d(base.in_channels, rank, base.kernel_size, base.stride, base.padding, bias=False)  # type: ignore[arg-type]
            self.up = nn.Conv2d(rank, base.out_channels, 1, bias=False)
        else:
            self.down, self.up = nn.Linear(base.in_features, rank, False), nn.Linear(rank, base.out_features, False)
        nn.init.zeros_(self.up.weight)

    def forward(self, x: Tensor) -> Tensor:
        return self.base(x) + self.up(self.down(self.dropout(x))) * self.scale


def _is_adaptable(layer: nn.Module) -> TypeGuard[nn.Linear | nn.Conv2d]:
    if type(layer) is nn.Conv2d:
        return layer.groups == 1 and layer.dilation == (1, 1) and layer.padding_mode == "zeros"
    return type(layer) is nn.Linear


def add_adapters(model: nn.Module, options: LoRAOptions, trained: Collection[str]) -> None:
    """Freeze all parameters but those in `trained`, and give the frozen layers adapters."""
    uses = Counter(id(parameter) for _, parameter in model.named_parameters(remove_duplicate=False))
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(parameter.requires_grad and name in trained)
    for module in model.modules():
        if isinstance(module, NormWithStatistics) and not any(p.requires_grad for p in module.parameters()):
            module.eval()
    # A change to a tied matrix could not be merged, since the embedding would change with it.
    layers = {name: layer for name, layer in model.named_modules() if _is_adaptable(layer)}
    layers = {name: layer for name, layer in layers.items() if uses[id(layer.weight)] == 1}
    targets = [options.targets] if isinstance(options.targets, str) else options.targets
    for target in targets or ():
        if not any(f".{name}".endswith(f".{target}") for name in layers):
            known = [name.rpartition(".")[2] for name in layers]
            raise ConfigError(f'lora.targets: no layer\'s name ends in "{target}". {suggest(target, known)}')
    for name, layer in layers.items():
        wanted = not targets or any(f".{name}".endswith(f".{target}") for target in targets)
        if wanted and f"{name}.weight" not in trained:
            model.set_submodule(name, Adapted(layer, options))


def merged(model: nn.Module, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Weights of a model with any adapters, as those of the same model without them."""
    plain = dict(weights)
    for name, layer in model.named_modules():
        if isinstance(layer, Adapted):
            down, up, base = (plain.pop(f"{name}.{part}.weight") for part in ("down", "up", "base"))
            plain[f"{name}.weight"] = base + (up.flatten(1) @ down.flatten(1)).view_as(base) * layer.scale
            if f"{name}.base.bias" in plain:
                plain[f"{name}.bias"] = plain.pop(f"{name}.base.bias")
    return plain
