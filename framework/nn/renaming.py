"""Sub-modules that the first release knew under other names."""

from typing import Any, ClassVar

from torch import nn


class Renamed(nn.Module):
    """A module whose children can still be read, replaced and loaded by their old names."""

    formerly: ClassVar[dict[str, str]] = {}  # An old name, and the present path.

    def __init_subclass__(cls) -> None:
        for old, path in cls.formerly.items():
            setattr(cls, old, property(lambda module, path=path: module.get_submodule(path)))  # type: ignore[misc]

    def __init__(self) -> None:
        super().__init__()
        self.register_load_state_dict_pre_hook(_rename_keys)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.formerly:
            self.set_submodule(self.formerly[name], value)
        else:
            super().__setattr__(name, value)


def _rename_keys(module: Renamed, weights: dict[str, Any], prefix: str, *_: Any) -> None:
    for old, path in module.formerly.items():
        for key in [key for key in weights if key.startswith(f"{prefix}{old}.")]:
            weights[f"{prefix}{path}{key.removeprefix(prefix + old)}"] = weights.pop(key)


def present_name(model: nn.Module, name: str) -> str:
    """The path that a part or a tensor of a model has now, given that or its old one."""
    module: Any = model
    steps = []
    for step in name.split("."):
        steps.append(module.formerly.get(step, step) if isinstance(module, Renamed) else step)
        module = getattr(module, step, None)
    return ".".join(steps)
