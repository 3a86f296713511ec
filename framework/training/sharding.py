"""Sharing a model's tensors among processes with torch's FSDP2, and making them whole again for a file."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, distribute_tensor

from framework.nn.attention import Attention
from framework.nn.blocks import CrossAttentionLayer, FeedForwardLayer, MixingLayer
from framework.store.weights import tensors_of

T = TypeVar("T")


def shard(root: nn.Module, entry: str, mesh: DeviceMesh) -> None:
    """The layers of a stack are gathered one at a time, and all else for the time of the root's method `entry`."""
    from torch.distributed.fsdp import FSDPModule, fully_shard, register_fsdp_forward_method

    if isinstance(root, FSDPModule):
        return
    owners = Counter(id(parameter) for _, parameter in root.named_parameters(remove_duplicate=False))
    for layer in list(root.modules()):
        for unit in _units(layer):
            if (held := list(unit.parameters())) and all(owners[id(parameter)] == 1 for parameter in held):
                fully_shard(unit, mesh=mesh)
    fully_shard(root, mesh=mesh, reshard_after_forward=True)
    register_fsdp_forward_method(root, entry)


def _units(layer: nn.Module) -> list[nn.Module]:
    """Parts that are only ever called. A recurrent mixer is not one: it is also asked for its initial state."""
    inner: nn.Module
    match layer:
        case FeedForwardLayer():
            return [layer]
        case MixingLayer():
            inner = layer.mixer
        case CrossAttentionLayer():
            inner = layer.attention
        case _:
            return []
    return [inner.query, inner.key, inner.value, inner.output] if isinstance(inner, Attention) else []


def gathered(value: T) -> T | Tensor:
    """The whole of a tensor, if it is sharded. Every process must ask at the same time."""
    return value.full_tensor() if isinstance(value, DTensor) else value


def gathered_weights(model: nn.Module) -> dict[str, Tensor]:
    """A copy of the whole weights on the CPU."""
    layout: dict[str, Any] = {"copy": True, "memory_format": torch.contiguous_format}
    return {name: gathered(tensor.detach()).to("cpu", **layout) for name, tensor in tensors_of(model).items()}


def sharded_like(parameter: Tensor, slots: Mapping[str, Any]) -> dict[str, Any]:
    """An optimizer's state for a parameter, cut as the parameter is."""
    if not isinstance(parameter, DTensor):
        return dict(slots)
    whole = {name: t for name, t in slots.items() if isinstance(t, Tensor) and t.shape == parameter.shape}
    cut = {name: distribute_tensor(t, parameter.device_mesh, parameter.placements) for name, t in whole.items()}
    return {**slots, **cut}
