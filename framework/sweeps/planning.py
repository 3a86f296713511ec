"""Checking a sweep's trials before any of them runs."""

import copy
import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from framework.config.composition import explained, plan_composed
from framework.config.overrides import as_typed, key_of
from framework.config.resolution import Plan
from framework.core.errors import ConfigError, UserError
from framework.core.messages import collected_notices, counted, notice
from framework.training.job import Job

Compose = Callable[[list[str]], DictConfig]

_HYDRAS_SUBDIR = "${hydra.job.num}"


@dataclass(frozen=True)
class Candidate:
    """One combination of swept values: its plan, or the reason why its settings do not fit together."""

    overrides: list[str]  # In Hydra's grammar.
    plan: Plan | None
    refusal: str = ""
    composed: DictConfig | None = None  # Hydra's config, if that chooses the trial's folder.

    def subdir(self, number: int) -> str:
        """What `hydra.sweep.subdir` calls the trial with this number; nothing, if the user has not set that."""
        if self.composed is None:
            return ""
        self.composed.hydra.job.num, self.composed.hydra.job.id = number, str(number)
        own_config = HydraConfig.instance()
        before = own_config.cfg
        own_config.set_config(copy.deepcopy(self.composed))  # For `${hydra:...}`.
        try:
            with explained():
                return str(self.composed.hydra.sweep.subdir)
        finally:
            own_config.cfg = before

    @property
    def typed(self) -> list[str]:
        """The overrides that have an effect, as a user would type them."""
        if self.plan:
            return self.plan.overrides
        return [as_typed(override) for override in self.overrides if key_of(override) != "run_dir"]

    @property
    def fingerprint(self) -> str:
        """Equal for trials that come out the same."""
        facts = self.plan.config if self.plan else self.overrides
        return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()[:24]


class Planner:
    """Plans each trial once. Relative paths are read from `origin`, the folder in which the sweep was typed."""

    def __init__(self, compose: Compose, origin: Path) -> None:
        self.compose, self.origin = compose, origin
        self._planned: dict[tuple[str, ...], Candidate] = {}

    def __call__(self, overrides: Sequence[str]) -> Candidate:
        """What Hydra cannot compose, such as a misspelt model, is an error of the whole sweep."""
        if (key := tuple(overrides)) not in self._planned:
            with chdir(self.origin if self.origin.is_dir() else "."):
                self._planned[key] = self._plan(list(overrides))
        return self._planned[key]

    def folds(self, overrides: Sequence[str]) -> list[Candidate]:
        """A trial for each fold that the overrides stand for, or else the one trial."""
        whole = self(overrides)
        folds = whole.plan.open_folds if whole.plan else ()
        return [self([*overrides, f"++data.fold={fold}"]) for fold in folds] or [whole]

    def _plan(self, overrides: list[str]) -> Candidate:
        with explained():
            composed = self.compose(overrides)
        named = cast(dict[str, str], OmegaConf.to_container(composed.hydra.sweep))["subdir"] != _HYDRAS_SUBDIR
        try:
            return Candidate(overrides, plan_composed(composed, composed.hydra), "", composed if named else None)
        except UserError as error:
            return Candidate(overrides, None, str(error))


def vet(candidates: Sequence[Candidate]) -> list[Plan]:
    """Refuse a sweep of which no trial can run, or with an override that no trial uses. Returns the plans."""
    plans = [candidate.plan for candidate in candidates if candidate.plan]
    refusals = [candidate.refusal for candidate in candidates if not candidate.plan]
    if not plans:
        raise ConfigError(refusals[0] if refusals else "There is nothing to sweep over: a range or a glob is empty.")
    used = {key_of(override) for plan in plans for override in plan.overrides}
    besides = f" Besides, {counted(len(refusals), 'combination')} cannot run: {refusals[0]}" if refusals else ""
    for plan in plans:
        for override, reason in plan.unused.items():
            if key_of(override) not in used:
                raise ConfigError(reason + besides)
    for candidate in candidates:
        candidate.subdir(0)
    _refuse_unreadable_data(plans)
    for text in dict.fromkeys(text for plan in plans for text in plan.notices):
        notice(text)
    return plans


def _refuse_unreadable_data(plans: Sequence[Plan]) -> None:
    """A misspelt file or column gets one message, instead of a folder of trials that all failed."""
    errors: dict[str, UserError] = {}
    for plan in plans:
        if (data := json.dumps([plan.config["data"], plan.config["task"]["name"]])) in errors:
            continue
        try:
            with collected_notices():  # Each trial gives its own.
                reader = Job(plan.config).task.reader
                reader.identity()
                examples = None if reader.generated else reader.split("train")
                if examples:
                    next(iter(examples()), None)
            return
        except UserError as error:
            errors[data] = error
    raise next(iter(errors.values()))
