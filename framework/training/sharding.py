"""Sharing a model's tensors among processes with torch's FSDP2, and making them whole again for a file."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from framework.nn.attention import Attention
from framework.nn.blocks import CrossAttentionLayer, FeedForwardLayer, MixingLayer
from framework.store.weights import tensors_of


def shard(root: nn.Module, entry: str, mesh: Any) -> None:
    """The layers of a stack are gathered one at a time, and all else for the time of the root's method `entry`."""
    from torch.distributed.fsdp import FSDPModule, fully_shard, register_fsdp_forward_method

    if isinstance(root, FSDPModule):
        return
    owners: dict[int, int] = {}
    for _, parameter in root.named_parameters(remove_duplicate=False):
        owners[id(parameter)] = owners.get(id(parameter), 0) + 1
    for layer in list(root.modules()):
        for unit in _units(layer):
            if (held := list(unit.parameters())) and all(owners[id(parameter)] == 1 for parameter in held):
                fully_shard(unit, mesh=mesh)
    fully_shard(root, mesh=mesh, reshard_after_forward=True)
    register_fsdp_forward_method(root, entry)


def _units(layer: Any) -> list[nn.Module]:
    """Parts that are only ever called. A recurrent mixer is not one: it is also asked for its initial state."""
    if isinstance(layer, FeedForwardLayer):
        return [layer]
    inner = (
        layer.mixer
        if isinstance(layer, MixingLayer)
        else layer.attention
        if isinstance(layer, CrossAttentionLayer)
        else None
    )
    return (
        [getattr(inner, name) for name in ("query", "key", "value", "output")] if isinstance(inner, Attention) else []
    )


def gathered(tensor: Any) -> Any:
    """The whole of a tensor, if it is sharded. Every process must ask at the same time."""
    return tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor


def gathered_weights(model: nn.Module) -> dict[str, Tensor]:
    """A copy of the whole weights on the CPU."""
    layout = {"copy": True, "memory_format": torch.contiguous_format}
    return {name: gathered(tensor.detach()).to("cpu", **layout) for name, tensor in tensors_of(model).items()}


def sharded_like(parameter: Any, slots: Mapping[str, Any]) -> dict[str, Any]:
    """An optimizer's state for a parameter, cut as the parameter is."""
    if not hasattr(parameter, "device_mesh"):
        return dict(slots)
    from torch.distributed.tensor import distribute_tensor

    whole = {name: value for name, value in slots.items() if getattr(value, "shape", None) == parameter.shape}
    cut = {name: distribute_tensor(t, parameter.device_mesh, parameter.placements) for name, t in whole.items()}
    return {**slots, **cut}
