"""Reading and replacing what a model's embedding gives its encoder, whatever the kind of input."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn

from framework.core.messages import notice
from framework.models import SequenceModel
from framework.models.ensemble import Ensemble
from framework.nn import Batch
from framework.nn.dispatch import plain_only
from framework.tasks.backends import evaluating


def single_model(model: SequenceModel | Ensemble) -> SequenceModel:
    """The members of an ensemble read different tokens, so only one can be shown."""
    if not isinstance(model, Ensemble):
        return model
    notice(f"This model averages {len(model.members)} models. Shown is the first, which has the most weight.")
    return model.members[0]


@contextmanager
def inspecting(model: nn.Module) -> Iterator[None]:
    """No dropout and no fast path, but gradients."""
    with evaluating(model), plain_only(model), torch.enable_grad():
        yield


class _Embedded(Exception):
    """Ends a pass once the embedding has run."""


def embedded(model: nn.Module, batch: Batch) -> Tensor:
    """The vectors. No encoder reads them, since the mask of a blank input has holes."""
    found: list[Tensor] = []

    def keep(module: nn.Module, inputs: Any, output: tuple[Tensor, Tensor]) -> None:
        found.append(output[0])
        raise _Embedded

    with model.get_submodule("embedding").register_forward_hook(keep), torch.no_grad(), suppress(_Embedded):
        model(batch)
    return found[0]


@contextmanager
def embedding_as(model: nn.Module, vectors: Tensor) -> Iterator[None]:
    """The model reads these vectors, under the mask of its batch."""
    with model.get_submodule("embedding").register_forward_hook(lambda _, __, output: (vectors, output[1])):
        yield
