"""The state that `resume` goes on from: plain containers and tensors in one file, replaced atomically."""

import dataclasses
import io
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from framework.artifacts.formats import FORMAT_VERSION, check_format
from framework.artifacts.weights import snapshot
from framework.core.errors import DataError
from framework.core.storage import replacing
from framework.training.progress import Progress

if TYPE_CHECKING:
    from framework.training.module import Learner


def save_checkpoint(path: Path, learner: "Learner", best: dict[str, Tensor], carried: list[list[Tensor]]) -> None:
    """`carried` has each process's state between batches."""
    state = {
        "format_version": FORMAT_VERSION,
        "progress": dataclasses.asdict(learner.progress),
        "fields": json.dumps(learner.job.task.state()),
        "adopted": list(learner.job.task.adopted),
        "weights": snapshot(learner.model),
        # A kill can come between saving a better model and the next checkpoint, so the two travel together.
        "best_weights": None if learner.progress.best_step == learner.progress.step else best,
        "optimizer": learner.trainer.optimizers[0].state_dict()["state"],
        "precision": learner.trainer.precision_plugin.state_dict(),
        "carried": carried,
    }
    buffer = io.BytesIO()  # torch would report a full disk as an internal error.
    torch.save(state, buffer)
    with replacing(path) as partial:
        partial.write_bytes(buffer.getbuffer())


def load_checkpoint(path: Path) -> dict[str, Any]:
    """Read a checkpoint without running any code from it."""
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # Unpickling fails in many ways.
        raise DataError(f"{path} is damaged, or holds more than tensors and plain values.") from error
    check_format(state, path)
    try:
        parsed = {"fields": json.loads(state["fields"]), "progress": Progress(**state["progress"])}
        parsed["best_weights"] = state["weights"] if state["best_weights"] is None else state["best_weights"]
        parsed["adopted"] = {name: parsed["fields"][name] for name in state["adopted"]}
        return parsed | {name: state[name] for name in ("weights", "optimizer", "precision", "carried")}
    except (KeyError, TypeError, ValueError) as error:
        raise DataError(f"{path} is damaged: {type(error).__name__}: {error}") from error
