"""Adaptive search through Optuna.

There is no database. Each trial's record holds the proposal that it came from, and the study is made again from
those for each round, so a stopped search needs nothing but its folder to go on.
"""

import json
import statistics
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser

from framework import runs
from framework.config.catalog import CONF
from framework.config.comparable import scoring_settings
from framework.config.composition import ConfigDir, Request, explained
from framework.config.overrides import key_of, value_of
from framework.config.resolution import Plan, absolute
from framework.core.errors import ConfigError, suggest
from framework.core.extras import require
from framework.core.messages import counted, notice, say
from framework.core.options import Count, Natural, check_value
from framework.store.run_folder import STOP_REQUEST, Run, flat_settings
from framework.sweeps.launching import Dispatcher, Trial
from framework.sweeps.planning import Candidate, Compose, vet
from framework.sweeps.sweepers import PlanningSweeper
from framework.sweeps.trials import add_trials, trials_of
from framework.training.job import Job

optuna = require("optuna", "sweeps", "Adaptive search")

from framework.sweeps.search_space import Point, SearchSpace  # noqa: E402  (It imports Optuna.)

_N_TRIALS = "hydra.sweeper.n_trials"
_MOST_AT_ONCE = 4  # Proposals of one round cannot learn from each other.
_DRAWS = 200  # So many repeats in a row mean that every point has been tried.


class AdaptiveSearch:
    """Proposes trials until there are `n_trials`. `options` is what the sweep's record keeps."""

    def __init__(self, folder: Path, space: SearchSpace, options: Mapping[str, Any], compose: Compose) -> None:
        self.folder, self.space, self.options, self.compose = folder, space, options, compose
        self._planned: dict[str, Candidate] = {}

    def finish(self, at_once: int, train: Callable[[list[Trial]], None]) -> None:
        """Propose and train, round after round."""
        while not (self.folder / STOP_REQUEST).exists():
            past = self._past()
            wanted = min(at_once, self.options["n_trials"] - len(past))
            if wanted <= 0:
                break
            with _calm_optuna():
                points = self._propose(past, wanted)
            trials = []
            for number, point in enumerate(points, len(past)):
                candidates = [self._candidate(overrides) for overrides in self.space.overrides(point)]
                proposal = {"number": number, "point": point, "fingerprint": candidates[0].fingerprint}
                goal = {name: self.options[name] for name in ("monitor", "higher")}  # As when the search began.
                trials += add_trials(self.folder, candidates, self.space.swept, proposal=proposal, **goal)
            train(trials)
            if len(points) < wanted:
                notice(f"The search ends after {counted(len(past) + len(points), 'trial')}: it finds no other to try.")
                break

    def _candidate(self, overrides: list[str]) -> Candidate:
        if (key := json.dumps(overrides)) not in self._planned:
            self._planned[key] = Candidate.of(overrides, self.compose)
        return self._planned[key]

    def _past(self) -> list[tuple[dict[str, Any], float | None]]:
        """Each proposal with the mean of its seeds' monitored metric, or None if any did not finish."""
        seeds: dict[int, list[Run]] = defaultdict(list)
        for run in trials_of(self.folder):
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
                fingerprint = self._candidate(self.space.overrides(point)[0]).fingerprint
                if fingerprint not in seen:
                    seen.add(fingerprint)
                    points.append(point)
                    break
                study.tell(asked, state=states.FAIL)
            else:
                break
        return points


@contextmanager
def _calm_optuna() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
            yield
    finally:
        optuna.logging.set_verbosity(level)


class OptunaSweeper(PlanningSweeper):
    """`n_trials` proposals, `n_jobs` at a time, that optimize the monitored validation metric."""

    def __init__(
        self, sampler: Mapping[str, Any], n_trials: int, n_jobs: int | None, params: dict[str, Any] | None = None
    ) -> None:
        super().__init__(params)
        self.n_trials = check_value(_N_TRIALS, Count, n_trials)
        self.n_jobs = check_value("hydra.sweeper.n_jobs", Count | None, n_jobs)
        if sampler["name"] not in ("tpe", "random"):
            raise ConfigError(f"hydra.sweeper.sampler.name: {suggest(str(sampler['name']), ('tpe', 'random'))}")
        self.sampler = {"name": sampler["name"]}
        for name in ("seed", "n_startup_trials"):
            self.sampler[name] = check_value(f"hydra.sweeper.sampler.{name}", Natural, sampler.get(name, 0))

    def sweep(self, arguments: list[str]) -> None:
        """Called by Hydra with the command line's overrides."""
        overrides = self.space(arguments)
        space = SearchSpace(overrides)
        monitor, higher = _objective(vet([Candidate.of(space.overrides(p)[0], self.compose) for p in space.probes()]))
        sources = {source.provider: source.path for source in self.config.hydra.runtime.config_sources}
        options = {
            "overrides": [override.input_line for override in overrides if override.key_or_group != "plugins"],
            "n_trials": self.n_trials,
            "n_jobs": self.n_jobs,
            "sampler": self.sampler,
            "monitor": monitor,
            "higher": higher,
            "config_name": self.config.hydra.job.config_name,
            "config_dirs": [sources["command-line"]] if "command-line" in sources else [],
            "config_path": None if Path(sources["main"]) == CONF else sources["main"],
            "started_in": str(Path.cwd()),
        }
        folder = self.open(sweeper="optuna", search=options)
        seeds = f", each with {len(space.seeds)} seeds," * (len(space.seeds) > 1)
        goal = f"{'highest' if higher else 'lowest'} {monitor}"
        say(f"Searching with {counted(self.n_trials, 'trial')}{seeds} for the {goal} in {runs.shown(folder)}")
        at_once = _round_size(self.n_jobs, self.dispatcher)
        with self.stoppable():
            AdaptiveSearch(folder, space, options, self.compose).finish(at_once, self.dispatcher.run)


def _round_size(n_jobs: int | None, dispatcher: Dispatcher) -> int:
    return n_jobs or min(dispatcher.at_once or _MOST_AT_ONCE, _MOST_AT_ONCE)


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


class ResumedSearch:
    """The proposals that a stopped search has not made yet. Like any stored config, its record names no code."""

    def __init__(
        self,
        folder: Path,
        record: dict[str, Any],
        overrides: Sequence[str],
        plugins: Sequence[str],
        config_dir: ConfigDir = None,
    ) -> None:
        """The changes go into `record`, to hold for any later resume."""
        self.folder, self.options, self.plugins = folder, record["search"], plugins
        self.for_trials = [override for override in overrides if key_of(override) != _N_TRIALS]
        for override in overrides:
            if key_of(override) == _N_TRIALS:
                self.options["n_trials"] = check_value(_N_TRIALS, Count, value_of(override))
        self.options["resumed_with"] = [*self.options.get("resumed_with", ()), *self.for_trials]
        if config_dir:
            self.options["config_dirs"] = [absolute(str(config_dir))]

    @property
    def unfinished(self) -> bool:
        """Whether proposals are left to make."""
        made = {proposal["number"] for run in trials_of(self.folder) if (proposal := run.record.get("proposal"))}
        return len(made) < self.options["n_trials"]

    def finish(self, dispatcher: Dispatcher) -> None:
        """Propose and train the rest."""
        options, here, origin = self.options, Path.cwd(), Path(self.options["started_in"])
        if not self.unfinished:
            return
        config_dir = options["config_dirs"][-1] if options["config_dirs"] else None
        request = Request(
            [], config_dir, self.plugins, options["config_name"], Path(options.get("config_path") or CONF)
        )
        with explained():
            space = SearchSpace(
                OverridesParser.create(request.hydra.config_loader).parse_overrides(options["overrides"])
            )

        def train(trials: list[Trial]) -> None:
            with chdir(here):  # The stored overrides stay away from the launcher, which would obey Hydra's own.
                dispatcher.run([Trial(run, []) for run, _ in trials])

        with chdir(origin if origin.is_dir() else here):  # Relative paths mean what they meant when they were typed.
            search = AdaptiveSearch(self.folder, space, options, request.compose)
            search.finish(_round_size(options.get("n_jobs"), dispatcher), train)
