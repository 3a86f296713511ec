"""Ranking runs: which may be compared, which are seeds of one another, and what sets them apart. Needs no torch."""

import json
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from framework.config.comparable import keys_with, scoring_settings
from framework.core.errors import DataError
from framework.core.messages import notice, printable
from framework.core.options import Effect
from framework.store.run_folder import Run, flat_settings

T = TypeVar("T")

# Within a ranking the data is the same, whatever its files are called.
_PLACES = ("data", "data.train", "data.val", "data.test")
# Shown whenever they differ, typed or not: a resumed run may have been given a new length.
_PROMINENT = ("model", "experiment", "trainer.max_epochs", "trainer.max_steps", "trainer.max_time")


def _incidental(key: str) -> bool:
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
        return {key: value for key, _, value in pairs if not _incidental(key)}

    @property
    def fold(self) -> int | None:
        """The fold that is its test split."""
        return self.settings.get("data.fold")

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
        kept = {key: v for key, v in self.settings.items() if not (_incidental(key) or key in ("reader", *without))}
        return json.dumps(kept, sort_keys=True, default=str)

    def cell(self, key: str) -> str:
        """A setting in a table; empty if the run has no such thing."""
        return spelled(self.settings[key]) if key in self.settings else spelled(self.typed.get(key, ""))


@dataclass(frozen=True)
class Entry:
    """A row of a leaderboard: the finished runs of one config, and how many more did not finish."""

    results: list[Result]
    unfinished: int = 0

    def values(self, metric: str) -> list[float]:
        """One for each seed and fold. Repeats of those are averaged, since they are no further evidence."""
        scored = [result for result in self.results if metric in result.metrics]
        repeats = _grouped(scored, lambda result: (result.settings.get("seed"), result.fold))
        return [statistics.fmean(result.metrics[metric] for result in same) for same in repeats]

    @property
    def by_fold(self) -> dict[int | None, list[Result]]:
        """The runs of each fold. Without folds they are all under None."""
        return {same[0].fold: same for same in _grouped(self.results, lambda result: result.fold)}

    @property
    def seeds(self) -> int:
        """How many different ones finished."""
        return len({result.settings.get("seed") for result in self.results})

    def mean(self, metric: str) -> float | None:
        """Over the seeds and folds."""
        return statistics.fmean(values) if (values := self.values(metric)) else None

    def std(self, metric: str) -> float | None:
        """The sample standard deviation over the seeds and folds."""
        values, mean = self.values(metric), self.mean(metric) or 0.0
        return (sum((v - mean) ** 2 for v in values) / (len(values) - 1)) ** 0.5 if len(values) > 1 else None


@dataclass
class Ranking:
    """Entries that were measured alike, best first."""

    entries: list[Entry]
    monitor: str
    higher: bool
    columns: list[str]  # The settings that differ.
    apart: list[str] = field(default_factory=list)  # What sets it apart from other rankings of the same name.

    @property
    def first(self) -> Result:
        """A run that stands for all, in what they share."""
        return self.entries[0].results[0]

    @property
    def subject(self) -> str:
        """The data and the task."""
        settings = self.first.settings
        own_file = settings.get("data") == settings["reader"] and settings.get("data.train")
        return spelled(f"{Path(own_file).name if own_file else settings.get('data')}, {settings.get('task')}")

    @property
    def title(self) -> str:
        """The subject, and what decides the order."""
        apart = f" ({', '.join(self.apart)})" if self.apart else ""
        return f"{self.subject}{apart}: ranked by {self.monitor}, {'highest' if self.higher else 'lowest'} first"

    def name(self, entry: Entry) -> str:
        """An entry in a sentence or a legend."""
        cells = {key: entry.results[0].cell(key) for key in self.columns}
        return " ".join(cell if key == "model" else f"{key}={cell}" for key, cell in cells.items() if cell) or "default"

    def best_run(self, entry: Entry) -> Run:
        """The entry's best seed by validation."""
        return (max if self.higher else min)(entry.results, key=lambda result: result.metrics[self.monitor]).run


class Comparison:
    """The runs that can be read, as one ranking for each way of measuring, and those that are not done."""

    def __init__(self, runs: Iterable[Run], baselines: bool = False) -> None:
        self.baselines = baselines  # Whether cheap models are to stand beside the runs.
        self.results: list[Result] = []
        damaged: list[DataError] = []
        for run in runs:
            try:
                self.results.append(Result.read(run))
            except DataError as error:
                damaged.append(error)
        if damaged and not self.results:
            raise damaged[0]
        for damage in damaged:
            notice(f"Left out: {damage}")
        self.results = _with_newer_options(self.results)
        self.unfinished = [result for result in self.results if result.status != "done"]
        done = [result for result in self.results if result.status == "done"]
        self.rankings = [self._rank(group) for group in _grouped(done, _measure)]
        for alike in _grouped(self.rankings, lambda ranking: (ranking.subject, ranking.monitor)):
            _tell_apart(alike)

    def _rank(self, results: list[Result]) -> Ranking:
        monitor, higher = results[0].record["monitor"], results[0].record["higher"]
        entries, left = [], [result.configuration() for result in self.unfinished]
        for same in _grouped(results, lambda result: result.configuration(without=_PLACES)):
            configurations = {result.configuration() for result in same}
            entries.append(Entry(same, sum(configuration in configurations for configuration in left)))

        def standing(entry: Entry) -> list[float]:
            score, loss, size = (entry.mean(name) or 0.0 for name in (monitor, "val/loss", "parameters"))
            return [round(-score if higher else score, 12), loss, size]

        columns = _differing([entry.results[0] for entry in entries])
        return Ranking(sorted(entries, key=standing), monitor, higher, columns or ["model"])


def _with_newer_options(results: list[Result]) -> list[Result]:
    """A run from before an option existed lacks it. It equals a newer run that left the option at its default."""
    newer = [same[0] for same in _grouped((r for r in results if "changed" in r.record), Result.configuration)]

    def completed(old: Result) -> Result:
        for new in newer:
            added = {key: value for key, value in new.settings.items() if key not in old.settings}
            if added and not any(key in new.record["changed"] for key in added if not _incidental(key)):
                whole = replace(old, settings=old.settings | added)
                if whole.configuration(without=_PLACES) == new.configuration(without=_PLACES):
                    return whole
        return old

    return [completed(result) for result in results]


def _grouped(items: Iterable[T], key: Callable[[T], Any]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _measure(result: Result) -> str:
    return json.dumps(
        [result.record["data"], scoring_settings(result.settings, result.record["monitor"])], sort_keys=True
    )


def _cells(keys: Sequence[str], result: Result) -> tuple[str, ...]:
    return tuple(map(result.cell, keys))


def _varies(key: str, results: Sequence[Result]) -> bool:
    return len({result.cell(key) for result in results}) > 1


def _differing(results: Sequence[Result]) -> list[str]:
    """The settings that differ, without those that follow from others: a model brings dozens with it."""
    chosen = dict.fromkeys([*_PROMINENT[:2], *(key for result in results for key in result.typed), *_PROMINENT])
    columns = [key for key in chosen if key not in _PLACES and _varies(key, results)]
    others = dict.fromkeys(key for result in results for key in result.settings)
    for options in (False, True):  # Components first, since they explain their own options.
        alike = _grouped(results, partial(_cells, tuple(columns)))
        for key in others:
            if ("." in key) != options or _incidental(key) or key in _PLACES:
                continue
            if any(_varies(key, group) for group in alike):
                columns.append(key)
    return columns


def _tell_apart(rankings: Sequence[Ranking]) -> None:
    firsts = [ranking.first for ranking in rankings]
    measures = [scoring_settings(first.settings, rankings[0].monitor) for first in firsts]
    keys = [key for first in firsts for key in first.settings if key.startswith("data.") and key != "data.fold"]
    keys += [key for measure in measures for key in measure]
    keys = [key for key in dict.fromkeys(keys) if _varies(key, firsts)]
    keys = [key for key in keys if key.partition(".")[0] not in keys or "." not in key]
    for ranking in rankings:
        ranking.apart = [f"{key}={ranking.first.cell(key)}" for key in keys if ranking.first.cell(key)]
    for same in _grouped(rankings, lambda ranking: tuple(ranking.apart)):
        for ranking in same if len(same) > 1 else ():  # A file has changed between the runs.
            ranking.apart.append(f"content {spelled(ranking.first.record['data'])[:8]}")
