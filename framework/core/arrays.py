"""numpy arrays, in which all that comes before and after a network is done, so that an export needs no torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


def as_array(values: Any) -> np.ndarray:
    """A tensor's numbers, in at least single precision. An array stays as it is."""
    if isinstance(values, np.ndarray):
        return values
    tensor = values.detach().cpu()
    return (tensor.float() if tensor.is_floating_point() and tensor.itemsize < 4 else tensor).numpy()


def as_tensor(values: Any) -> Any:
    """An array as a tensor that shares its memory. A tensor stays as it is."""
    import torch

    return torch.from_numpy(values) if isinstance(values, np.ndarray) else values


def as_tensors(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """A batch of arrays as one of tensors."""
    return {name: as_tensor(values) for name, values in arrays.items()}


def log_softmax(logits: np.ndarray) -> np.ndarray:
    """Log-probabilities along the last axis."""
    shifted = logits - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def cross_entropy(logits: np.ndarray, targets: np.ndarray) -> float:
    """The sum over rows of logits, (rows, classes)."""
    return -float(log_softmax(logits)[np.arange(len(targets)), targets].sum(dtype=np.float64))
