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
from lightning.fabric.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment
from lightning.fabric.utilities.exceptions import MisconfigurationException

from framework.core.errors import ConfigError
from framework.core.messages import notice
from framework.core.storage import cache_folder
from framework.training.job import Job
from framework.training.processes import cluster, cluster_shape, is_worker
from framework.training.settings import TrainerOptions

_PRECISIONS = {"32": "32-true", "16": "16-mixed", "bf16": "bf16-mixed"}
_MOST_CPU_PROCESSES = max(8, os.cpu_count() or 1)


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
    arguments |= {"accelerator": options.accelerator, **_layout(options)}
    # Whichever way to start processes the strategy names, `processes` has started them or will.
    finds_unused = arguments.pop("strategy", "auto").endswith("find_unused_parameters_true")
    if is_worker() and finds_unused:
        arguments["strategy"] = "ddp_find_unused_parameters_true"
    # Under Slurm, Lightning would load any hpc_ckpt_*.ckpt that it finds in the working folder.
    arguments["default_root_dir"] = cache_folder() / "lightning"
    arguments |= {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    arguments |= {"max_epochs": -1, "limit_val_batches": 0, "num_sanity_val_steps": 0}
    arguments |= {"use_distributed_sampler": False, "reload_dataloaders_every_n_epochs": 1}
    arguments["accumulate_grad_batches"] = options.accumulate_grad_batches

    def trainer(precision: Any) -> lightning.Trainer:
        return lightning.Trainer(precision=precision, plugins=[_environment()], **arguments)

    try:
        device = trainer("32-true").strategy.root_device
        made = trainer(choose_precision(options.precision, device.type))
    except (MisconfigurationException, RuntimeError, ValueError, TypeError) as error:
        raise ConfigError(f"trainer: {error}") from None
    if device.type == "cpu" and made.num_devices > _MOST_CPU_PROCESSES and not is_worker():
        raise ConfigError(f"trainer.devices: on this CPU at most {_MOST_CPU_PROCESSES} processes can train together.")
    # Its SIGTERM handler exits with status 0, and makes a collective call that the other processes do not expect.
    made._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]
    return made


def _environment() -> Any:
    if cluster() == "slurm":
        return SLURMEnvironment(auto_requeue=False)
    return TorchElasticEnvironment() if cluster() else LightningEnvironment()


def _layout(options: TrainerOptions) -> dict[str, Any]:
    """The machines and devices. A process that waited for others that nobody has started would hang."""
    devices = options.devices
    if not cluster():
        if options.num_nodes > 1:
            raise ConfigError(
                f"trainer.num_nodes={options.num_nodes} needs torchrun or Slurm's srun to start the processes. "
                "On one machine, set trainer.num_nodes=1."
            )
        return {"devices": devices, "num_nodes": 1}
    nodes, each = cluster_shape()
    listed = isinstance(devices, list)
    fits = len(devices) == each if isinstance(devices, list) else str(devices) in ("1", "-1", "auto", str(each))
    if not fits or options.num_nodes not in (1, nodes):
        raise ConfigError(
            f"trainer.devices={devices} and trainer.num_nodes={options.num_nodes} do not match what {cluster()} "
            f"has started. Set trainer.devices={each} and trainer.num_nodes={nodes}."
        )
    return {"devices": devices if listed else each, "num_nodes": nodes}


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
    logging.getLogger("lightning.pytorch.profilers").setLevel(logging.INFO)  # A report that was asked for.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"lightning\..*")
        warnings.filterwarnings("ignore", message=".*LeafSpec.*")
        warnings.filterwarnings("ignore", message="Grad strides do not match")  # Of a 1 x 1 convolution; harmless.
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
        trim_threshold, mmap_max = -1, -4  # From malloc.h.
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 512 << 20)
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    _flush_denormals(True)
    try:
        yield
    finally:
        _flush_denormals(False)
        torch.set_num_threads(before)


def _flush_denormals(flush: bool) -> None:
    """A vanishing gradient passes through numbers so small that some CPUs take a hundred cycles over each."""
    torch.set_flush_denormal(flush)
    # Each thread has the flag, and inherits it when it starts. So OpenMP's idle threads must start again.
    if os.name == "posix" and (end_threads := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None)):
        end_threads(1)
