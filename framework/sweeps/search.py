"""What the searches behind `hydra/sweeper=` have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override

from framework.config.composition import explained
from framework.core.errors import ConfigError
from framework.store.run_folder import Run
from framework.sweeps.planning import Planner
from framework.sweeps.trials import Proposal


class SweepSearch(ABC):
    """A search over the `overrides` among its `options`. The sweep's record keeps those, to make it again."""

    def __init__(self, options: dict[str, Any], loader: ConfigLoader | None, plan: Planner) -> None:
        self.options, self.loader, self.plan = options, loader, plan
        self.overrides = self.parse(options["overrides"])

    def parse(self, lines: Sequence[str]) -> list[Override]:
        """Overrides in Hydra's grammar, of which the last for each key counts."""
        with explained():
            parsed = OverridesParser.create(self.loader).parse_overrides(list(lines))
        if any(override.key_or_group == "run_dir" and override.is_sweep_override() for override in parsed):
            raise ConfigError("run_dir: in a sweep it names the one folder that holds all trials.")
        return list({override.get_key_element(): override for override in parsed}.values())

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


def interval_of(override: Override) -> tuple[float, float, bool]:
    """The ends of an `interval(...)`, and whether it has a log scale."""
    sweep = override.value()
    assert isinstance(sweep, IntervalSweep) and sweep.start is not None and sweep.end is not None
    log = "log" in sweep.tags
    if not (0 if log else -math.inf) < sweep.start < sweep.end < math.inf:
        start = ", from above 0 on a log scale" if log else ""
        raise ConfigError(f"{override.key_or_group}: an interval must rise{start}.")
    return sweep.start, sweep.end, log
