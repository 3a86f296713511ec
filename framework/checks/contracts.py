"""What each check does to a small model."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from framework.checks.placements import Model, Placement
from framework.models import EncoderDecoder, LanguageModel
from framework.nn import Batch, set_fast
from framework.store.weights import load_weights, snapshot

_TOLERANCE = 5e-4  # As a share of the largest value. Float32 sums differ with their order.
_SEQUENCES = ("tokens", "previous")


class ContractError(AssertionError):
    """A component does not keep its contract."""


def attempt(check: Callable[[Placement], None], placement: Placement) -> ContractError | None:
    """Run a check with random numbers of its own, and return its failure."""
    try:
        with torch.random.fork_rng(devices=[]):
            check(placement)
    except ContractError as error:
        return error
    except Exception as error:
        libraries = (Path(torch.__file__).parent, Path(__file__).parents[1])
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not any(map(Path(frame.filename).is_relative_to, libraries))] or frames
        failure = ContractError(
            f"{Path(own[-1].filename).name}, line {own[-1].lineno}: {type(error).__name__}: {error}"
        )
        failure.__cause__ = error
        return failure
    return None


def _model(placement: Placement, seed: int = 0) -> Model:
    """With noise on every weight, so that no zero bias or unit scale hides a mistake."""
    torch.manual_seed(seed)
    model = placement.build().eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.3 / max(9, parameter[..., None][0].numel()) ** 0.5)
    return model


def _outputs(model: Model, batch: Batch) -> list[list[Tensor]]:
    """For each row, its logits at the real positions, and the encoder's summary."""
    logits, encoding = model(batch), model.encode(batch)
    real = batch["previous"] != 0 if "previous" in batch else encoding.mask
    rows = [row[kept] for row, kept in zip(logits, real, strict=True)] if model.head.predicts == "token" else logits
    return [[row, summary] for row, summary in zip(rows, encoding.summary, strict=True)]


def _flat(outputs: list[list[Tensor]]) -> Tensor:
    return torch.cat([part.flatten() for row in outputs for part in row])


def _compare(found: Tensor, expected: Tensor, problem: str) -> None:
    if found.shape != expected.shape:
        raise ContractError(f"{problem}: the shapes are {list(found.shape)} and {list(expected.shape)}.")
    if not (found.isfinite().all() and expected.isfinite().all()):
        raise ContractError("Some values are NaN or infinite.")
    difference = (found - expected).abs().max().item()
    if difference > _TOLERANCE * max(expected.abs().max().item(), 1e-2):
        raise ContractError(f"{problem}, by up to {difference:.2g}.")


@torch.no_grad()
def padding(placement: Placement) -> None:
    """Each row alone against the batch."""
    model, batch = _model(placement), placement.batch
    for row, together in enumerate(_outputs(model, batch)):
        alone = {name: values[row : row + 1] for name, values in batch.items()}
        alone |= {name: alone[name][:, : alone[name].count_nonzero()] for name in _SEQUENCES if name in alone}
        problem = "A row's outputs alone differ from those in a batch, so padding or other rows reach them"
        _compare(_flat([together]), _flat(_outputs(model, alone)), problem)
    if "tokens" in batch:
        with_empty = batch | {"tokens": batch["tokens"] * (torch.arange(len(batch["tokens"])) != 1).unsqueeze(1)}
        if not _flat(_outputs(model, with_empty)).isfinite().all():
            raise ContractError("A row that is all padding gives NaN or infinite outputs.")


def _written(batch: Batch) -> str:
    return "previous" if "previous" in batch else "tokens"


@torch.no_grad()
def causality(placement: Placement) -> None:
    """Change all tokens from each position on."""
    model, batch = _model(placement), {name: values[:1] for name, values in placement.batch.items()}
    tokens, whole = batch[_written(batch)], model(batch)
    for position in range(1, tokens.size(1)):
        changed = torch.cat([tokens[:, :position], tokens[:, position:] % 7 + 1], 1)
        found = model(batch | {_written(batch): changed})[:, :position]
        _compare(found, whole[:, :position], "An output changes with a later token")


@torch.no_grad()
def stepping(placement: Placement) -> None:
    """Step through the full rows, which change places and double after the first step, as a beam's do."""
    model, full = _model(placement), torch.tensor([0, 2])
    assert isinstance(model, LanguageModel | EncoderDecoder)
    batch = {name: values[full] for name, values in placement.batch.items()}
    tokens, whole, select = batch[_written(batch)], model(batch), model.row_selector()
    if isinstance(model, EncoderDecoder):
        first, state = 0, model.start(batch)
    else:  # A language model reads a prompt at once.
        first, state = 3, model.start(tokens[:, :3])
    rows = torch.arange(2)
    for position in range(first, tokens.size(1)):
        logits, state = model.step(tokens[rows, position], state)
        problem = f"Step {position + 1} differs from the whole pass, so the state lacks something or is not batch first"
        _compare(logits, whole[rows, position], problem)
        if position == first:
            rows = torch.tensor([0, 0, 1, 1])
            state = select(state, rows, None)


def _gradients(model: Model, batch: Batch) -> tuple[Tensor, dict[str, Any]]:
    outputs = _flat(_outputs(model, batch))
    learned = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    weights = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(0))
    found = torch.autograd.grad(outputs, list(learned.values()), weights, allow_unused=True)
    return outputs.detach(), dict(zip(learned, found, strict=True))


def gradients(placement: Placement) -> None:
    """One backward pass in training mode."""
    for name, gradient in _gradients(_model(placement).train(), placement.batch)[1].items():
        if gradient is not None and not gradient.isfinite().all():
            raise ContractError(f"The gradient of {name} is NaN or infinite.")
        if not name.startswith(placement.must_learn):
            continue
        # A softmax ignores what is added to all of its scores.
        if gradient is None or not (gradient.any() or name.endswith("key.bias")):
            raise ContractError(f"{name} gets no gradient, so it would never learn.")


@torch.no_grad()
def saving(placement: Placement) -> None:
    """Through the file format of a saved model, into a model that began with other random numbers."""
    saved, loaded = _model(placement), _model(placement, seed=1)
    load_weights(loaded, safetensors.torch.load(safetensors.torch.save(snapshot(saved))), "the saved model")
    problem = "A loaded model's outputs differ, so something is neither a parameter nor a persistent buffer"
    _compare(_flat(_outputs(loaded, placement.batch)), _flat(_outputs(saved, placement.batch)), problem)


def fast_paths(placement: Placement) -> None:
    """The same model with and without them."""
    model = _model(placement)
    (fast, fast_gradients), (plain, plain_gradients) = (
        _gradients(set_fast(model, allowed), placement.batch) for allowed in (True, False)
    )
    _compare(fast, plain, "The outputs differ with fast=false")
    names = [name for name, gradient in plain_gradients.items() if gradient is not None]
    if missing := [name for name in names if fast_gradients[name] is None]:
        raise ContractError(f"{missing[0]} gets a gradient only with fast=false.")
    fast, plain = (torch.cat([side[name].flatten() for name in names]) for side in (fast_gradients, plain_gradients))
    _compare(fast, plain, "The gradients differ with fast=false")
