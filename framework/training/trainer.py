"""Lightning's Trainer for a run of `seqlab train`."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import lightning
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.strategies import ModelParallelStrategy

from framework.core.errors import ConfigError
from framework.io.storage import cache_folder
from framework.training import devices
from framework.training.job import Job
from framework.training.precision import choose_precision
from framework.training.processes import is_worker


def make_trainer(
    job: Job, callbacks: Sequence[Any] = (), loggers: Sequence[Any] = (), **limits: int
) -> lightning.Trainer:
    """A Trainer for the job's hardware. A `ControlCallback` among the callbacks says when it validates and stops."""
    options, layout = job.options, devices.layout(job.options)
    arguments: dict[str, Any] = {"enable_model_summary": False, "max_epochs": -1} | job.lightning_arguments | layout
    # Whichever way to start processes the strategy names, `processes` has started them or will.
    finds_unused = arguments.pop("strategy", "auto").endswith("find_unused_parameters_true")
    if is_worker() and finds_unused:
        arguments["strategy"] = "ddp_find_unused_parameters_true"
    # Under Slurm, Lightning would load any hpc_ckpt_*.ckpt that it finds in this folder.
    arguments["default_root_dir"] = cache_folder() / "lightning"
    arguments |= {"enable_checkpointing": any(isinstance(callback, Checkpoint) for callback in callbacks)}
    arguments |= {"enable_progress_bar": any(isinstance(callback, ProgressBar) for callback in callbacks)}
    for name in ("accelerator", "accumulate_grad_batches", "num_sanity_val_steps", "log_every_n_steps"):
        arguments[name] = getattr(options, name)
    if options.val_check_interval not in (None, 1.0) or options.check_val_every_n_epoch != 1:
        arguments["check_val_every_n_epoch"] = None  # Monitoring callbacks then act on validations, not on epochs.

    def trainer(precision: Any, **more: Any) -> lightning.Trainer:
        return lightning.Trainer(precision=precision, plugins=[devices.environment()], **arguments | more)

    try:
        probe = trainer("32-true", logger=False)
        if job.sharded and probe.world_size == 1:
            raise ValueError("strategy=fsdp shares a model among several devices. Set trainer.devices to 2 or more.")
        if job.sharded and is_worker():
            arguments["strategy"] = ModelParallelStrategy(data_parallel_size=probe.world_size, tensor_parallel_size=1)
        precision = choose_precision(options.precision, probe.strategy.root_device.type)
        made = trainer(precision, callbacks=list(callbacks), logger=list(loggers) or False, **limits)
    except (MisconfigurationException, RuntimeError, ValueError, TypeError) as error:
        raise ConfigError(f"trainer: {error}") from None
    devices.refuse_too_many(made)
    return made


@contextmanager
def lightning_scope() -> Iterator[None]:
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
