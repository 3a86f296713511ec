"""Hydra sweepers that check every trial before the first one runs. Hydra finds them in `hydra_plugins`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

from framework import runs
from framework.config.catalog import groups
from framework.config.hydra_private import grid_of
from framework.config.overrides import for_hydra
from framework.core.errors import ConfigError
from framework.core.messages import counted, notice, say
from framework.core.options import Count, check_value
from framework.sweeps.application import named_folder
from framework.sweeps.execution import Outcome
from framework.sweeps.launching import Dispatcher
from framework.sweeps.planning import Candidate, vet
from framework.sweeps.trials import add_trials, create_sweep, stoppable


class PlanningSweeper:
    """What every sweeper does: read the search space, plan trials, and launch them in folders of their own."""

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        self.params = params or {}

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        """Called by Hydra before `sweep`."""
        self.hydra_context, self.task_function, self.config = hydra_context, task_function, config

    def space(self, arguments: Sequence[str]) -> list[Override]:
        """The overrides of `hydra.sweeper.params` and of the command line, which wins."""
        from_file = [for_hydra(f"{key}={value}", groups()) for key, value in self.params.items()]
        parsed = OverridesParser.create(self.hydra_context.config_loader).parse_overrides([*from_file, *arguments])
        if any(override.key_or_group == "run_dir" and override.is_sweep_override() for override in parsed):
            raise ConfigError("run_dir: in a sweep it names the one folder that holds all trials.")
        return list({override.get_key_element(): override for override in parsed}.values())

    def compose(self, overrides: list[str]) -> DictConfig:
        """Hydra's config for one trial."""
        return self.hydra_context.config_loader.load_sweep_config(self.config, overrides)

    def open(self, **facts: Any) -> Path:
        """Make the sweep's folder, with these facts in its record, and the launcher."""
        self.folder = named_folder(self.config, self.config.hydra) or runs.new_folder("sweep")
        self.dispatcher = Dispatcher.open(self.hydra_context, self.task_function, self.config, self.folder)
        create_sweep(self.folder, launcher=self.dispatcher.record, **facts)
        Outcome.folder = self.folder
        return self.folder

    def stoppable(self) -> AbstractContextManager[None]:
        """The context in which to launch."""
        return stoppable(self.folder, self.config.plugins, self.dispatcher.elsewhere)


class GridSweeper(PlanningSweeper):
    """Every combination, in batches of at most `max_batch_size`."""

    def __init__(self, max_batch_size: int | None = None, params: dict[str, Any] | None = None) -> None:
        super().__init__(params)
        self.max_batch_size = check_value("hydra.sweeper.max_batch_size", Count | None, max_batch_size)

    def sweep(self, arguments: list[str]) -> None:
        """Called by Hydra with the command line's overrides."""
        space = self.space(arguments)
        for override in space:
            if override.is_interval_sweep():
                raise ConfigError(
                    f"{override.key_or_group}: a grid cannot cover an interval. List the values, or add "
                    "hydra/sweeper=optuna."
                )
        candidates = [trial for overrides in grid_of(space) for trial in self._folds_of(overrides)]
        vet(candidates)
        distinct: dict[str, Candidate] = {}
        for candidate in candidates:
            distinct.setdefault(candidate.fingerprint, candidate)
        folder = self.open(sweeper="grid")
        if repeats := len(candidates) - len(distinct):
            notice(f"{repeats} of {len(candidates)} combinations repeat another, and run only once.")
        say(f"Sweeping {counted(len(distinct), 'trial')} in {runs.shown(folder)}")
        swept = [override.key_or_group for override in space if override.is_sweep_override()]
        trials = add_trials(folder, list(distinct.values()), [*swept, "data.fold"])
        with self.stoppable():
            self.dispatcher.run(trials, self.max_batch_size)

    def _folds_of(self, overrides: Sequence[str]) -> list[Candidate]:
        whole = Candidate.of(overrides, self.compose)
        folds = whole.plan.open_folds if whole.plan else ()
        return [Candidate.of([*overrides, f"++data.fold={fold}"], self.compose) for fold in folds] or [whole]
