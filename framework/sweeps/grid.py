"""Every combination of the listed values."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from hydra.core.override_parser.types import Override

from framework.config.hydra_private import grid_of
from framework.config.overrides import key_of
from framework.core.errors import ConfigError
from framework.core.messages import counted, notice
from framework.core.options import check_value
from framework.store.run_folder import Run
from framework.sweeps.planning import Candidate, vet
from framework.sweeps.search import SweepSearch
from framework.sweeps.trials import Proposal, label_of

# For a key, or for paired keys, each choice as the overrides that make it. A choice of none leaves the default.
Axes = dict[tuple[str, ...], list[list[str]]]


class GridSearch(SweepSearch):
    """Trials that come out the same run once. Its option `added` has the overrides of each `resume` that widened it."""

    def listed(self) -> list[Override]:
        """The overrides that the sweep began with, as far as they make its grid."""
        return list(self.overrides)

    @cached_property
    def axes(self) -> Axes:
        """With all that was added."""
        paired = check_value("hydra.sweeper.paired", list[str], self.options.get("paired") or [])
        axes = _axes(self.listed(), paired)
        if paired and tuple(paired) not in axes:
            raise ConfigError(f"hydra.sweeper.paired: list values for each of {', '.join(paired)}.")
        for added in self.options.get("added", ()):
            for keys, choices in _axes(self.parse(added), paired).items():
                axes[keys] = [*axes.get(keys, [[]]), *choices]
        return axes

    @property
    def swept(self) -> list[str]:
        """The keys that name a trial."""
        return [*(key for keys, choices in self.axes.items() if len(choices) > 1 for key in keys), "data.fold"]

    @cached_property
    def candidates(self) -> list[Candidate]:
        """Each combination, on each fold."""
        combinations = ([*itertools.chain(*choices)] for choices in itertools.product(*self.axes.values()))
        return [trial for overrides in combinations for trial in self.plan.folds(overrides)]

    def check(self) -> str:
        vet(self.candidates)
        for added in self.options.get("added", [])[-1:]:
            for choice in itertools.chain(*_axes(self.parse(added), self.options.get("paired") or []).values()):
                having = [candidate for candidate in self.candidates if set(choice) <= set(candidate.overrides)]
                if not any(candidate.plan for candidate in having):
                    raise ConfigError(having[0].refusal)
        size = self.options["size"] = len({candidate.fingerprint for candidate in self.candidates})
        if repeats := len(self.candidates) - size:
            notice(f"{repeats} of {len(self.candidates)} combinations repeat another, and run only once.")
        return f"Sweeping {counted(size, 'trial')}"

    def propose(self, trials: Sequence[Run], at_once: int | None) -> list[Proposal]:
        missing = self.missing([run.record["overrides"] for run in trials])
        return [Proposal(candidate, label_of(candidate.typed, self.swept), {}) for candidate in missing]

    def missing(self, made: Sequence[Sequence[str]]) -> list[Candidate]:
        """One candidate for each config that none of these lists of typed overrides gives."""
        known = set(map(settings_of, made))
        seen = {candidate.fingerprint for candidate in self.candidates if settings_of(candidate.typed) in known}
        distinct: dict[str, Candidate] = {}
        for candidate in self.candidates:
            distinct.setdefault(candidate.fingerprint, candidate)
        return [candidate for fingerprint, candidate in distinct.items() if fingerprint not in seen]

    @staticmethod
    def is_complete(options: dict[str, Any], trials: Sequence[Run]) -> bool:
        return bool(sum(run.record.get("role") != "tuning" for run in trials) >= options["size"])


def settings_of(typed: Sequence[str], without: Sequence[str] = ()) -> tuple[str, ...]:
    """Equal for the same overrides in any order, wherever the plug-ins now lie."""
    return tuple(sorted(override for override in typed if key_of(override) not in ("plugins", *without)))


def _axes(overrides: Sequence[Override], paired: Sequence[str]) -> Axes:
    for override in overrides:
        if override.is_interval_sweep():
            raise ConfigError(
                f"{override.key_or_group}: a grid cannot cover an interval. List the values, or start a sweep with "
                "hydra/sweeper=fair or hydra/sweeper=optuna."
            )
    axes: Axes = {(override.get_key_element().lstrip("+~"),): grid_of([override]) for override in overrides}
    together = [axes.pop((key,), []) for key in paired]
    if len({len(choices) for choices in together}) > 1:
        counts = ", ".join(f"{key} has {len(choices)}" for key, choices in zip(paired, together, strict=True))
        raise ConfigError(f"hydra.sweeper.paired: each key needs as many values as the others, but {counts}.")
    if any(together):
        axes[tuple(paired)] = [[*itertools.chain(*choices)] for choices in zip(*together, strict=True)]
    return axes
