"""What the processes of a run work out together. Each must make the same calls in the same order."""

from typing import Any

import torch
from torch import distributed, nn


def gather(value: Any, processes: int) -> list[Any]:
    """Each process's value."""
    values = [value] * processes
    if processes > 1:
        distributed.all_gather_object(values, value)
    return values


def highest(values: list[float], processes: int, device: torch.device) -> list[float]:
    """For each of some numbers, the highest that any process has."""
    if processes == 1:
        return values
    joint = torch.tensor(values, dtype=torch.float64, device=device)
    distributed.all_reduce(joint, distributed.ReduceOp.MAX)
    return joint.tolist()


def mean(values: torch.Tensor, processes: int) -> torch.Tensor:
    """The mean of the processes' tensors."""
    if processes > 1:
        distributed.all_reduce(values)
    return values / processes


def share_statistics(model: nn.Module, processes: int) -> None:
    """Give all the running statistics of the first process, whose model is the one that is saved."""
    for buffer in model.buffers() if processes > 1 else ():
        distributed.broadcast(buffer, 0)
