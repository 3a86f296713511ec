"""Successive halving against the clock: every contender gets a short trial, and the better half longer ones."""

import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from framework.config.overrides import key_of
from framework.config.resolution import Plan
from framework.core.errors import TrainingError
from framework.core.messages import in_decimals, notice, say, silenced
from framework.io.storage import read_json, write_json
from framework.store.run_folder import RACE_RECORD, Run
from framework.sweeps.auto.deadline import interrupted_after
from framework.sweeps.auto.few_rows import first_unless_beaten, is_too_few
from framework.sweeps.auto.selection import Selection
from framework.sweeps.planning import Candidate
from framework.sweeps.scheduler import run_trials, stoppable
from framework.sweeps.trials import Proposal, Trial, attempt, standing, trials_of

TRIALS = "trials"

_ROUNDS = (0.4, 0.6, 0.9)  # The share of the time left that each round may take.
_WORTH_REPEATING = 1.5  # A trial that the clock cut short is made again only with this many times its time.
_SHORTEST_TRIAL = 2.0  # Seconds.
_FOR_SCORING = 0.2  # The share of the budget that the test split may take.


@dataclass(frozen=True)
class Contender:
    """An entrant of the portfolio, planned for this data."""

    name: str
    arguments: list[str]  # Those of `seqlab train`.
    steps: int
    plan: Plan


@dataclass(frozen=True)
class Turn:
    """A trial's place in the race, which its record keeps."""

    round: int
    waiting: list[int]  # Its contender, and then the rest of the round.
    reserve: float  # The seconds that are kept for later rounds.


class Race:
    """The `result` holds the best model so far after each trial. `end` is a time of `time.monotonic`."""

    def __init__(
        self,
        result: Run,
        contenders: Mapping[int, Contender],
        selection: Selection,
        seconds: float,
        end: float,
        plugins: Sequence[str],
    ) -> None:
        self.result, self.contenders, self.selection = result, contenders, selection
        self.seconds, self.end, self.plugins = seconds, end, plugins

    def run(self) -> Run:
        """Race, and then score the test split."""
        result = self.result
        with stoppable(result.dir, self.plugins), result.logging():
            result.update(status="running", reason=None)
            self._choose()
            run_trials(result.dir / TRIALS, self, self._launch)
            if not self._finished():
                result.update(status="failed", reason="No trial finished.")
                raise TrainingError("No trial finished. The lines above say why.")
            self.selection.score_test(result)
            result.remove_reports()  # One from before lacks the test scores.
            result.update(status="done")
            (result.dir / RACE_RECORD).unlink()
        return result

    @property
    def command(self) -> str:
        """How to train the trial again that is best alone."""
        trials = self._finished()
        best = first_unless_beaten(trials) if is_too_few(trials[0]) else min(trials, key=standing)
        settings = [f"seed={best.config['seed']}", f"trainer.max_steps={int(best.metrics['steps'])}"]
        typed = [argument for argument in best.record["arguments"] if key_of(argument) != "seed"]
        return shlex.join(["seqlab", "train", *typed, *settings, *(f"--plugins={name}" for name in self.plugins)])

    def propose(self, trials: Sequence[Run], at_once: int | None) -> list[Proposal]:
        """The next turn for which there is enough time."""
        for turn in self._turns_after(Turn(**trials[-1].record["turn"]) if trials else None):
            if turn.waiting[0] in self.contenders and (seconds := self._seconds_for(turn)):
                return [self._proposal(turn, seconds)]
        return []

    def _turns_after(self, turn: Turn | None) -> Iterator[Turn]:
        while True:
            if turn and turn.waiting[1:]:
                turn = replace(turn, waiting=turn.waiting[1:])
            else:
                number = turn.round + 1 if turn else 0
                waiting = self._better_half(number - 1) if turn else list(self.contenders)
                if number == len(_ROUNDS) or not waiting:
                    return
                turn = Turn(number, waiting, (1 - _ROUNDS[number]) * self._time_left())
            yield turn

    def _better_half(self, last_round: int) -> list[int]:
        """One that helps the blend stays in, even if it is not good alone."""

        def promise(number: int) -> tuple[bool, tuple[float, float]]:
            own = self._finished(number)
            return not set(own) & set(self.selection.chosen), min(map(standing, own))

        ranked = sorted(filter(self._finished, self.contenders), key=promise)
        return ranked[: max(2, -(-len(ranked) // 2 ** (last_round + 1)))]

    def _finished(self, contender: int | None = None) -> list[Run]:
        done = [trial for trial in trials_of(self.result.dir / TRIALS) if trial.status == "done"]
        return [trial for trial in done if contender in (None, trial.record["turn"]["waiting"][0])]

    def _time_left(self) -> float:
        """Until the test split must be scored."""
        return self.end - time.monotonic() - 1.3 * self.selection.test_seconds - 1

    def _seconds_for(self, turn: Turn) -> float:
        """The time that a turn can train for, or 0 if that would be pointless."""
        own, all_done = self._finished(turn.waiting[0]), self._finished()
        like = own[-1:] if own and own[-1] != all_done[0] else all_done  # The very first also filled the caches.
        overhead = min(map(_overhead, like), default=0.0)
        seconds = (self._time_left() - turn.reserve) / len(turn.waiting) - overhead
        if not own:  # It may borrow from later rounds, since a first trial that is too short tells nothing.
            seconds = min(max(seconds, overhead / 2, _SHORTEST_TRIAL), self._time_left() - overhead)
        least = max(_SHORTEST_TRIAL, _WORTH_REPEATING * _cut_after(own[-1])) if own else _SHORTEST_TRIAL
        return 0 if all_done and seconds < least else round(max(seconds, _SHORTEST_TRIAL), 2)

    def _proposal(self, turn: Turn, seconds: float) -> Proposal:
        contender = self.contenders[turn.waiting[0]]
        config = contender.plan.config
        seed = config["seed"] + len(self._finished(turn.waiting[0]))
        trainer = {"max_steps": contender.steps, "max_time": {"seconds": seconds}, "max_epochs": None}
        trainer |= {"enable_checkpointing": False, "limit_test_batches": 0}
        without_test = {"test": None, "test_share": 0.0} if config["data"].get("test") else {}
        config = config | {"monitor": self.result.record["monitor"]}  # Choosing it anew may mean reading the data.
        config = config | {"seed": seed, "trainer": config["trainer"] | trainer, "data": config["data"] | without_test}
        typed = [override for override in contender.plan.overrides if key_of(override) != "seed"]
        typed += [f"seed={seed}", f"trainer.max_steps={contender.steps}", f"trainer.max_time={{seconds:{seconds}}}"]
        candidate = Candidate([], replace(contender.plan, config=config, overrides=typed))
        return Proposal(candidate, contender.name, {"turn": asdict(turn), "arguments": contender.arguments})

    def _launch(self, trials: Sequence[Trial]) -> None:
        for trial, _ in trials:
            self._train(trial)
            path = self.result.dir / RACE_RECORD
            write_json(path, read_json(path) | {"left": self.end - time.monotonic()})

    def _train(self, trial: Run) -> None:
        begun, config, first = time.monotonic(), trial.config, not self._finished()
        config["trainer"]["enable_progress_bar"] = False
        with silenced(), interrupted_after(None if first else self._time_left()):
            attempt(trial, config)
        if trial.status == "stopped":
            trial.update(status="failed", reason="It ran out of time.")
        if trial.status == "failed":
            say(f"  {trial.dir.name}: {trial.record['reason']}")
            return
        for warning in trial.record["warnings"] if first else ():
            notice(warning)
        self._choose()
        trial.update(wall_seconds=time.monotonic() - begun)
        monitor, metrics = trial.record["monitor"], trial.metrics
        steps = f"{int(metrics['steps']):,} of {config['trainer']['max_steps']:,} steps"
        say(f"  {trial.dir.name}: {monitor} {in_decimals(metrics[monitor])} after {steps}")

    def _choose(self) -> None:
        if finished := self._finished():
            self.selection.update(self.result, finished, min(_FOR_SCORING * self.seconds, self.end - time.monotonic()))


def _cut_after(trial: Run) -> float:
    """The seconds that a trial had, if they were too few, and otherwise 0."""
    limits = trial.config["trainer"]
    seconds: float = limits["max_time"]["seconds"]
    cut = trial.metrics["steps"] < limits["max_steps"] and trial.record.get("wall_seconds", seconds) >= seconds
    return seconds if cut else 0.0


def _overhead(trial: Run) -> float:
    """The seconds that it took beside training."""
    taken: float = trial.record.get("wall_seconds", 0.0)
    return max(0.1, taken - (_cut_after(trial) or trial.metrics["train_seconds"]))
