"""Reading and replacing what a model's embedding gives its encoder, whatever the kind of input."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from framework.core.messages import notice
from framework.models.ensemble import Ensemble
from framework.nn import Batch
from framework.nn.dispatch import plain_only
from framework.tasks.evaluation import evaluating


def single_model(model: Any) -> Any:
    """The members of an ensemble read different tokens, so only one can be shown."""
    if not isinstance(model, Ensemble):
        return model
    notice(f"This model averages {len(model.members)} models. Shown is the first, which has the most weight.")
    return model.members[0]


@contextmanager
def inspecting(model: Any) -> Iterator[None]:
    """No dropout and no fast path, but gradients."""
    with evaluating(model), plain_only(model), torch.enable_grad():
        yield


def embedded(model: Any, batch: Batch) -> tuple[Tensor, Tensor]:
    """The vectors and the mask."""
    found: list[tuple[Tensor, Tensor]] = []
    with model.embedding.register_forward_hook(lambda _, __, output: found.append(output)), torch.no_grad():
        model.encode(batch)
    return found[0]


@contextmanager
def embedding_as(model: Any, vectors: Tensor) -> Iterator[None]:
    """The model reads these vectors, under the mask of its batch."""
    with model.embedding.register_forward_hook(lambda _, __, output: (vectors, output[1])):
        yield
