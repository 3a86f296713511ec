"""Which devices and machines a run uses."""

import os
from typing import Any

import lightning
import torch
from lightning.pytorch.accelerators import AcceleratorRegistry
from lightning.pytorch.plugins import ClusterEnvironment
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import SingleDeviceStrategy

from framework.core.errors import ConfigError
from framework.nn.processor import onednn_in_float32
from framework.training.processes import cluster, cluster_shape, is_worker
from framework.training.settings import TrainerOptions

_MOST_CPU_PROCESSES = max(8, os.cpu_count() or 1)


def refuse_absent(accelerator: str) -> None:
    """An accelerator that Lightning or a plug-in has registered may still not be in this machine."""
    if accelerator in AcceleratorRegistry and not _is_present(accelerator):
        present = ", ".join(filter(_is_present, sorted(AcceleratorRegistry)))
        raise ConfigError(
            f'trainer: this machine has no accelerator "{accelerator}", or lacks its library. '
            f"Set trainer.accelerator to one that it has: {present}."
        )


def _is_present(accelerator: str) -> bool:
    return AcceleratorRegistry[accelerator]["accelerator"].is_available()


def root_device(trainer: lightning.Trainer, devices: int | list[int] | str) -> torch.device:
    """This process's device. With one device of a plug-in's accelerator, Lightning itself would take the CPU."""
    if type(trainer.strategy) is not SingleDeviceStrategy:
        return trainer.strategy.root_device
    accelerator = trainer.accelerator
    chosen = accelerator.parse_devices(1 if devices == "auto" else devices)
    return torch.device(accelerator.get_parallel_devices(chosen)[0])


def environment() -> ClusterEnvironment:
    """How Lightning learns of the other processes."""
    if cluster() == "slurm":
        return SLURMEnvironment(auto_requeue=False)
    return TorchElasticEnvironment() if cluster() else LightningEnvironment()


def layout(options: TrainerOptions) -> dict[str, Any]:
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


def refuse_too_many(trainer: lightning.Trainer) -> None:
    """A slip in `trainer.devices` must not start thousands of processes."""
    if trainer.strategy.root_device.type == "cpu" and trainer.num_devices > _MOST_CPU_PROCESSES and not is_worker():
        raise ConfigError(f"trainer.devices: on this CPU at most {_MOST_CPU_PROCESSES} processes can train together.")


def describe_devices(trainer: lightning.Trainer, fast: bool = True) -> str:
    """The hardware in words."""
    device = trainer.strategy.root_device
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()
    words = [name, f"{trainer.world_size} processes"] if trainer.world_size > 1 else [name]
    if device.type == "cpu" and fast and onednn_in_float32():
        words.append("large products by oneDNN")
    if trainer.precision != "32-true":
        words.append(trainer.precision)
    return ", ".join(words)
