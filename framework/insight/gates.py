"""The gates and the state of each recurrent cell, step by step. They are watched, so a user's cell needs no code."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from framework.core.traces import CellTrace
from framework.models import SequenceModel
from framework.nn import Batch, Cell
from framework.nn.dispatch import plain_only
from framework.tasks.backends import evaluating

_SIGMOIDS = (torch.sigmoid, Tensor.sigmoid, torch.special.expit)


class _Sigmoids(TorchFunctionMode):
    """Keeps each sigmoid that is taken. One that is taken twice of the same tensor is the same gate."""

    def __init__(self) -> None:
        super().__init__()
        self.found: dict[int, tuple[Tensor, Tensor]] = {}

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        if function in _SIGMOIDS and args:
            self.found[id(args[0])] = args[0], result  # Holding the argument keeps its id from being used again.
        return result


def trace_cells(model: SequenceModel, batch: Batch) -> list[CellTrace]:
    """A trace for each cell of the encoder, over the first row of a batch."""
    cells = {name: module for name, module in model.encoder.named_modules() if isinstance(module, Cell)}
    steps: dict[str, list[tuple[list[Tensor], tuple[Tensor, ...]]]] = {name: [] for name in cells}

    def watched(name: str, step: Callable[..., Any]) -> Callable[..., Any]:
        def watch(x: Tensor, state: Any) -> Any:
            with _Sigmoids() as sigmoids:
                state = step(x, state)
            steps[name].append(([gate for _, gate in sigmoids.found.values()], state))
            return state

        return watch

    own_steps = {name: vars(cell).get("step") for name, cell in cells.items()}
    try:
        for name, cell in cells.items():
            vars(cell)["step"] = watched(name, cell.step)
        with evaluating(model), plain_only(model):
            length = int(model.encode(batch).mask[0].sum())
    finally:
        for name, cell in cells.items():
            del vars(cell)["step"]
            vars(cell).update({"step": own_steps[name]} if own_steps[name] else {})
    return [_trace(name, cell, steps[name][:length]) for name, cell in cells.items() if steps[name]]


def _trace(name: str, cell: nn.Module, steps: list[Any]) -> CellTrace:
    owner = next(base for base in type(cell).__mro__ if "step" in vars(base))  # Inherited names may not fit its step.
    gates, states = zip(*steps[:: -1 if "backward" in name else 1], strict=True)

    def named(values: Any, names: tuple[str, ...], noun: str) -> dict[str, np.ndarray]:
        over_time = [torch.stack(part)[:, 0].flatten(1).float().cpu().numpy() for part in zip(*values, strict=True)]
        return {names[n] if n < len(names) else f"{noun} {n + 1}": part for n, part in enumerate(over_time)}

    state_names: Any = cell.state_names
    return CellTrace(name, named(gates, vars(owner).get("gate_names", ()), "gate"), named(states, state_names, "state"))
