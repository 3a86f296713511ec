"""`seqlab train` as a Hydra application."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from hydra import version
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from framework import runs
from framework.config.composition import Request, explained, plan_composed
from framework.config.hydra_private import show_hydra_help
from framework.config.overrides import key_of
from framework.config.resolution import Plan, SeveralFolds, absolute
from framework.core.errors import ConfigError, suggest
from framework.core.messages import notice
from framework.core.plugins import load_plugins
from framework.store.run_folder import RECORD, SWEEP_RECORD, Run
from framework.sweeps.execution import Outcome, run_trial
from framework.sweeps.launching import require_launcher
from framework.sweeps.trials import create_sweep
from framework.training.processes import launched_by_cluster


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
        run = runs.start(_single_plan(config, node))
        Outcome.folder = run.dir if (run.dir / RECORD).exists() else None
    except Exception as error:
        Outcome.error = error
    return None


def _single_plan(config: DictConfig, node: Any) -> Plan:
    plan = plan_composed(config, node)
    plan.refuse_unused()
    folder = named_folder(config, node)
    plan.config["run_dir"] = folder and str(folder)
    return plan


def _trial(config: DictConfig, node: Any) -> float | None:
    load_plugins(config.plugins or ())
    run = Run(Path(node.runtime.output_dir))
    if not (run.dir / RECORD).exists():  # Another package's sweeper has planned nothing.
        folder = Outcome.folder = named_folder(config, node) or run.dir.parent
        try:
            create_sweep(folder, sweeper=node.runtime.choices["hydra/sweeper"])
        except ConfigError:
            if not (folder / SWEEP_RECORD).exists():  # Otherwise another of its trials was first.
                raise
        plan = plan_composed(config, node)
        for reason in plan.unused.values():
            notice(reason)
        run = runs.create(plan, folder / str(node.job.num))
    return run_trial(run, run.config)


def run_application(request: Request, flags: Sequence[str]) -> Path | None:
    """Do what Hydra's flags ask, each given as `--name` or `--name=value`. Returns the folder of any run or sweep."""
    given = dict(flag.removeprefix("--").partition("=")[::2] for flag in flags)
    if len(asked := [f"--{name}" for name in ("run", "multirun", "cfg", "info") if name in given]) > 1:
        raise ConfigError(f"{' and '.join(asked)} do not go together. Give one of them.")
    require_launcher(request.overrides)
    version.setbase("1.3")
    hydra, name, overrides = request.hydra, request.name, request.overrides
    Outcome.folder, Outcome.error, Outcome.awaited = None, None, True
    with explained():
        if "hydra-help" in given:
            show_hydra_help(hydra, overrides)
        elif "info" in given:
            hydra.show_info(given["info"] or "all", name, overrides)
        elif given.get("cfg") == "job":
            _show_config(request, given.get("package"))
        elif "cfg" in given:
            hydra.show_cfg(name, overrides, given["cfg"], given.get("package"), "resolve" in given)
        elif "multirun" in given or hydra.get_mode(name, overrides) == RunMode.MULTIRUN:
            _sweep(request)
        else:
            hydra.run(name, job, overrides)
            if isinstance(Outcome.error, SeveralFolds):
                Outcome.error = None
                _sweep(request)
        if Outcome.error:
            raise Outcome.error
    return Outcome.folder


def _sweep(request: Request) -> None:
    if launched_by_cluster():
        raise ConfigError("A sweep starts its own processes. Run it without torchrun or srun.")
    request.hydra.multirun(request.name, job, [*request.overrides, "hydra.mode=MULTIRUN"])


def _show_config(request: Request, package: str | None) -> None:
    """The config as the run's `config.yaml` would have it, or one part of that."""
    composed = request.compose()
    HydraConfig.instance().set_config(composed)  # For a user's `${hydra:...}`.
    plan = _single_plan(composed, composed.hydra)
    for text in plan.notices:
        notice(text)
    shown: Any = plan.config
    for key in package.split(".") if package and package != "_global_" else ():
        known = shown if isinstance(shown, dict) else {}
        if key not in known:
            raise ConfigError(f'--package: the config has no "{package}". {suggest(key, known)}')
        shown = known[key]
    print(yaml.safe_dump(shown, allow_unicode=True, sort_keys=False).removesuffix("...\n"), end="")
