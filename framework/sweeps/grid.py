"""Every combination of the swept values."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from framework.config.hydra_private import grid_of
from framework.config.overrides import key_of
from framework.core.errors import ConfigError
from framework.core.messages import counted, notice
from framework.store.run_folder import Run
from framework.sweeps.planning import Candidate, vet
from framework.sweeps.search import SweepSearch
from framework.sweeps.trials import Proposal, label_of


class GridSearch(SweepSearch):
    """Trials that come out the same run once."""

    @cached_property
    def _candidates(self) -> list[Candidate]:
        for override in self.overrides:
            if override.is_interval_sweep():
                raise ConfigError(
                    f"{override.key_or_group}: a grid cannot cover an interval. List the values, or add "
                    "hydra/sweeper=optuna."
                )
        return [trial for overrides in grid_of(list(self.overrides)) for trial in self.plan.folds(overrides)]

    def check(self) -> str:
        vet(self._candidates)
        size = self.options["size"] = len({candidate.fingerprint for candidate in self._candidates})
        if repeats := len(self._candidates) - size:
            notice(f"{repeats} of {len(self._candidates)} combinations repeat another, and run only once.")
        return f"Sweeping {counted(size, 'trial')}"

    def propose(self, trials: Sequence[Run], at_once: int | None) -> list[Proposal]:
        made = {_settings(run.record["overrides"]) for run in trials}
        seen = {candidate.fingerprint for candidate in self._candidates if _settings(candidate.typed) in made}
        swept = [*(override.key_or_group for override in self.overrides if override.is_sweep_override()), "data.fold"]
        proposals = []
        for candidate in self._candidates:
            if candidate.fingerprint not in seen:
                seen.add(candidate.fingerprint)
                proposals.append(Proposal(candidate, label_of(candidate.typed, swept), {}))
        return proposals

    @staticmethod
    def is_complete(options: dict[str, Any], trials: Sequence[Run]) -> bool:
        return bool(len(trials) >= options["size"])


def _settings(typed: Sequence[str]) -> frozenset[str]:
    return frozenset(override for override in typed if key_of(override) != "plugins")
