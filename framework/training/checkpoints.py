"""The state that `resume` goes on from: plain containers and tensors in one file, replaced atomically."""

import dataclasses
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from lightning import Callback
from torch import Tensor

from framework.core.errors import DataError
from framework.core.messages import notice
from framework.io.storage import replacing
from framework.store.migrations import FORMAT_VERSION, check_format
from framework.training.module import Learner
from framework.training.progress import Progress
from framework.training.sharding import gathered, gathered_weights


def save_checkpoint(
    path: Path,
    learner: Learner,
    best: dict[str, Tensor],
    carried: list[list[Tensor]],
    callbacks: Sequence[Callback] = (),
) -> None:
    """Every process calls this, and the first writes. `carried` has each one's state between batches."""
    if learner.global_rank and not (learner.job.sharded or callbacks):
        return
    optimizer = learner.trainer.optimizers[0].state_dict()["state"]
    state = {
        "format_version": FORMAT_VERSION,
        "progress": dataclasses.asdict(learner.progress),
        "fields": json.dumps(learner.job.task.state()),
        "adopted": list(learner.job.task.adopted),
        "weights": gathered_weights(learner.model),
        "trained": [name for name, parameter in learner.model.named_parameters() if parameter.requires_grad],
        # A kill can come between saving a better model and the next checkpoint, so the two travel together.
        "best_weights": None if learner.progress.best_step == learner.progress.step and not callbacks else best,
        "optimizer": {n: {name: _on_cpu(v) for name, v in slots.items()} for n, slots in optimizer.items()},
        "precision": learner.trainer.precision_plugin.state_dict(),
        "carried": carried,
        "lightning": _callback_states(learner, callbacks) if callbacks else None,
    }
    if learner.global_rank == 0:
        with replacing(path) as partial:
            partial.write_bytes(_as_bytes(state).getbuffer())


def _on_cpu(value: object) -> object:
    """A tensor of some devices cannot be read back without that device's library."""
    return gathered(value).cpu() if isinstance(value, Tensor) else value


def _as_bytes(state: object) -> io.BytesIO:
    buffer = io.BytesIO()  # Writing to a file, torch would report a full disk as an internal error.
    torch.save(state, buffer)
    buffer.seek(0)
    return buffer


def _callback_states(learner: Learner, callbacks: Sequence[Callback]) -> dict[str, Any]:
    """What callbacks would put in a checkpoint of Lightning's, less anything that could not be read back safely."""
    trainer = learner.trainer
    states = {callback.state_key: state for callback in callbacks if (state := callback.state_dict())}
    weights = {} if learner.job.sharded else learner.state_dict()
    saved = {"epoch": trainer.current_epoch, "global_step": trainer.global_step, "state_dict": weights}
    saved |= {"callbacks": states, "metrics": dict(trainer.callback_metrics)}
    for callback in callbacks:
        callback.on_save_checkpoint(trainer, learner, saved)
    for part in (states, saved):
        for key in [key for key, value in part.items() if not _is_plain(value)]:
            notice(f"The state of {key} holds more than tensors and plain values, so `resume` will not restore it.")
            del part[key]
    return saved


def _is_plain(value: object) -> bool:
    if isinstance(value, dict) and all(type(key) is str and type(item) is Tensor for key, item in value.items()):
        return True  # Weights, which are too large to try.
    try:
        torch.load(_as_bytes(value), weights_only=True)
    except Exception:  # Pickling fails in many ways.
        return False
    return True


def restore_callbacks(saved: dict[str, Any], learner: Learner, callbacks: Sequence[Callback]) -> None:
    """Give callbacks back what they saved, as Lightning would."""
    learner.trainer.callback_metrics.update(saved["metrics"])
    for callback in callbacks:
        callback.on_load_checkpoint(learner.trainer, learner, saved)
        if callback.state_key in saved["callbacks"]:
            callback.load_state_dict(saved["callbacks"][callback.state_key])
    if absent := saved["callbacks"].keys() - {callback.state_key for callback in callbacks}:
        notice(f"This run began with callbacks that it now lacks: {', '.join(sorted(absent))}.")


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
        parsed |= {"trained": state.get("trained", []), "lightning": state.get("lightning")}  # Not in version 1.
        return parsed | {name: state[name] for name in ("weights", "optimizer", "precision", "carried")}
    except (KeyError, TypeError, ValueError) as error:
        raise DataError(f"{path} is damaged: {type(error).__name__}: {error}") from error
