"""Lightning's Trainer for a run of `seqlab train`."""

import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import lightning
import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Callback, Checkpoint, ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.strategies import ModelParallelStrategy, SingleDeviceStrategy, Strategy, XLAStrategy

from framework.core.errors import ConfigError
from framework.io.storage import cache_folder
from framework.training import devices
from framework.training.job import Job
from framework.training.precision import choose_precision
from framework.training.processes import is_worker

# Lightning's advice is about arguments that the user did not choose, but a profiler's report was asked for.
_LOG_LEVELS = {
    "lightning.pytorch": logging.ERROR,
    "lightning.fabric": logging.ERROR,
    "lightning.pytorch.profilers": logging.INFO,
}
_CUBLAS = "CUBLAS_WORKSPACE_CONFIG"


def make_trainer(
    job: Job, callbacks: Sequence[Callback] = (), loggers: Sequence[Logger] = (), **limits: int
) -> lightning.Trainer:
    """A Trainer for the job's hardware. A `ControlCallback` among the callbacks says when it validates and stops."""
    options = job.options
    devices.refuse_absent(options.accelerator)
    arguments: dict[str, Any] = {"enable_model_summary": False, "max_epochs": -1} | job.lightning_arguments
    arguments |= devices.layout(options) | {
        "accelerator": options.accelerator,
        "strategy": "auto",  # Whichever way to start processes the config names, `processes` starts them.
        "accumulate_grad_batches": options.accumulate_grad_batches,
        "num_sanity_val_steps": options.num_sanity_val_steps,
        "log_every_n_steps": options.log_every_n_steps,
        # Under Slurm, Lightning would load any hpc_ckpt_*.ckpt that it finds in this folder.
        "default_root_dir": cache_folder() / "lightning",
        "enable_checkpointing": any(isinstance(callback, Checkpoint) for callback in callbacks),
        "enable_progress_bar": any(isinstance(callback, ProgressBar) for callback in callbacks),
    }
    if options.val_check_interval not in (None, 1.0) or options.check_val_every_n_epoch != 1:
        arguments["check_val_every_n_epoch"] = None  # Monitoring callbacks then act on validations, not on epochs.
    try:
        probe = lightning.Trainer(plugins=[devices.environment()], logger=False, **arguments)
        device = devices.root_device(probe, arguments["devices"])
        precision: Any = choose_precision("32-true" if job.small_steps else options.precision, device.type)
        if job.sharded and precision == "16-mixed":
            raise ValueError("strategy=fsdp cannot train in 16-mixed. Set trainer.precision to auto or 32-true.")
        # Given only its name, Lightning would set mixed precision up for CUDA on a plug-in's device.
        mixed = [] if precision == "32-true" else [MixedPrecision(precision, device.type)]
        arguments |= {"strategy": _strategy(job, probe, device), "plugins": [devices.environment(), *mixed]}
        arguments |= limits
        made = lightning.Trainer(callbacks=list(callbacks), logger=list(loggers) or False, **arguments)
    except (MisconfigurationException, RuntimeError, ValueError, TypeError) as error:
        raise ConfigError(f"trainer: {error}") from None
    devices.refuse_too_many(made)
    return made


def _strategy(job: Job, probe: lightning.Trainer, device: torch.device) -> Strategy | str:
    """The strategy for the devices that `probe` has found."""
    if isinstance(probe.strategy, XLAStrategy):  # It can only start its processes itself.
        raise ValueError("seqlab trains on one TPU core, not on several. Set trainer.devices=1.")
    if job.sharded and probe.world_size == 1:
        raise ValueError("strategy=fsdp shares a model among several devices. Set trainer.devices to 2 or more.")
    if job.sharded and is_worker():
        return ModelParallelStrategy(data_parallel_size=probe.world_size, tensor_parallel_size=1)
    if is_worker() and job.lightning_arguments.get("strategy", "").endswith("find_unused_parameters_true"):
        return "ddp_find_unused_parameters_true"
    return SingleDeviceStrategy(device) if type(probe.strategy) is SingleDeviceStrategy else "auto"


@contextmanager
def lightning_scope() -> Iterator[None]:
    """Inside, Lightning is quiet. Afterwards, what a Trainer's `deterministic` and `benchmark` have set is undone."""
    with warnings.catch_warnings(), ExitStack() as undo:
        warnings.filterwarnings("ignore", module=r"lightning\..*")
        warnings.filterwarnings("ignore", message=".*LeafSpec.*")
        warnings.filterwarnings("ignore", message="Grad strides do not match")  # Of a 1 x 1 convolution; harmless.
        for name, level in _LOG_LEVELS.items():
            logger = logging.getLogger(name)
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(level)
        undo.callback(torch.set_deterministic_debug_mode, torch.get_deterministic_debug_mode())
        undo.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
        if _CUBLAS in os.environ:
            undo.callback(os.environ.update, {_CUBLAS: os.environ[_CUBLAS]})
        else:
            undo.callback(os.environ.pop, _CUBLAS, None)
        yield
