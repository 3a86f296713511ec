"""A model's computations as ONNX graphs: one for a model that reads, and two for one that writes."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

import framework.export.loops  # noqa: F401  (Offers the loops' ONNX forms.)
from framework.core.arrays import as_tensors
from framework.inference.onnx import ENCODER, NEXT, STEP, WHOLE
from framework.models import EncoderDecoder, LanguageModel, SequenceModel
from framework.nn import Batch, Encoder
from framework.nn.state import map_state, state_tensors
from framework.tasks import Task

OPSET = 20
LARGEST_FILE = 1_500_000_000  # A graph holds at most 2 GB, so larger weights go in a file beside it.

Sizes = Mapping[str, Mapping[int, str]]


def write_graphs(task: Task, model: SequenceModel, folder: Path) -> list[str]:
    """Returns the names of the files."""
    batch = _sample(task, rows=3, length=7)
    sizes = {name: task.free_sizes(name) for name in batch}
    if task.search:
        _write_generator(task, cast(LanguageModel | EncoderDecoder, model), batch, sizes, folder)
        return [ENCODER, STEP]
    _write(model, _with_summary(model, lambda batch: task.forward(model, batch)), batch, sizes, folder / WHOLE)
    return [WHOLE]


def _sample(task: Task, rows: int, length: int) -> Batch:
    return as_tensors(task.sample(rows, length, np.random.default_rng(0)))


def _with_summary(model: nn.Module, compute: Callable[[Batch], Batch]) -> Callable[[Batch], Batch]:
    """Add the first encoder's summary to the outputs, without running that encoder again."""
    encoder = next(module for module in model.modules() if isinstance(module, Encoder))

    def both(batch: Batch) -> Batch:
        seen: list[Tensor] = []
        with encoder.register_forward_hook(lambda module, inputs, encoding: seen.append(encoding.summary)):
            outputs = compute(batch)
        return outputs | ({"summary": seen[0]} if seen else {})

    return both


def _write_generator(
    task: Task, model: LanguageModel | EncoderDecoder, batch: Batch, sizes: Sizes, folder: Path
) -> None:
    def start(batch: Batch) -> Any:
        if isinstance(model, LanguageModel):
            return model.encoder.initial_state(batch["tokens"].size(0))
        return model.decoder.start(model.encode(batch))

    def after(batch: Batch, steps: int) -> Any:
        stack, token = start(batch), torch.ones(len(next(iter(batch.values()))), 1, dtype=torch.long)
        for offset in range(steps):
            _, stack = model.advance(token, offset, stack)
        return stack

    # Two states that differ in every free size show which sizes those are.
    stack, other = after(batch, 2), after(_sample(task, rows=4, length=9), 3)
    names = [f"state_{number}" for number in range(len(state_tensors(stack)))]
    free = {
        name: {dim: _size_name(dim, a) for dim, (a, b) in enumerate(zip(one.shape, two.shape, strict=True)) if a != b}
        for name, one, two in zip(names, state_tensors(stack), state_tensors(other), strict=True)
    }

    def first_state(batch: Batch) -> Batch:
        rows, dims = next(iter(batch.values())).size(0), iter(free.values())

        def filled(later: Tensor, first: Tensor | None) -> Tensor:  # A cache starts as None, which a graph cannot give.
            sizes = {dim: {"batch": rows, "past": 0}.get(name) for dim, name in next(dims).items()}
            shape = [later.size(dim) if sizes.get(dim) is None else sizes[dim] for dim in range(later.ndim)]
            return torch.zeros(shape, dtype=later.dtype) if first is None else first  # type: ignore[arg-type]

        return dict(zip(names, state_tensors(map_state(filled, stack, start(batch))), strict=True))

    def step(inputs: Batch) -> Batch:
        parts, tokens = iter(inputs[name] for name in names), inputs["tokens"]
        logits, following = model.advance(tokens[:, -1:], tokens.size(1) - 1, map_state(lambda _: next(parts), stack))
        changed = zip(names, state_tensors(following), strict=True)
        return {"logits": logits} | {NEXT + name: part for name, part in changed if part is not inputs[name]}

    columns = model.columns  # Those are added to the summary after the encoder.
    _write(model, first_state if columns else _with_summary(model, first_state), batch, sizes, folder / ENCODER)
    inputs = {"tokens": torch.ones(3, 3, dtype=torch.long)}
    inputs |= {name: part.clone() for name, part in zip(names, state_tensors(stack), strict=True)}
    _write(model, step, inputs, {"tokens": {0: "batch", 1: "read"}} | free, folder / STEP)


def _size_name(dim: int, size: int) -> str:
    return "batch" if dim == 0 else "past" if size == 2 else "source"


class _Function(nn.Module):
    """A function from named tensors to named tensors, as the module that the exporter takes."""

    def __init__(self, model: nn.Module, compute: Callable[[Batch], Batch], names: list[str]) -> None:
        super().__init__()
        self.model, self.compute, self.names = model, compute, names

    def forward(self, tensors: list[Tensor]) -> tuple[Tensor, ...]:
        outputs = self.compute(dict(zip(self.names, tensors, strict=True)))
        return tuple(output.clone() for output in outputs.values())


def _write(model: nn.Module, compute: Callable[[Batch], Batch], inputs: Batch, sizes: Sizes, path: Path) -> None:
    with quietly():
        program = torch.onnx.export(
            _Function(model, compute, list(inputs)).eval(),
            (list(inputs.values()),),
            input_names=list(inputs),
            output_names=list(compute(inputs)),
            dynamic_shapes=([dict(sizes[name]) for name in inputs],),
            opset_version=OPSET,
            verbose=False,
        )
        assert program
        graph = program.model.graph
        for unused in [value for value in graph.inputs if not value.uses()]:
            graph.inputs.remove(unused)
        for node in graph.all_nodes():  # It holds tracebacks, with the paths of the machine that exported.
            node.metadata_props.clear()
        program.save(path, external_data=sum(parameter.nbytes for parameter in model.parameters()) > LARGEST_FILE)


@contextmanager
def quietly() -> Iterator[None]:
    """The exporter and the quantizer report their progress in every way that there is."""
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)
