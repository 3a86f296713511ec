"""A model's layers, with their shapes and sizes."""

from functools import partial
from typing import Any

from torch import Tensor, nn

from framework.core.traces import Layer
from framework.models import SequenceModel
from framework.nn import Batch, Cell
from framework.tasks.backends import evaluating
from framework.tasks.task import Task


def trace_layers(task: Task, model: SequenceModel, batch: Batch | None, depth: int) -> list[Layer]:
    """Run any batch, and list the modules that have parameters. A tied parameter counts where it first stands."""
    shapes: dict[str, str] = {}

    def record(name: str, module: nn.Module, inputs: Any, output: Any) -> None:
        first = output[0] if isinstance(output, tuple) else output
        if isinstance(first, Tensor):
            shapes[name] = str(tuple(first.shape))

    modules = dict(model.named_modules())
    hooks = [module.register_forward_hook(partial(record, name)) for name, module in modules.items()]
    if batch is not None:
        with evaluating(model):
            task.loss(model, batch)
            model(batch)
    for hook in hooks:
        hook.remove()

    sizes = {name: parameter.numel() for name, parameter in model.named_parameters()}
    layers = []
    for name, module in modules.items():
        parts = name.split(".")
        level = sum(not part.isdigit() for part in parts)
        count = sum(size for owner, size in sizes.items() if owner.startswith(f"{name}."))
        if name and level <= depth and (count or level == 1) and not isinstance(module, nn.ModuleList):
            widths = f" {module.input_width} to {module.width}" if isinstance(module, Cell) else ""
            layers.append(Layer("  " * (level - 1) + name, type(module).__name__ + widths, shapes.get(name, ""), count))
    return layers
