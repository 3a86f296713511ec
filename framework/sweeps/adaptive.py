"""Adaptive search through Optuna.

There is no database. Each trial's record holds the proposal that it came from, and the study is made again from
those for each round, so a stopped search needs nothing but its folder to go on.
"""

import statistics
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from hydra.core.config_loader import ConfigLoader

from framework.config.comparable import scoring_settings
from framework.config.resolution import Plan
from framework.core.errors import ConfigError, suggest
from framework.core.extras import require
from framework.core.messages import counted, notice
from framework.core.options import Count, Natural, check_value
from framework.store.run_folder import Run, flat_settings
from framework.sweeps.planning import Planner, vet
from framework.sweeps.pruning import Pace
from framework.sweeps.search import SweepSearch
from framework.sweeps.trials import Proposal, label_of, standing
from framework.training.job import Job

optuna = require("optuna", "sweeps", "Adaptive search")

from framework.sweeps.search_space import Point, SearchSpace  # noqa: E402  (It imports Optuna.)

_MOST_AT_ONCE = 4  # Proposals of one round cannot learn from each other.
_DRAWS = 200  # So many repeats in a row mean that every point has been tried.


class AdaptiveSearch(SweepSearch):
    """`n_trials` proposals, `n_jobs` at a time, that optimize the monitored validation metric."""

    def __init__(self, options: dict[str, Any], loader: ConfigLoader | None, plan: Planner) -> None:
        super().__init__(options, loader, plan)
        check_value("hydra.sweeper.n_trials", Count, options["n_trials"])
        check_value("hydra.sweeper.n_jobs", Count | None, options.get("n_jobs"))
        sampler = options["sampler"]
        if sampler["name"] not in ("tpe", "random"):
            raise ConfigError(f"hydra.sweeper.sampler.name: {suggest(str(sampler['name']), ('tpe', 'random'))}")
        for name in ("seed", "n_startup_trials"):
            check_value(f"hydra.sweeper.sampler.{name}", Natural, sampler.setdefault(name, 0))
        self.space = SearchSpace(self.overrides)

    def check(self) -> str:
        monitor, higher = _objective(vet([self.plan(self.space.overrides(point)[0]) for point in self.space.probes()]))
        self.options |= {"monitor": monitor, "higher": higher}
        seeds = f", each with {len(self.space.seeds)} seeds," if len(self.space.seeds) > 1 else ""
        goal = f"{'highest' if higher else 'lowest'} {monitor}"
        return f"Searching with {counted(self.options['n_trials'], 'trial')}{seeds} for the {goal}"

    def propose(self, trials: Sequence[Run], at_once: int | None) -> list[Proposal]:
        past = self._past(trials)
        round_size = self.options.get("n_jobs") or min(at_once or _MOST_AT_ONCE, _MOST_AT_ONCE)
        if (wanted := min(round_size, self.options["n_trials"] - len(past))) <= 0:
            return []
        with _quiet_optuna():
            points = self._propose(past, wanted)
        if not points:
            notice(f"The search ends after {counted(len(past), 'trial')}: it finds no other to try.")
        goal = {name: self.options[name] for name in ("monitor", "higher")}  # As when the search began.
        done = [run for run in trials if run.status == "done" and run.history]
        if done and self.options.get("prune"):
            goal["pace"] = asdict(Pace.of(min(done, key=standing).history, **goal))
        proposals = []
        for number, point in enumerate(points, len(past)):
            seeds = [self.plan(overrides) for overrides in self.space.overrides(point)]
            facts = goal | {"proposal": {"number": number, "point": point, "fingerprint": seeds[0].fingerprint}}
            proposals += [Proposal(seed, label_of(seed.typed, self.space.swept), facts) for seed in seeds]
        return proposals

    @staticmethod
    def is_complete(options: dict[str, Any], trials: Sequence[Run]) -> bool:
        made = {proposal["number"] for run in trials if (proposal := run.record.get("proposal"))}
        return bool(len(made) >= options["n_trials"])

    def _past(self, trials: Sequence[Run]) -> list[tuple[dict[str, Any], float | None]]:
        """Each proposal with the mean of its seeds' monitored metric, or None if any did not finish."""
        seeds: dict[int, list[Run]] = defaultdict(list)
        for run in trials:
            if proposal := run.record.get("proposal"):
                seeds[proposal["number"]].append(run)
        past = []
        for _, group in sorted(seeds.items()):
            values = [run.metrics[self.options["monitor"]] for run in group if run.status == "done"]
            past.append((group[0].record["proposal"], statistics.fmean(values) if len(values) == len(group) else None))
        return past

    def _propose(self, past: list[tuple[dict[str, Any], float | None]], wanted: int) -> list[Point]:
        """Points that come out differently from all before them."""
        states, options = optuna.trial.TrialState, self.options["sampler"]
        seed = (options["seed"] * 100_003 + len(past)) % 2**32
        sampler = random = optuna.samplers.RandomSampler(seed)
        if options["name"] == "tpe":
            startup = options["n_startup_trials"]
            sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=startup, constant_liar=True)
        study = optuna.create_study(direction="maximize" if self.options["higher"] else "minimize")
        for proposal, value in past:
            # The sampler ignores a failed trial and would go back there. A pruned one counts as among the worst.
            outcome = {"state": states.PRUNED} if value is None else {"value": value}
            point, distributions = proposal["point"], self.space.distributions
            study.add_trial(optuna.trial.create_trial(params=point, distributions=distributions, **outcome))
        points, seen = [], {proposal["fingerprint"] for proposal, _ in past}
        for _ in range(wanted):
            for draw in range(_DRAWS):
                study.sampler = random if draw else sampler  # Asked again, it would repeat itself again.
                asked = study.ask(self.space.distributions)
                point = self.space.rounded(asked.params)
                fingerprint = self.plan(self.space.overrides(point)[0]).fingerprint
                if fingerprint not in seen:
                    seen.add(fingerprint)
                    points.append(point)
                    break
                study.tell(asked, state=states.FAIL)
            else:
                break
        return points


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
            yield
    finally:
        optuna.logging.set_verbosity(level)


def _objective(plans: Sequence[Plan]) -> tuple[str, bool]:
    """The metric to optimize, and whether higher is better. It must mean the same in every trial."""
    jobs = [Job(plan.config) for plan in plans]
    for job in jobs:
        job.monitor, job.higher = job.task.monitored_on_data(job.settings.monitor)
    measures = [
        scoring_settings(flat_settings(plan.config, plan.names), job.monitor) | {"the data": job.task.reader.identity()}
        for plan, job in zip(plans, jobs, strict=True)
    ]
    for key in dict.fromkeys(key for measure in measures for key in measure):
        if any(measure.get(key) != measures[0].get(key) for measure in measures):
            hint = "or monitor a metric that is not per token" if "tokenizer" in key else "or use a grid"
            raise ConfigError(
                f"An adaptive search cannot rank trials that differ in {key}, because {jobs[0].monitor} would not "
                f"measure the same thing. Give it one value, {hint}."
            )
    return jobs[0].monitor, jobs[0].higher
