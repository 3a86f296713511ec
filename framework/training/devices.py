"""Setting Lightning up for the hardware that is there."""

import ctypes
import logging
import os
import platform
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import lightning
import torch
from lightning.fabric.plugins.environments import LightningEnvironment
from lightning.fabric.utilities.exceptions import MisconfigurationException

from framework.core.errors import ConfigError
from framework.core.messages import notice
from framework.training.job import Job
from framework.training.processes import launched_by_cluster

_PRECISIONS = {"32": "32-true", "16": "16-mixed", "bf16": "bf16-mixed"}


def mixed_precisions(device: str) -> list[str]:
    """The mixed precisions that a kind of device computes natively, best first."""
    if device == "cuda":
        return ["bf16-mixed"] * torch.cuda.is_bf16_supported(including_emulation=False) + ["16-mixed"]
    if device == "cpu":
        return ["bf16-mixed"] * (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
    return ["16-mixed"] * (device == "mps")


def choose_precision(wanted: str | int, device: str) -> str:
    """Emulated half precision can be 80 times slower than float32, so it is never used."""
    name, native = _PRECISIONS.get(str(wanted), str(wanted)), mixed_precisions(device)
    if name == "auto":
        return native[0] if device == "cuda" else "32-true"
    if name != "32-true" and name not in native:
        notice(f"trainer.precision={wanted}: this {device} lacks it, so training is in 32-true.")
        return "32-true"
    return name


def make_trainer(job: Job) -> lightning.Trainer:
    """A Trainer that only runs steps: the conductor validates, saves and stops."""
    options = job.options
    arguments: dict[str, Any] = {"enable_model_summary": False} | job.lightning_arguments
    arguments |= {"accelerator": options.accelerator, "devices": options.devices, "num_nodes": options.num_nodes}
    if "LOCAL_WORLD_SIZE" in os.environ and (options.devices, options.num_nodes) == (1, 1):  # As torchrun says.
        local = int(os.environ["LOCAL_WORLD_SIZE"])
        arguments |= {"devices": local, "num_nodes": int(os.environ["WORLD_SIZE"]) // local}
    if str(arguments.get("strategy")).startswith(("ddp_spawn", "ddp_fork", "ddp_notebook")):
        arguments["strategy"] = "ddp"  # The workers are started by `processes`, in a sweep or a notebook too.
    arguments |= {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    arguments |= {"max_epochs": -1, "limit_val_batches": 0, "num_sanity_val_steps": 0}
    arguments |= {"use_distributed_sampler": False, "reload_dataloaders_every_n_epochs": 1}
    arguments["accumulate_grad_batches"] = options.accumulate_grad_batches

    def trainer(precision: Any) -> lightning.Trainer:
        plugins: Any = None if launched_by_cluster() else [LightningEnvironment()]
        return lightning.Trainer(precision=precision, plugins=plugins, **arguments)

    try:
        return trainer(choose_precision(options.precision, trainer("32-true").strategy.root_device.type))
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise ConfigError(f"trainer: {error}") from None


def describe_devices(trainer: lightning.Trainer) -> str:
    """The hardware in words."""
    device = trainer.strategy.root_device
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()
    words = [name, f"{trainer.world_size} processes"] if trainer.world_size > 1 else [name]
    return ", ".join(words + [trainer.precision] * (trainer.precision != "32-true"))


@contextmanager
def calm_lightning() -> Iterator[None]:
    """Hide Lightning's advice, which is about arguments that the user did not choose."""
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"lightning\..*")
        warnings.filterwarnings("ignore", message=".*LeafSpec.*")
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)


@contextmanager
def tuned_cpu(threads: int | None) -> Iterator[None]:
    """Set the threads, and keep the allocator from handing each step's memory back to the system."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # From malloc.h.
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 512 << 20)
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
