"""What runs a trained network for a task. torch's back end is here, and those of exports are in `inference`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from framework.core.arrays import Arrays, as_array, as_tensor, cross_entropy
from framework.decoding import Hypothesis, Problem, Search, arrays
from framework.text import Tokenizer

if TYPE_CHECKING:
    from torch import Tensor, nn

    from framework.models import SequenceModel
    from framework.nn import Batch

Network: TypeAlias = "nn.Module | Backend"


class Backend:
    """A network that reads implements `outputs`, and one that writes `start` and `step`."""

    one_at_a_time = False  # True if the other examples of a batch would change an answer.
    needs_few_shapes = False  # True if its device compiles or caches a program for each shape of batch.

    def place(self, batch: Mapping[str, Any]) -> Batch:
        """Arrays in the form that the network takes, and where it is."""
        placed: dict[str, Any] = {name: as_array(values) for name, values in batch.items()}
        return placed

    def ids(self, ids: Any) -> Any:
        """The same for token ids."""
        return self.place({"ids": np.array(ids, np.int64)})["ids"]

    def outputs(self, batch: Batch) -> Arrays:
        """What the task's `forward` gives."""
        raise NotImplementedError

    def summary(self, batch: Batch) -> np.ndarray:
        """The encoder's vector for each row."""
        raise NotImplementedError

    def start(self, source: Any) -> Any:
        """The state after a batch of sources or, in a language model, after prompts of equal length."""
        raise NotImplementedError

    def step(self, tokens: Any, state: Any) -> tuple[Any, Any]:
        """Read one more token a row, and give the logits of the next."""
        raise NotImplementedError

    def row_selector(self) -> Callable[..., Any]:
        """How a search keeps some rows of the state."""
        return arrays.take_rows

    def problem(self, tokenizer: Tokenizer, source: Any, first: Any, limits: Sequence[int], endless: bool) -> Problem:
        """A published model ends where it does in its own library. Any other has no end if its text was `endless`."""
        stops = tokenizer.stop_tokens
        end = None if endless and not stops else tokenizer.special.end
        banned = banned_tokens(tokenizer, end)
        return Problem(self.step, self.start(source), first, limits, end, banned, self.row_selector(), stops[1:])

    def translate(
        self, tokenizer: Tokenizer, batch: Batch, limits: Sequence[int], search: Search, numbers: Sequence[int]
    ) -> list[list[Hypothesis]]:
        """Each row's hypotheses, of at most its limit of tokens."""
        first = self.ids([tokenizer.special.start] * len(limits))
        return search.run(self.problem(tokenizer, batch, first, limits, endless=False), numbers)

    def token_loss(self, source: Any, read: Any, batch: Batch) -> float:
        """The summed loss of the batch's `following` tokens, at the `real` places of those `read` after a source."""
        following, state, total = np.full(read.size, -1), self.start(source), 0.0
        following[batch["real"]] = batch["following"]
        for tokens, targets in zip(read.T, following.reshape(read.shape).T, strict=True):
            logits, state = self.step(tokens, state)
            total += cross_entropy(logits[targets >= 0], targets[targets >= 0])
        return total

    def batches(self, lengths: Sequence[int], size: int) -> list[list[int]]:
        """The numbers of the inputs that go together, given their lengths in characters."""
        order = sorted(range(len(lengths)), key=lengths.__getitem__)
        size = 1 if self.one_at_a_time else size
        return [order[start : start + size] for start in range(0, len(order), size)]


class Objective(Protocol):
    """The part of a task that runs in torch."""

    def forward(self, model: SequenceModel, batch: Batch) -> Batch: ...

    def token_loss(self, model: SequenceModel, batch: Batch) -> Tensor: ...


class TorchBackend(Backend):
    """The module that a task built. It may be a blend of several."""

    def __init__(self, objective: Objective, module: nn.Module) -> None:
        self.objective = objective
        self.module: Any = module  # Which of the methods below it has depends on the task.
        self.device = next(module.parameters()).device
        self.needs_few_shapes = self.device.type != "cpu"

    def place(self, batch: Mapping[str, Any]) -> Batch:
        return {name: as_tensor(values).to(self.device) for name, values in batch.items()}

    def outputs(self, batch: Batch) -> Arrays:
        return {name: as_array(values) for name, values in self.objective.forward(self.module, batch).items()}

    def summary(self, batch: Batch) -> np.ndarray:
        return as_array(self.module.encode(batch).summary)

    def start(self, source: Any) -> Any:
        return self.module.start(source)

    def step(self, tokens: Any, state: Any) -> tuple[Any, Any]:
        return self.module.step(tokens, state)

    def row_selector(self) -> Callable[..., Any]:
        return self.module.row_selector()

    def token_loss(self, source: Any, read: Any, batch: Batch) -> float:
        return self.objective.token_loss(self.module, batch).item()


def banned_tokens(tokenizer: Tokenizer, end: int | None) -> list[int]:
    """A published model may write any token, and any other no special one but the `end`."""
    return [] if tokenizer.stop_tokens else [token for token in tokenizer.special if token != end]


@contextmanager
def evaluating(model: Network) -> Iterator[None]:
    """No dropout, no gradients and no TF32; afterwards each module is in the mode that it was in."""
    if isinstance(model, Backend):
        yield
        return
    import torch

    from framework.nn.tf32 import tf32

    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        with torch.no_grad(), tf32(False):
            yield
    finally:
        for module, mode in modes:
            module.training = mode
