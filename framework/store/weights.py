"""A model's tensors by name, with tied ones only once."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from framework.core.errors import DataError
from framework.store.migrations import migrate_tensor_name


def tensors_of(model: nn.Module) -> dict[str, Tensor]:
    """The live parameters and saved buffers. A tied one has the first of its names."""
    unique: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in model.state_dict(keep_vars=True).items():
        unique.setdefault(id(tensor), (name, tensor))
    return dict(unique.values())


def snapshot(model: nn.Module) -> dict[str, Tensor]:
    """A copy of the weights on the CPU."""
    tensors = tensors_of(model).items()
    return {name: t.detach().to("cpu", copy=True, memory_format=torch.contiguous_format) for name, t in tensors}


def with_present_names(model: nn.Module, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Weights of any format version, under the names that they have in a model now."""
    known = model.state_dict(keep_vars=True)
    return {migrate_tensor_name(name, known): tensor for name, tensor in weights.items()}


def load_weights(model: nn.Module, weights: Mapping[str, Tensor], origin: object) -> None:
    """Fill a model with weights that must fit it exactly."""
    ours, weights = tensors_of(model), with_present_names(model, weights)
    misfits = sorted(set(ours) ^ set(weights)) or [n for n, t in ours.items() if t.shape != weights[n].shape]
    if misfits:
        raise DataError(f"The weights in {origin} do not fit the model of its config, first at {misfits[0]}.")
    with torch.no_grad():
        for name, tensor in ours.items():
            tensor.copy_(weights[name])


def count_parameters(model: nn.Module) -> int:
    """How many numbers are learned; tied ones count once."""
    return sum(parameter.numel() for parameter in model.parameters())
