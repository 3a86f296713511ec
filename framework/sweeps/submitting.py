"""Trials as submitit's jobs. Hydra's launcher gives up at the first job that dies, and keeps the others to itself."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from hydra.core.singleton import Singleton


def submit(launcher: Any, cluster: str, jobs: Sequence[list[str]], first: int) -> list[Any]:
    """Submit a job array that has the launcher run each list of overrides. `cluster` is `slurm` or `local`."""
    import submitit
    from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf

    shared = {field.name for field in fields(BaseQueueConf)}
    options = {name if name in shared else f"{cluster}_{name}": value for name, value in launcher.params.items()}
    retries = {name: options.pop(name) for name in list(options) if name.endswith("max_num_timeout")}
    executor = submitit.AutoExecutor(options.pop("submitit_folder"), cluster, **retries)
    executor.update_parameters(**options)
    state = Singleton.get_state()
    calls = [(job, "hydra.sweep.dir", number, str(number), state) for number, job in enumerate(jobs, first)]
    return executor.map_array(launcher, *zip(*calls, strict=True))
