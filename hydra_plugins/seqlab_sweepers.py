"""Hydra takes sweepers only from this namespace, and imports it in every application.

So this stays light, and the real sweepers in `framework.sweeps` are imported only when one is used.
"""

import importlib
from typing import Any

from hydra.plugins.sweeper import Sweeper


class SeqlabSweeper(Sweeper):
    """Stands for the sweeper named by `search`."""

    _SEARCHES = {"grid": ("sweepers", "GridSweeper"), "optuna": ("adaptive", "OptunaSweeper")}  # noqa: RUF012

    def __init__(self, search: str, **options: Any) -> None:
        module, name = self._SEARCHES[search]
        self.sweeper = getattr(importlib.import_module(f"framework.sweeps.{module}"), name)(**options)

    def setup(self, **context: Any) -> None:
        self.sweeper.setup(**context)

    def sweep(self, arguments: list[str]) -> Any:
        return self.sweeper.sweep(arguments)
