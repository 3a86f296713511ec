"""`seqlab train` as a Hydra application."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from pathlib import Path
from typing import Any, ClassVar, TextIO, cast
from unittest import mock

import hydra
import torch
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from framework import runs
from framework.artifacts.run_folder import RECORD, SWEEP_RECORD, Run
from framework.config.catalog import CONF
from framework.config.composition import Request, explained, plan_composed
from framework.config.overrides import key_of
from framework.config.resolution import absolute
from framework.core.errors import ConfigError, Stopped
from framework.core.extras import require
from framework.core.messages import notice
from framework.core.plugins import load_plugins
from framework.sweeps import trials as sweeps
from framework.sweeps.launching import THREADS
from framework.training.processes import launched_by_cluster

_LAUNCHERS = {
    **dict.fromkeys(("parallel", "joblib"), "joblib"),
    **dict.fromkeys(("slurm", "slurm_local", "submitit_slurm", "submitit_local"), "submitit"),
}


class Outcome:
    """The folder that a run or a sweep ended up in. `hydra.main` hands nothing back."""

    folder: ClassVar[Path | None] = None
    error: ClassVar[Exception | None] = None  # Raised past Hydra, which would put a line of its own before it.
    awaited: ClassVar[bool] = False  # Whether the command was typed in this process, and not in a worker's parent.


class _Prefixed(io.TextIOBase):
    """Whole lines under a trial's name, so that trials side by side can be told apart. It is no terminal."""

    def __init__(self, name: str, stream: TextIO) -> None:
        self.prefix, self.stream, self.begun = f"[{name}] ", stream, ""

    def write(self, text: str) -> int:
        *lines, self.begun = (self.begun + text).split("\n")
        self.stream.write("".join(f"{self.prefix}{line}\n" for line in lines if line))
        self.stream.flush()
        return len(text)


def named_folder(config: DictConfig, hydra_node: Any) -> Path | None:
    """`run_dir`, or the folder that the user gave Hydra instead."""
    key = "hydra.sweep.dir" if hydra_node.mode == RunMode.MULTIRUN else "hydra.run.dir"
    typed = any(key_of(override) == key for override in hydra_node.overrides.hydra)
    name = config.run_dir or (hydra_node[key.split(".")[1]].dir if typed else None)
    return Path(absolute(str(name))) if name else None


def job(config: DictConfig) -> float | None:
    """What Hydra runs, here or in a launcher's process. It returns the monitored metric."""
    node = HydraConfig.get()
    if node.mode == RunMode.MULTIRUN:
        return _trial(config, node)
    try:
        load_plugins(config.plugins or ())
        plan = plan_composed(config, node)
        plan.refuse_unused()
        folder = named_folder(config, node)
        plan.config["run_dir"] = folder and str(folder)
        run = runs.start(plan)
        Outcome.folder = run.dir if (run.dir / RECORD).exists() else None
    except Exception as error:
        Outcome.error = error
    return None


def _trial(config: DictConfig, node: Any) -> float | None:
    load_plugins(config.plugins or ())
    run = Run(Path(node.runtime.output_dir))
    if not (run.dir / RECORD).exists():  # Another package's sweeper has planned nothing.
        folder = Outcome.folder = named_folder(config, node) or run.dir.parent
        if not (folder / SWEEP_RECORD).exists():
            sweeps.create_sweep(folder, sweeper=node.runtime.choices["hydra/sweeper"])
        plan = plan_composed(config, node)
        for reason in plan.unused.values():
            notice(reason)
        run = runs.create(plan, folder / str(node.job.num))
    if Outcome.awaited:
        return sweeps.attempt_here(run, run.config)
    if THREADS in node.job.env_set:  # torch has read the variable already.
        torch.set_num_threads(int(node.job.env_set[THREADS]))
    # A stop is recorded, and the process that started the sweep will say so.
    with suppress(Stopped), redirect_stderr(cast(TextIO, _Prefixed(run.dir.name, sys.stderr))):
        return None if run.asked_to_stop else sweeps.attempt(run, run.config)
    return None


def run_application(request: Request, flags: Sequence[str]) -> Path | None:
    """Hand the command line to Hydra. Returns the folder of the run or sweep, if there was one."""
    if "--multirun" in flags and launched_by_cluster():
        raise ConfigError("A sweep starts its own processes. Run it without torchrun or srun.")
    config_dir = ["--config-dir", str(request.config_dir)] if request.config_dir else []
    for override in request.overrides:
        if key_of(override) == "hydra/launcher" and (package := _LAUNCHERS.get(override.partition("=")[2])):
            require(f"hydra_plugins.hydra_{package}_launcher", "sweeps", override)
    Outcome.folder, Outcome.error, Outcome.awaited = None, None, True
    # Hydra reads sys.argv, and prints errors itself unless this variable is set.
    arguments = mock.patch.object(sys, "argv", ["seqlab train", *request.overrides, *config_dir, *flags])
    with arguments, mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"), explained():
        hydra.main(str(CONF), "config", version_base="1.3")(job)()
        if Outcome.error:
            raise Outcome.error
    return Outcome.folder
