"""What a model costs: its operations, and its speed and memory by the length of its input."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from framework.core.errors import ConfigError
from framework.models import EncoderDecoder, SequenceModel
from framework.nn import Batch
from framework.nn.dispatch import plain_only
from framework.tasks import Task
from framework.tasks.backends import evaluating

_TOKENS, _ROUNDS = 4096, 3  # About so many tokens are in a batch.


class Cost(NamedTuple):
    """At one length."""

    length: int
    operations_per_token: int  # Of a forward pass.
    tokens_per_second: int  # Forward and backward.
    megabytes: float  # What one sequence keeps for its backward pass.


def operations(model: nn.Module, run: Callable[[], object]) -> int:
    """The multiplications and additions in the matrix products and convolutions of the plain definitions."""
    with evaluating(model), plain_only(model), FlopCounterMode(display=False) as counter:
        run()
    return counter.get_total_flops()


def operations_per_token(task: Task, model: SequenceModel, batch: Batch) -> float:
    """For the loss of a batch, padding included. An input without tokens counts as one."""
    tokens: list[int] = []
    total = operations(model, lambda: tokens.append(int(task.loss(model, batch).tokens)))
    return total / max(1, tokens[0])


def cost_at(task: Task, length: int) -> Cost:
    """For a new model with room for that many tokens, on random ones."""
    if "tokenizer" not in task.fields:
        raise ConfigError("--lengths is for a model that reads text.")
    task = task.on_data({"max_length": max(4, length)})
    model, arrays = task.build(), task.sample(1, length, np.random.default_rng(0))
    rows = max(1, _TOKENS // length)
    batch = task.backend(model).place({name: values.repeat(rows, 0) for name, values in arrays.items()})
    if isinstance(model, EncoderDecoder):
        batch["previous"] = batch["tokens"].clamp(max=1)
    seconds = []
    for _ in range(_ROUNDS):
        start = time.perf_counter()
        model(batch).sum().backward()
        seconds.append(time.perf_counter() - start)
    tokens = rows * length
    per_token = operations(model, lambda: model(batch)) // tokens
    return Cost(length, per_token, round(tokens / min(seconds)), _kept_bytes(model, batch) / rows / 1e6)


def _kept_bytes(model: nn.Module, batch: Batch) -> int:
    weights, kept = {weight.untyped_storage().data_ptr() for weight in model.parameters()}, {}

    def note(tensor: Tensor) -> Tensor:
        storage = tensor.untyped_storage()
        kept[storage.data_ptr()] = storage
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        model(batch)
    return sum(storage.nbytes() for place, storage in kept.items() if place not in weights)
