"""What finished runs say: one run, and the seeds and folds of one config. Needs no torch."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from framework.config.comparable import keys_with
from framework.core.errors import DataError
from framework.core.messages import printable
from framework.core.options import Effect
from framework.store.run_folder import Run, flat_settings

T = TypeVar("T")


def incidental(key: str) -> bool:
    """Whether a setting leaves what a run learns as it is, or only draws it anew."""
    return key in keys_with(Effect.INCIDENTAL) or key.startswith("logger.")


def spelled(value: Any) -> str:
    """A setting on one line, as it would be typed."""
    if isinstance(value, list):
        return f"[{','.join(map(spelled, value))}]"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


@dataclass(frozen=True)
class Result:
    """What a run's folder says, read once."""

    run: Run
    status: str
    record: dict[str, Any]
    settings: dict[str, Any]
    metrics: dict[str, float]

    @classmethod
    def read(cls, run: Run) -> "Result":
        """A DataError if the folder is damaged."""
        record, config = run.record, run.config
        try:
            settings = flat_settings(config, record.get("names", {}))
            result = cls(run, run.status, record, settings, run.metrics)
            if result.status == "done":
                settings["reader"] = config["data"]["name"]
                _ = float(result.metrics[record["monitor"]]), record["data"], record["higher"]
        except (KeyError, TypeError, ValueError) as error:
            raise DataError(f"{run.dir} is damaged: its record, config and metrics do not agree ({error}).") from None
        return result

    @property
    def typed(self) -> dict[str, str]:
        """The overrides that say what was trained, by key."""
        pairs = (override.partition("=") for override in self.record.get("overrides", ()))
        return {key: value for key, _, value in pairs if not incidental(key)}

    @property
    def fold(self) -> int | None:
        """The fold that is its test split."""
        return self.settings.get("data.fold")

    @property
    def judged(self) -> bool:
        """False for a trial that only served to choose settings."""
        return self.record.get("role") != "tuning" and self.record["status"] != "pruned"

    @property
    def steps(self) -> int:
        """The optimizer steps that it took, or for an unfinished run those up to its last validation."""
        if steps := self.metrics.get("steps") or self.record.get("steps"):
            return int(steps)
        try:
            return int(max((point["step"] for point in self.run.history), default=0))
        except DataError:
            return 0

    @property
    def reason(self) -> str:
        """Why it is not done."""
        unexplained = {"pending": "Not started.", "running": "Still running, or its process was killed."}
        return str(self.record.get("reason") or unexplained.get(self.record["status"], ""))

    @property
    def warnings(self) -> list[str]:
        """What was found wrong with its data or its training, in sentences."""
        return [str(warning) for warning in self.record.get("warnings") or ()]

    def configuration(self, without: Sequence[str] = ()) -> str:
        """Equal for runs that differ only in their seed."""
        kept = {key: v for key, v in self.settings.items() if not (incidental(key) or key in ("reader", *without))}
        return json.dumps(kept, sort_keys=True, default=str)

    def cell(self, key: str) -> str:
        """A setting in a table; empty if the run has no such thing."""
        return spelled(self.settings[key]) if key in self.settings else spelled(self.typed.get(key, ""))


@dataclass(frozen=True, eq=False)
class Entry:
    """The finished runs of one config, and how many more did not finish."""

    results: list[Result]
    unfinished: int = 0

    @cached_property
    def repeats(self) -> dict[tuple[int | None, int | None], list[Result]]:
        """The runs of each seed and fold. Repeats of those are averaged, since they are no further evidence."""
        same = grouped(self.results, lambda result: (result.settings.get("seed"), result.fold))
        return {(results[0].settings.get("seed"), results[0].fold): results for results in same}

    @property
    def by_fold(self) -> dict[int | None, list[Result]]:
        """The runs of each fold. Without folds they are all under None."""
        return {same[0].fold: same for same in grouped(self.results, lambda result: result.fold)}

    @property
    def seeds(self) -> int:
        """How many different ones finished."""
        return len({seed for seed, _ in self.repeats})

    def _scores(self, metric: str) -> dict[tuple[int | None, int | None], float]:
        found = {key: [r.metrics[metric] for r in same if metric in r.metrics] for key, same in self.repeats.items()}
        return {key: statistics.fmean(values) for key, values in found.items() if values}

    def values(self, metric: str) -> list[float]:
        """One for each seed and fold."""
        return list(self._scores(metric).values())

    def complete_seeds(self, metric: str, folds: Sequence[int | None]) -> list[int | None]:
        """Those with a finite score on each of these folds."""
        scores = self._scores(metric)
        seeds = dict.fromkeys(seed for seed, fold in scores if fold in folds)
        return [seed for seed in seeds if all(math.isfinite(scores.get((seed, fold), math.nan)) for fold in folds)]

    def table(self, metric: str, folds: Sequence[int | None]) -> np.ndarray:
        """Their scores, as (seeds, folds)."""
        scores = self._scores(metric)
        return np.array([[scores[seed, fold] for fold in folds] for seed in self.complete_seeds(metric, folds)])

    def mean(self, metric: str) -> float | None:
        """Over the seeds and folds."""
        return statistics.fmean(values) if (values := self.values(metric)) else None

    def score(self, metric: str) -> float:
        """The same, with 0 for a metric that it lacks."""
        return self.mean(metric) or 0.0

    def std(self, metric: str) -> float | None:
        """The sample standard deviation over the seeds and folds."""
        values, mean = self.values(metric), self.score(metric)
        return (sum((v - mean) ** 2 for v in values) / (len(values) - 1)) ** 0.5 if len(values) > 1 else None


def grouped(items: Iterable[T], key: Callable[[T], Any]) -> list[list[T]]:
    """The items with equal keys, in order."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
