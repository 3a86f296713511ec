"""What the searches behind `hydra/sweeper=` have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override

from framework.core.errors import ConfigError
from framework.store.run_folder import Run
from framework.sweeps.planning import Planner
from framework.sweeps.trials import Proposal


class SweepSearch(ABC):
    """A search over typed overrides. The sweep's record keeps its `options`, and it is made again from those."""

    def __init__(self, options: dict[str, Any], overrides: Sequence[Override], plan: Planner) -> None:
        self.options, self.overrides, self.plan = options, overrides, plan

    @abstractmethod
    def check(self) -> str:
        """Refuse a search that cannot work, before it has a folder. Returns what it will do, in a few words."""

    @abstractmethod
    def propose(self, trials: Sequence[Run], at_once: int | None) -> list[Proposal]:
        """As the scheduler's `Search` says."""

    @staticmethod
    @abstractmethod
    def is_complete(options: dict[str, Any], trials: Sequence[Run]) -> bool:
        """Whether nothing is left to propose, as far as the records alone show."""


def parse_space(loader: ConfigLoader, lines: Sequence[str]) -> list[Override]:
    """Overrides in Hydra's grammar, of which the last for each key counts."""
    parsed = OverridesParser.create(loader).parse_overrides(list(lines))
    if any(override.key_or_group == "run_dir" and override.is_sweep_override() for override in parsed):
        raise ConfigError("run_dir: in a sweep it names the one folder that holds all trials.")
    return list({override.get_key_element(): override for override in parsed}.values())
