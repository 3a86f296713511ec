"""`seqlab train` as a Hydra application: its flags, and one run inside a Hydra job."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from hydra import version
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from framework.config.composition import Request, explained, plan_composed
from framework.config.hydra_private import show_hydra_help
from framework.config.overrides import key_of
from framework.config.resolution import Plan, absolute
from framework.core.errors import ConfigError, suggest
from framework.core.messages import notice
from framework.core.plugins import load_plugins

T = TypeVar("T")

version.setbase("1.3")


def show_what_is_asked(request: Request, flags: Mapping[str, Any]) -> bool:
    """Obey those of Hydra's flags that only print something. Returns whether there was one."""
    if len(asked := [f"--{name}" for name in ("run", "multirun", "cfg", "info") if name in flags]) > 1:
        raise ConfigError(f"{' and '.join(asked)} do not go together. Give one of them.")
    hydra, name, overrides = request.hydra, request.name, request.overrides
    with explained():
        if "hydra-help" in flags:
            show_hydra_help(hydra, overrides)
        elif "info" in flags:
            hydra.show_info("all" if flags["info"] is True else flags["info"], name, overrides)
        elif flags.get("cfg") == "job":
            _show_config(request, flags.get("package"))
        elif "cfg" in flags:
            hydra.show_cfg(name, overrides, flags["cfg"], flags.get("package"), "resolve" in flags)
        else:
            return False
    return True


def is_sweep(request: Request) -> bool:
    """Whether the config asks for a sweep, with `hydra.mode`."""
    with explained():
        return bool(request.hydra.get_mode(request.name, request.overrides) == RunMode.MULTIRUN)


def run_once(request: Request, start: Callable[[Plan], T]) -> T:
    """Call `start` inside a Hydra job, so that the user's `hydra.*` settings and callbacks apply."""

    def job(config: DictConfig) -> None:
        try:
            load_plugins(config.plugins or ())
            results.append(start(_single_plan(config, HydraConfig.get())))
        except Exception as error:  # It is raised past Hydra, which would put a line of its own before it.
            errors.append(error)

    results: list[T] = []
    errors: list[Exception] = []
    with explained():
        request.hydra.run(request.name, job, request.overrides)
        if errors:
            raise errors[0]
    return results[0]


def named_folder(config: DictConfig, hydra_node: Any) -> Path | None:
    """`run_dir`, or the folder that the user gave Hydra instead."""
    key = "hydra.sweep.dir" if hydra_node.mode == RunMode.MULTIRUN else "hydra.run.dir"
    name = config.run_dir
    if name in (None, "") and any(key_of(override) == key for override in hydra_node.overrides.hydra):
        name = hydra_node[key.split(".")[1]].dir
    return None if name in (None, "") else Path(absolute(str(name)))


def _single_plan(config: DictConfig, node: Any) -> Plan:
    plan = plan_composed(config, node)
    plan.refuse_unused()
    folder = named_folder(config, node)
    plan.config["run_dir"] = folder and str(folder)
    return plan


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
