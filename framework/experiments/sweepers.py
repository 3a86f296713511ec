"""Hydra sweepers that check every trial before the first one runs. Hydra finds them in `hydra_plugins`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_launcher import BasicLauncher
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

from framework.artifacts.run_folder import Run
from framework.core.messages import counted, notice, say
from framework.experiments import runs, sweeps
from framework.experiments.application import Outcome, named_folder
from framework.experiments.catalog import GROUPS
from framework.experiments.composition import plan_composed
from framework.experiments.overrides import for_hydra, quoted
from framework.experiments.resolution import Plan


class PlanningSweeper:
    """What every sweeper does: read the search space, plan trials, and launch them in folders of their own."""

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        self.params = params or {}

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        """Called by Hydra before `sweep`."""
        self.hydra_context, self.task_function, self.config = hydra_context, task_function, config

    def space(self, arguments: Sequence[str]) -> list[Override]:
        """The overrides of `hydra.sweeper.params` and of the command line, which wins."""
        from_file = [for_hydra(f"{key}={value}", GROUPS) for key, value in self.params.items()]
        parsed = OverridesParser.create(self.hydra_context.config_loader).parse_overrides([*from_file, *arguments])
        return list({override.get_key_element(): override for override in parsed}.values())

    def plan(self, overrides: Sequence[str]) -> Plan:
        """Compose and check one trial."""
        composed = self.hydra_context.config_loader.load_sweep_config(self.config, list(overrides))
        return plan_composed(composed, composed.hydra)

    def open(self, **facts: Any) -> Path:
        """Make the sweep's folder and the launcher."""
        self.folder = Outcome.folder = named_folder(self.config, self.config.hydra) or runs.new_folder("sweep")
        sweeps.create_sweep(self.folder, **facts)
        self.config.hydra.sweep.dir = str(self.folder).replace("${", r"\${")
        self.launcher = Plugins.instance().instantiate_launcher(self.hydra_context, self.task_function, self.config)
        return self.folder

    def stoppable(self) -> Any:
        """The context in which to launch."""
        elsewhere = not isinstance(self.launcher, BasicLauncher)
        return sweeps.stoppable(self.folder, self.config.plugins, elsewhere)

    def launch(self, trials: Sequence[tuple[Run, Sequence[str]]], first_number: int) -> None:
        """Run trials, each given with the overrides that it was planned from."""
        jobs = [
            [*overrides, f"hydra.sweep.dir={quoted(str(self.folder))}", f"hydra.sweep.subdir={quoted(run.dir.name)}"]
            for run, overrides in trials
        ]
        for result in self.launcher.launch(jobs, initial_job_idx=first_number):
            _ = result.return_value  # Raises what went wrong outside a trial's own training.


class GridSweeper(PlanningSweeper):
    """Every combination, in batches of at most `max_batch_size`."""

    def __init__(self, max_batch_size: int | None = None, params: dict[str, Any] | None = None) -> None:
        super().__init__(params)
        self.max_batch_size = max_batch_size

    def sweep(self, arguments: list[str]) -> None:
        """Called by Hydra with the command line's overrides."""
        space = self.space(arguments)
        (grid,) = BasicSweeper.split_arguments(space, None)
        planned = [(self.plan(overrides), overrides) for overrides in grid]
        sweeps.refuse_unused_by_all([plan for plan, _ in planned])
        distinct: dict[str, tuple[Plan, list[str]]] = {}
        for plan, overrides in planned:
            distinct.setdefault(sweeps.fingerprint(plan), (plan, overrides))
        folder = self.open(sweeper="grid")
        for text in dict.fromkeys(text for plan, _ in planned for text in plan.notices):
            notice(text)
        if len(distinct) < len(planned):
            notice(f"{len(planned) - len(distinct)} of {len(planned)} combinations repeat another, and run only once.")
        swept = [override.key_or_group for override in space if override.is_sweep_override()]
        trials = [
            (sweeps.add_trial(folder, number, plan, swept), overrides)
            for number, (plan, overrides) in enumerate(distinct.values())
        ]
        say(f"Sweeping {counted(len(trials), 'trial')} in {runs.shown(folder)}")
        size = self.max_batch_size or len(trials)
        with self.stoppable():
            for start in range(0, len(trials), size):
                self.launch(trials[start : start + size], start)
