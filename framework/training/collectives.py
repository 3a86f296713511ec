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


def host_group(processes: int) -> "distributed.ProcessGroup | None":
    """A line between the processes' CPUs. Over the devices' own, a message waits for all the work queued before it."""
    return distributed.new_group(backend="gloo") if processes > 1 else None


def highest(values: list[float], hosts: "distributed.ProcessGroup | None") -> list[float]:
    """For each of some numbers, the highest that any process of a `host_group` has."""
    if hosts is None:
        return values
    joint = torch.tensor(values, dtype=torch.float64)
    distributed.all_reduce(joint, distributed.ReduceOp.MAX, hosts)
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
