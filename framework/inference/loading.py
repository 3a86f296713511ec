"""The network of a saved model or an export."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from framework.core.errors import ConfigError, DataError
from framework.inference import ctranslate
from framework.inference.onnx import OnnxBackend, OnnxModule
from framework.store.saved_model import WEIGHTS, SavedModel
from framework.tasks import Task
from framework.tasks.backends import Network

if TYPE_CHECKING:
    import torch


def load_network(saved: SavedModel, task: Task, device: str, fast: bool) -> Network:
    """A torch module, or the back end that runs an export."""
    if not saved.export:
        return _module(saved, task, fast).to(pick_device(device)).eval()
    if saved.export.get("format") == ctranslate.FOLDER:
        return ctranslate.CTranslate2Backend(saved.folder, task, device)
    return (OnnxModule if task.needs_tensors else OnnxBackend)(saved.folder, saved.export, device)


def _module(saved: SavedModel, task: Task, fast: bool) -> torch.nn.Module:
    import torch

    from framework.models.ensemble import Ensemble
    from framework.nn import set_fast
    from framework.store.weights import load_weights

    with torch.random.fork_rng(devices=[]):  # Loading should not disturb the caller's random numbers.
        module = set_fast(task.build(), fast)
    try:
        load_weights(module, saved.weights(), saved.folder / WEIGHTS)
    except DataError:
        trained, asked = saved.config["data"].get("max_length"), task.reader.settings().get("max_length")
        if not (trained and asked) or asked == trained:
            raise
        if asked > trained:
            raise ConfigError(f"data.max_length: this model has learned only {trained:,} positions.") from None
        return _module(saved, saved.task(), fast)  # It reads shorter inputs as it is.
    others = [_module(member, own, fast) for member, own in zip(saved.members, task.members, strict=True)]
    return Ensemble([module, *others], saved.manifest["shares"]) if others else module


def pick_device(name: str) -> torch.device:
    """Any device that torch, or a plug-in, can compute on here. `auto` is the accelerator if there is one."""
    import torch

    present = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto" or (name == "gpu" and present):
        return present or torch.device("cpu")
    try:
        device = import_module("torch_xla").device() if name in ("tpu", "xla") else torch.device(name)
        torch.zeros(1, device=device).tolist()
    except (RuntimeError, AssertionError, ImportError):  # Each kind of device is absent in its own way.
        offered = f"auto, cpu or {present.type}" if present else "auto or cpu"
        raise ConfigError(f'device: there is no "{name}" on this machine. Use {offered}.') from None
    return device
