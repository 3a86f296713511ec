"""Hydra takes sweepers only from this namespace, and imports it in every application.

So this stays light, and `framework.sweeps` is imported only when a sweep starts.
"""

from pathlib import Path

from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class SeqlabSweeper(Sweeper):
    """Runs the search that `hydra.sweeper.search` names, which reads its options from the config."""

    def __init__(self, **_: object) -> None:
        pass

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self.given = hydra_context, config

    def sweep(self, arguments: list[str]) -> Path:
        from framework.sweeps.starting import sweep

        return sweep(*self.given, arguments)
