"""`seqlab train` as a Hydra application."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar
from unittest import mock

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from framework.artifacts.run_folder import RECORD, SWEEP_RECORD, Run
from framework.core.errors import ConfigError, Stopped
from framework.core.plugins import load_plugins
from framework.experiments import runs, sweeps
from framework.experiments.catalog import CONF
from framework.experiments.composition import Request, explained, plan_composed
from framework.experiments.overrides import key_of
from framework.experiments.resolution import absolute
from framework.training.processes import launched_by_cluster


class Outcome:
    """The folder that a run or a sweep ended up in. `hydra.main` hands nothing back."""

    folder: ClassVar[Path | None] = None


def named_folder(config: DictConfig, hydra_node: Any) -> Path | None:
    """`run_dir`, or the folder that the user gave Hydra instead."""
    key = "hydra.sweep.dir" if hydra_node.mode == RunMode.MULTIRUN else "hydra.run.dir"
    typed = any(key_of(override) == key for override in hydra_node.overrides.hydra)
    name = config.run_dir or (hydra_node[key.split(".")[1]].dir if typed else None)
    return Path(absolute(str(name))) if name else None


def job(config: DictConfig) -> float | None:
    """What Hydra runs, here or in a launcher's process. It returns the monitored metric."""
    load_plugins(config.plugins or ())
    node = HydraConfig.get()
    if node.mode != RunMode.MULTIRUN:
        plan = plan_composed(config, node)
        plan.refuse_unused()
        folder = named_folder(config, node)
        plan.config["run_dir"] = folder and str(folder)
        run = runs.start(plan)
        Outcome.folder = run.dir if (run.dir / RECORD).exists() else None
        return None

    run = Run(Path(node.runtime.output_dir))
    if not (run.dir / RECORD).exists():  # Another package's sweeper has planned nothing.
        folder = Outcome.folder = named_folder(config, node) or run.dir.parent
        if not (folder / SWEEP_RECORD).exists():
            sweeps.create_sweep(folder, sweeper=node.runtime.choices["hydra/sweeper"])
        run = runs.create(plan_composed(config, node), folder / str(node.job.num))
    if node.runtime.choices["hydra/launcher"] == "basic":
        return sweeps.attempt(run, run.config)
    with suppress(Stopped):  # It is recorded, and the process that started the sweep will say so.
        return None if run.asked_to_stop else sweeps.attempt(run, run.config)
    return None


def run_application(request: Request, flags: Sequence[str]) -> Path | None:
    """Hand the command line to Hydra. Returns the folder of the run or sweep, if there was one."""
    if "--multirun" in flags and launched_by_cluster():
        raise ConfigError("A sweep starts its own processes. Run it without torchrun or srun.")
    config_dir = ["--config-dir", str(request.config_dir)] if request.config_dir else []
    Outcome.folder = None
    # Hydra reads sys.argv, and prints errors itself unless this variable is set.
    arguments = mock.patch.object(sys, "argv", ["seqlab train", *request.overrides, *config_dir, *flags])
    with arguments, mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"), explained():
        hydra.main(str(CONF), "config", version_base="1.3")(job)()
    return Outcome.folder
