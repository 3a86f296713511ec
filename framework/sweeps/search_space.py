"""Hydra's sweep syntax as the dimensions of an adaptive search."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hydra.core.override_parser.types import Override
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from framework.config.catalog import groups
from framework.core.errors import ConfigError
from framework.sweeps.search import interval_of

Point = dict[str, Any]  # For each searched key, a value of its distribution.


class Dimension:
    """One searched key. A list has no order, a `range` has one, and an `interval` has no gaps."""

    distribution: BaseDistribution
    probes: list[Any]  # Values to check before the search starts.

    def __init__(self, override: Override) -> None:
        self.key, self.prefixed = override.key_or_group, override.get_key_element()
        self.steps: list[str] = []
        if override.is_interval_sweep():
            low, high, log = interval_of(override)
            if isinstance(low, int) and isinstance(high, int):
                self.distribution, self.probes = IntDistribution(low, high, log=log), [low, high]
            else:
                self.distribution = FloatDistribution(low, high, log=log)
                self.probes = [low + share * (high - low) for share in (0.371, 0.629)]  # Not whole numbers.
            return
        values = list(dict.fromkeys(override.sweep_string_iterator()))
        if not values:
            raise ConfigError(f"{self.key}: there is no value to choose from.")
        if override.is_range_sweep():
            self.steps = sorted(values, key=float)
            self.distribution, self.probes = IntDistribution(0, len(values) - 1), [0, len(values) - 1]
        else:
            self.distribution, self.probes = CategoricalDistribution(values), values

    def rounded(self, value: Any) -> Any:
        """A proposal with only the digits that matter, so that it can be read and typed again."""
        if not isinstance(self.distribution, FloatDistribution):
            return value
        low, high = self.distribution.low, self.distribution.high
        digits = 3 + max(0, round(math.log10(max(abs(low), abs(high)) / (high - low))))
        return min(high, max(low, float(f"{value:.{digits}g}")))

    def override(self, value: Any) -> str:
        """The override that sets a value."""
        return f"{self.prefixed}={self.steps[value] if self.steps else value}"


class SearchSpace:
    """Seeds are not searched, which would only find a lucky one: every point is trained with each of them."""

    def __init__(self, overrides: Sequence[Override]) -> None:
        self.fixed = [str(override.input_line) for override in overrides if not override.is_sweep_override()]
        swept = [override for override in overrides if override.is_sweep_override()]
        self.swept = [override.key_or_group for override in swept]
        self.dimensions = [Dimension(override) for override in swept if override.key_or_group != "seed"]
        self.seeds: list[list[str]] = [[]]
        for override in swept:
            if override.key_or_group == "seed":
                if override.is_interval_sweep():
                    raise ConfigError("seed: list the seeds that each trial is repeated with, as in seed=1,2,3.")
                self.seeds = [[f"++seed={seed}"] for seed in dict.fromkeys(override.sweep_string_iterator())]
        if not (self.dimensions and self.seeds):
            raise ConfigError(
                "There is nothing to search. Give a key several values, as in cell=lstm,gru or "
                "'optimizer.lr=tag(log,interval(1e-4,1e-2))'."
            )
        self.distributions = {dimension.key: dimension.distribution for dimension in self.dimensions}

    def rounded(self, point: Mapping[str, Any]) -> Point:
        """A point as it is tried."""
        return {dimension.key: dimension.rounded(point[dimension.key]) for dimension in self.dimensions}

    def overrides(self, point: Mapping[str, Any]) -> list[list[str]]:
        """For each seed, the overrides of a point."""
        chosen = [dimension.override(point[dimension.key]) for dimension in self.dimensions]
        return [[*self.fixed, *chosen, *seed] for seed in self.seeds]

    def probes(self) -> Iterator[Point]:
        """Points that show a mistake early: all combinations of config groups, and each other key's own range."""
        base = {dimension.key: dimension.probes[0] for dimension in self.dimensions}
        chosen = {dimension.key: dimension.probes for dimension in self.dimensions if dimension.key in groups()}
        for values in itertools.product(*chosen.values()):
            yield base | dict(zip(chosen, values, strict=True))
        for dimension in self.dimensions:
            if dimension.key not in chosen:
                yield from (base | {dimension.key: value} for value in dimension.probes[1:])
