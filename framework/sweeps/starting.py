"""Starting a sweep. Every trial is checked before the first one runs."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from hydra.core.hydra_config import HydraConfig
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from framework import runs
from framework.config.application import named_folder
from framework.config.catalog import CONF, groups
from framework.config.composition import Request, explained, plan_composed
from framework.config.overrides import for_hydra
from framework.core.errors import ConfigError, suggest
from framework.core.messages import notice, say
from framework.core.options import Count, check_value
from framework.store.run_folder import SWEEP_RECORD, Run
from framework.sweeps.execution import TrialJob
from framework.sweeps.launching import Dispatcher, require_launcher
from framework.sweeps.planning import Planner
from framework.sweeps.scheduler import run_trials, stoppable
from framework.sweeps.search import SweepSearch
from framework.sweeps.trials import create_sweep
from framework.training.processes import launched_by_cluster

# Each is imported when it is chosen, since Optuna is an extra.
_SEARCHES = {"grid": ("grid", "GridSearch"), "fair": ("fair", "FairSearch"), "optuna": ("adaptive", "AdaptiveSearch")}


def search_class(name: str) -> type[SweepSearch]:
    """The search that `hydra/sweeper=` or a sweep's record names."""
    if name not in _SEARCHES:
        raise ConfigError(f'hydra.sweeper.search: there is no search "{name}". {suggest(name, _SEARCHES)}')
    module, attribute = _SEARCHES[name]
    found: type[SweepSearch] = vars(importlib.import_module(f"framework.sweeps.{module}"))[attribute]
    return found


def start_sweep(request: Request) -> Path | None:
    """Run a sweep, and return its folder. That is unknown if another package's sweeper ran all trials elsewhere."""
    if launched_by_cluster():
        raise ConfigError("A sweep starts its own processes. Run it without torchrun or srun.")
    require_launcher(request.overrides)
    job = _UnplannedJob()
    with explained():
        result = request.hydra.multirun(request.name, job, [*request.overrides, "hydra.mode=MULTIRUN"])
    return result if isinstance(result, Path) else job.folder


def sweep(context: HydraContext, config: DictConfig, arguments: Sequence[str]) -> Path:
    """What seqlab's own sweepers do when Hydra calls them with the command line's overrides."""
    options: Any = OmegaConf.to_container(config.hydra.sweeper, resolve=True)
    name, params, _ = options.pop("search"), options.pop("params") or {}, options.pop("_target_")
    batch_size = check_value("hydra.sweeper.max_batch_size", Count | None, options.pop("max_batch_size", None))
    loader, from_file = context.config_loader, [for_hydra(f"{key}={value}", groups()) for key, value in params.items()]
    check_value("hydra.sweeper.prune", bool, options.get("prune", True))
    sources = {source.provider: source.path for source in config.hydra.runtime.config_sources}
    options |= {
        "overrides": [*from_file, *arguments],
        "subdir": cast(dict[str, str], OmegaConf.to_container(config.hydra.sweep))["subdir"],
        "config_name": config.hydra.job.config_name,
        "config_dirs": [sources["command-line"]] if "command-line" in sources else [],
        "config_path": None if Path(sources["main"]) == CONF else sources["main"],
        "started_in": str(Path.cwd()),
    }
    planner = Planner(lambda overrides: loader.load_sweep_config(config, overrides), Path.cwd())
    search = search_class(name)(options, loader, planner)
    intent = search.check()
    folder = named_folder(config, config.hydra) or runs.new_folder("sweep")
    dispatcher = Dispatcher.open(context, TrialJob(()), config, folder)
    dispatcher.batch_size = batch_size
    create_sweep(folder, launcher=dispatcher.record, sweeper=name, search=options)
    say(f"{intent} in {runs.shown(folder)}")
    with stoppable(folder, config.plugins, dispatcher.elsewhere):
        run_trials(folder, search, dispatcher.run, dispatcher.at_once)
    return folder


class _UnplannedJob(TrialJob):
    """For another package's sweeper, which has made no folders."""

    def __init__(self) -> None:
        super().__init__(())
        self.folder: Path | None = None

    def trial(self, config: DictConfig) -> Run:
        node = HydraConfig.get()
        folder = self.folder = named_folder(config, node) or Path(node.runtime.output_dir).parent
        try:
            create_sweep(folder, sweeper=node.runtime.choices["hydra/sweeper"])
        except ConfigError:
            if not (folder / SWEEP_RECORD).exists():  # Otherwise another of its trials was first.
                raise
        plan = plan_composed(config, node)
        for reason in plan.unused.values():
            notice(reason)
        return runs.create(plan, folder / str(node.job.num))
