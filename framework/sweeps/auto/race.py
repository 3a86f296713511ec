"""Successive halving against the clock: every entrant gets a short trial, and the better half longer ones."""

import math
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from framework import runs
from framework.config.composition import plan
from framework.config.overrides import key_of
from framework.config.resolution import Plan, absolute
from framework.core.errors import ConfigError, SeqlabError, Stopped, TrainingError
from framework.core.messages import collected_notices, counted, notice, say, silenced
from framework.store.run_folder import Run, refuse_used
from framework.sweeps.auto.blending import Blender, Member
from framework.sweeps.auto.deadline import interrupted_after
from framework.sweeps.auto.portfolio import Entrant, portfolio
from framework.sweeps.auto.result import publish, score_test
from framework.sweeps.trials import attempt
from framework.tasks import build_task
from framework.training.progress import usual_epochs

_ROUNDS = (0.4, 0.6, 0.9)  # The share of the time left that each round may take.
_WORTH_REPEATING = 1.5  # A trial that the clock cut short is made again only with this many times its time.
_SHORTEST_TRIAL = 2.0  # Seconds.
_FOR_SCORING = 0.2  # The share of the budget that the test split may take.
_CHOSEN_HERE = ("model", "experiment", "init", "trainer.max_time", "trainer.max_epochs", "trainer.max_steps")


@dataclass(eq=False)
class _Runner:
    """An entrant with its trials so far."""

    entrant: Entrant
    overrides: list[str]
    steps: int
    trials: list[Run] = field(default_factory=list)
    cut_after: float | None = None  # The seconds that its last trial had, if they were too few.
    overhead: float | None = None  # The seconds that it took beside training.


class Race:
    """Making one checks the request. `run` races until `seconds` after `start`, a time of `time.monotonic`."""

    def __init__(
        self,
        overrides: Sequence[str],
        seconds: float,
        start: float,
        config_dir: str | None = None,
        plugins: Sequence[str] = (),
        downloads: bool = False,
    ) -> None:
        keys = list(map(key_of, overrides))
        for key in (key for key in keys if key in _CHOSEN_HERE):
            raise ConfigError(f"{key}: auto chooses that itself. To choose it yourself, use `seqlab train`.")
        if "data" not in keys:
            raise ConfigError("data: name it, as in data=table data.train=FILE data.text=COLUMN data.label=COLUMN.")
        self.seconds, self.end, self._sources = seconds, start + seconds, (config_dir, plugins)
        self.overrides = [override for override in overrides if key_of(override) != "run_dir"]
        self.base = plan(["model=lstm", *overrides], *self._sources)
        self.base.refuse_open_folds()
        self.task = build_task(self.base.config)
        self.entrants = portfolio(self.task.reader, config_dir, downloads)
        if not self.entrants:
            raise ConfigError(
                f'auto has no portfolio for task "{self.base.config["task"]["name"]}" on {self.task.reader.gives}. '
                "Add files to portfolio/ in a --config-dir, or use `seqlab train`."
            )
        self.trials: list[Run] = []
        self.members: dict[Run, Member] = {}
        self.chosen: list[Run] = []
        self.commands: dict[Run, str] = {}  # How to train each trial's model again.

    def run(self) -> Run:
        """After each trial the folder holds the best model so far, so a stop loses only the trial in hand."""
        named = self.base.config["run_dir"]
        if named:
            refuse_used(Path(absolute(named)))
        runners = self._read_data()
        folder = Path(absolute(named)) if named else runs.new_folder("auto", self.base.names["data"])
        self.result = runs.create(self.base, folder)
        self.result.update(data=self.task.reader.identity(), files=self.task.reader.digests)
        with self.result.locked(), self.result.logging():
            try:
                self._race(runners)
                if not self.trials:
                    self.result.update(status="failed", reason="No trial finished.")
                    raise TrainingError("No trial finished. The lines above say why.")
                with collected_notices():
                    score_test(self.result)
            except KeyboardInterrupt as stop:
                kept = f"The best model so far is in {runs.shown(folder)}." if self.chosen else "No trial had finished."
                raise Stopped(f"Stopped. {kept}", getattr(stop, "exit_status", 130)) from None
        return self.result

    def _read_data(self) -> list[_Runner]:
        reader, start = self.task.reader, time.monotonic()
        with collected_notices():  # The first trial gives them.
            rows, validation = sum(1 for _ in reader.read_split("train")), list(reader.read_split("val"))
            begun = time.monotonic()
            tested = sum(1 for _ in reader.read_split("test"))
        # Scoring reads the test split again, and first the training data if it is cut from that.
        self._reading_seconds = time.monotonic() - (begun if reader.test or not tested else start)
        self._test_over_val = tested / max(1, len(validation))
        self._blender = Blender(validation) if self.task.blendable and validation else None
        runners = []
        for entrant in self.entrants:
            overrides = list({key_of(item): item for item in [*entrant.overrides, *self.overrides]}.values())
            try:
                config = self._plan(overrides).config
            except SeqlabError as error:
                notice(f"{entrant.name} is left out. {error}")
                continue
            planned = config["planned_steps"] or self.task.usual_steps
            if self.task.rows_are_examples:
                per_epoch = math.ceil(rows / config["data"]["batch_size"])
                planned = per_epoch * max(entrant.epochs, usual_epochs(planned, per_epoch))
            runners.append(_Runner(entrant, overrides, planned))
        if not runners:
            raise ConfigError("No model of the portfolio fits these overrides. The notes above say why.")
        say(f"Racing {counted(len(runners), 'model')} for {self.seconds / 60:g} min")
        return runners

    def _plan(self, overrides: Sequence[str]) -> Plan:
        return plan(overrides, *self._sources)

    def _race(self, runners: list[_Runner]) -> None:
        for number, share in enumerate(_ROUNDS):
            if number:
                runners = sorted((r for r in runners if r.trials), key=self._promise)[: max(2, -(-len(runners) // 2))]
            after = (1 - share) * self._time_left()
            for place, runner in enumerate(runners):
                self._try(runner, (self._time_left() - after) / (len(runners) - place), runners)

    def _promise(self, runner: _Runner) -> tuple[bool, list[float]]:
        """One that helps the blend stays in, even if it is not good alone."""
        return not set(runner.trials) & set(self.chosen), min(map(_standing, runner.trials))

    def _time_left(self) -> float:
        """Until the test split must be scored."""
        passes = [self.members[run].seconds if run in self.members else _scoring_seconds(run) for run in self.chosen]
        return self.end - time.monotonic() - 1.3 * (self._reading_seconds + self._test_over_val * sum(passes)) - 1

    def _try(self, runner: _Runner, allowed: float, rivals: Sequence[_Runner]) -> None:
        overhead = runner.overhead or min((r.overhead for r in rivals if r.overhead), default=0.0)
        seconds = allowed - overhead
        if not runner.trials:  # It may borrow from later rounds, since a first trial that is too short tells nothing.
            seconds = min(max(seconds, overhead / 2, _SHORTEST_TRIAL), self._time_left() - overhead)
        pointless = seconds < max(_SHORTEST_TRIAL, _WORTH_REPEATING * (runner.cut_after or 0))
        if self.trials and pointless:
            return
        begun, overrides = time.monotonic(), runner.overrides
        seed = self.base.config["seed"] + len(runner.trials)
        overrides = [item for item in overrides if key_of(item) != "seed"] + [f"seed={seed}"]
        limits = [
            f"trainer.max_steps={runner.steps}",
            f"trainer.max_time={{seconds:{max(seconds, _SHORTEST_TRIAL):.2f}}}",
        ]
        quiet = ["data.test=null"] * bool(self.task.reader.test) + ["trainer.limit_test_batches=0"]
        planned = self._plan([*overrides, *limits, "trainer.enable_checkpointing=false", *quiet])
        if self.task.reader.test:
            planned.config["data"]["test_share"] = 0.0
        place = self.result.dir / "trials" / f"{len(list(self.result.dir.glob('trials/*'))):02}_{runner.entrant.name}"
        trial = runs.create(planned, place)
        planned.config["trainer"]["enable_progress_bar"] = False
        with silenced(), interrupted_after(self._time_left() if self.trials else None):
            attempt(trial, planned.config)
        if trial.status != "done":
            say(f"  {place.name}: {'out of time' if trial.status == 'stopped' else trial.record['reason']}")
            return
        for warning in () if self.trials else trial.record["warnings"]:
            notice(warning)
        steps = int(trial.metrics["steps"])
        config_dir, plugins = self._sources
        flags = [f"--config-dir={config_dir}"] * bool(config_dir) + [f"--plugins={name}" for name in plugins]
        self.commands[trial] = shlex.join(["seqlab", "train", *overrides, f"trainer.max_steps={steps}", *flags])
        runner.trials.append(trial)
        self.trials.append(trial)
        self._choose(trial)
        taken = time.monotonic() - begun
        runner.cut_after = seconds if steps < runner.steps and taken >= seconds else None
        runner.overhead = max(0.1, taken - (runner.cut_after or trial.metrics["train_seconds"]))
        monitor = trial.record["monitor"]
        say(f"  {place.name}: {monitor} {trial.metrics[monitor]:.4f} after {steps:,} of {runner.steps:,} steps")

    @property
    def winner(self) -> Run:
        """The trial that is best alone."""
        return min(self.trials, key=_standing)

    def _choose(self, new: Run) -> None:
        """Publish the best trial, with those that it gains from."""
        best, test = self.winner, self.task.reader.test
        if not (blender := self._blender):
            if best not in self.chosen:
                publish(self.result, [best], [1.0], test, lambda _: {})
            self.chosen = [best]
            return
        with collected_notices():
            self.members[new] = blender.member(new)
            for_test = min(_FOR_SCORING * self.seconds, self.end - time.monotonic())
            affordable = for_test / max(self._test_over_val, 1e-3)
            shares = blender.blend(self.members[best], list(self.members.values()), affordable)
            if (chosen := [member.run for member in shares]) != self.chosen:
                publish(self.result, chosen, list(shares.values()), test, lambda task: blender.metrics(task, shares))
        self.chosen = chosen


def _standing(trial: Run) -> list[float]:
    """Less is better."""
    record, metrics = trial.record, trial.metrics
    return [metrics[record["monitor"]] * (-1 if record["higher"] else 1), metrics.get("val/loss", 0.0)]


def _scoring_seconds(trial: Run) -> float:
    return float(trial.record.get("scoring_seconds", 0.0))
