"""A comparison with equal tuning: every contender is tuned on the same budget, and then trained on fresh seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from hydra.core.override_parser.types import Override

from framework.config.overrides import key_of
from framework.config.resolution import Plan
from framework.core.errors import ConfigError, UserError
from framework.core.messages import collected_notices, counted, notice, say
from framework.core.options import Count, check_value
from framework.store.run_folder import Run
from framework.sweeps.grid import GridSearch, settings_of
from framework.sweeps.planning import Candidate, vet
from framework.sweeps.pruning import Pace
from framework.sweeps.search import interval_of
from framework.sweeps.trials import Proposal, label_of, standing
from framework.sweeps.tuning import FAILED, RATE, RATE_STEP, SHORTER, Probe, Scale, Standing, Tuner, Values, best_of
from framework.training.building import build_modules
from framework.training.job import Job

_REPEATS = ("seed", "data.fold")  # Runs that differ only in these belong to one contender.
_USUAL_SEEDS = "++seed=1,2,3"
_TUNING_SEED = 999_983  # No judged run may have it, since the trial that wins is lucky in its seed.


class FairSearch(GridSearch):
    """The grid of the listed values, in which each contender gets the values that were best for it."""

    def listed(self) -> list[Override]:
        listed = [override for override in self.overrides if not override.is_interval_sweep()]
        return listed if any(o.key_or_group == "seed" for o in listed) else [*listed, *self.parse([_USUAL_SEEDS])]

    @cached_property
    def _intervals(self) -> dict[str, Scale]:
        intervals = [override for override in self.overrides if override.is_interval_sweep()]
        return {override.key_or_group: Scale.across(*interval_of(override)) for override in intervals}

    def check(self) -> str:
        check_value("hydra.sweeper.n_trials", Count, self.options["n_trials"])
        for key in set(self._intervals) & {*_REPEATS, *(key for keys in self.axes for key in keys)}:
            raise ConfigError(f"{key}: it cannot be both tuned and compared. List its values, as in {key}=1,2,3.")
        super().check()
        if any(trial.plan and trial.plan.config["seed"] == _TUNING_SEED for trial in self.candidates):
            raise ConfigError(f"seed: {_TUNING_SEED} is the seed of the tuning trials. Choose another.")
        contenders = [runs[0] for runs in _by_contender(self.missing([])).values()]
        for key, scale in self._intervals.items():
            with collected_notices():
                vet([self._with(first, {key: scale.at(place)}) for first in contenders for place in (0, -1, 1)])
        return f"Tuning {counted(len(contenders), 'contender')} for {counted(self.options['size'], 'judged run')}"

    def propose(self, trials: Sequence[Run], at_once: int | None) -> list[Proposal]:
        """A tuning trial for each contender that has some left, and after all of those the judged runs."""
        records = {run: record for run in trials if "contender" in (record := run.record)}
        judged = [record for record in records.values() if "tuned" in record]
        chosen = {tuple(record["contender"]): record["tuned"] for record in judged}
        made = [settings_of(record["overrides"], list(record["tuned"])) for record in judged]
        waiting, tuning, ready = _by_contender(self.missing(made)), [], {}
        for contender, (first, *_) in waiting.items():
            own = [run for run, record in records.items() if tuple(record["contender"]) == contender]
            if contender in chosen:
                continue
            if not all(run.is_settled for run in own):
                return []  # A job was cancelled. It must be resumed, or this contender would have less tuning.
            tuner, tried = self._tuner(first), [(Probe(**run.record["probe"]), _standing(run)) for run in own]
            if probe := tuner.next(tried):
                tuning.append(self._tuning_trial(contender, first, tuner.values(probe), probe, own))
            else:
                ready[contender] = (first, tuner, tried)
        if tuning:
            return tuning
        chosen |= {contender: self._choose(*found) for contender, found in ready.items()}
        return [
            Proposal(
                self._with(run, chosen[contender]),
                label_of(run.typed, self.swept),
                {"contender": contender, "tuned": chosen[contender]},
            )
            for contender, runs in waiting.items()
            for run in runs
        ]

    def _tuner(self, contender: Candidate) -> Tuner:
        """The rate comes first. An option that a contender does not have is not tuned for it."""
        scales, rate = {}, contender.plan and contender.plan.config["optimizer"].get("lr")
        if rate and RATE not in map(key_of, contender.overrides):
            scales[RATE] = Scale(rate, RATE_STEP, log=True)
        for key, scale in self._intervals.items():
            tries = (self._with(contender, {key: scale.at(place)}) for place in (0, -1, 1))
            if any(trial.plan and key in map(key_of, trial.typed) for trial in tries):
                scales[key] = scale
        return Tuner(scales, self.options["n_trials"], lambda values: bool(self._with(contender, values).plan))

    def _with(self, candidate: Candidate, values: Mapping[str, Any]) -> Candidate:
        kept = [override for override in candidate.overrides if key_of(override) not in values]
        return self.plan([*kept, *(f"++{key}={value}" for key, value in values.items())])

    def _tuning_trial(
        self, contender: tuple[str, ...], first: Candidate, values: Values, probe: Probe, earlier: Sequence[Run]
    ) -> Proposal:
        assert first.plan
        settings: dict[str, Any] = {**values, "seed": _TUNING_SEED, "trainer.limit_test_batches": 0}
        settings |= {"refit": False} if first.plan.config["refit"] else {}
        facts = {"role": "tuning", "contender": contender, "probe": asdict(probe)}
        full = [run for run in earlier if run.status == "done" and not run.record["probe"]["short"]]
        if probe.short:
            shorts = [run.record["limits"] for run in earlier if "limits" in run.record]
            facts["limits"] = limits = shorts[0] if shorts else _short_limits(first.plan)
            settings |= limits
        elif full and self.options["prune"] and (leader := min(full, key=standing)).history:
            facts["pace"] = asdict(Pace.of(leader.history, leader.record["monitor"], leader.record["higher"]))
        trial = self._with(first, settings)
        keys = [key for key in (*self.swept, *values) if key not in _REPEATS]
        return Proposal(trial, f"{'short' if probe.short else 'tuning'}_{label_of(trial.typed, keys)}", facts)

    def _choose(self, first: Candidate, tuner: Tuner, tried: Sequence[tuple[Probe, Standing]]) -> Values:
        name = label_of(first.typed, [key for key in self.swept if key not in _REPEATS]) or "the model"
        if not (best := best_of([pair for pair in tried if not pair[0].short])):
            if tried:
                notice(f"No tuning trial of {name} finished, so it is trained with its defaults.")
            return {}
        values = tuner.values(best)
        say(f"\nTuned {name}: {' '.join(f'{key}={value}' for key, value in values.items())}")
        for key in self._intervals.keys() & values.keys():
            if abs(best.positions[key]) > 1:
                notice(f"{key}: the best value for {name} lay on the edge of the interval, which was widened.")
        for key in tuner.on_edge(tried):
            notice(f"{key}: the best value for {name} is the last one tried. A larger hydra.sweeper.n_trials goes on.")
        return values


def _by_contender(candidates: Sequence[Candidate]) -> dict[tuple[str, ...], list[Candidate]]:
    runs = defaultdict(list)
    for candidate in candidates:
        runs[settings_of(candidate.typed, _REPEATS)].append(candidate)
    return runs


def _standing(run: Run) -> Standing:
    """A short trial goes by its least loss, which moves before a score such as accuracy or BLEU does."""
    if run.status != "done":
        return FAILED
    if run.record["probe"]["short"] and "val/loss" in run.metrics:
        return (min([run.metrics["val/loss"], *(point["val/loss"] for point in run.history)]),)
    return standing(run)


def _short_limits(plan: Plan) -> dict[str, Any]:
    """The overrides that shrink a run with its whole schedule."""
    job = Job(plan.config)
    job.refits = False
    try:
        with collected_notices():  # Each trial gives its own.
            budget = job.budget(len(build_modules(job)[1].plan(0, 0)))
    except UserError:  # And each fails with this.
        return {}
    limits: dict[str, Any] = {}
    if budget.steps:
        limits["trainer.max_steps"] = max(1, budget.steps // SHORTER)
        if not (job.task.reader.batch_size or plan.config["data"].get("batch_tokens")):
            limits["data.batch_size"] = "null"  # As in the full trials, it follows the rows.
    if budget.seconds:
        limits["trainer.max_time"] = f"{{seconds:{budget.seconds / SHORTER}}}"
    if (warmup := plan.config["schedule"].get("warmup", 0)) >= 1:
        limits["schedule.warmup"] = max(1, warmup // SHORTER)
    return limits
