"""Ranking runs: which may be compared, which are seeds of one another, and what sets them apart. Needs no torch."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from framework.config.comparable import scoring_settings
from framework.core.errors import ConfigError, DataError
from framework.core.messages import notice
from framework.reports.results import Entry, Result, grouped, incidental, spelled
from framework.store.run_folder import Run

# Within a ranking the data is the same, whatever its files are called.
_PLACES = ("data", "data.train", "data.val", "data.test")
# Shown whenever they differ, typed or not: a resumed run may have been given a new length.
_PROMINENT = ("model", "experiment", "trainer.max_epochs", "trainer.max_steps", "trainer.max_time")
# The parts that a model's name stands for.
_ARCHITECTURE = frozenset(
    "embedding target_embedding columns positions cell score mixer mlp normalization encoder decoder head".split()
)


@dataclass
class Ranking:
    """Entries that were measured alike, best first."""

    entries: list[Entry]
    monitor: str
    metric: str  # What decides the order: the monitored metric, or with folds the same on the held-out folds.
    higher: bool
    columns: list[str]  # The settings that differ.
    apart: list[str] = field(default_factory=list)  # What sets it apart from other rankings of the same name.
    against: Entry | None = None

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
        return f"{self.subject}{apart}: ranked by {self.metric}, {'highest' if self.higher else 'lowest'} first"

    @property
    def folds(self) -> int | None:
        """Into how many the data was cut."""
        return self.first.settings.get("data.folds")

    @property
    def is_fair(self) -> bool:
        """Whether a fair sweep has tuned each entry."""
        return all("tuned" in entry.results[0].record for entry in self.entries)

    def is_number(self, key: str) -> bool:
        """Whether a setting is a number in the runs that have it."""
        values = [entry.results[0].settings.get(key) for entry in self.entries]
        return {type(value) for value in values} - {type(None)} in ({int}, {float}, {int, float})

    @cached_property
    def keys(self) -> list[str]:
        """The columns that tell contenders apart. The others only hold settings of one contender.

        In a fair sweep they are all that were not tuned. Otherwise they are the model, or else the choices that are no
        numbers, or else all.
        """
        results = [entry.results[0] for entry in self.entries]
        listed = [key for key in self.columns if not any(key in result.record.get("tuned", ()) for result in results)]
        if self.is_fair:
            return listed or ["model"]
        models = [key for key in listed if key in _PROMINENT[:2]]
        return models or [key for key in listed if not self.is_number(key)] or self.columns

    def identity(self, entry: Entry) -> tuple[str, ...]:
        """Equal for the settings of one contender."""
        return _cells(self.keys, entry.results[0])

    @cached_property
    def contenders(self) -> list[Entry]:
        """The best setting of each, best first."""
        return [settings[0] for settings in grouped(self.entries, self.identity)]

    @property
    def reference(self) -> Entry:
        """The contender that the others are held against."""
        return self.against or self.entries[0]

    def name(self, entry: Entry, keys: Sequence[str] | None = None) -> str:
        """A contender in a sentence or a legend."""
        cells = {key: entry.results[0].cell(key) for key in (self.keys if keys is None else keys)}
        return " ".join(cell if key == "model" else f"{key}={cell}" for key, cell in cells.items() if cell) or "default"

    def overrides(self, entry: Entry) -> list[str]:
        """What sets a contender apart, as it would be typed."""
        return [f"{key}={cell}" for key, cell in zip(self.keys, self.identity(entry), strict=True) if cell]

    def tuned(self, entry: Entry) -> dict[str, Any]:
        """The values that were chosen for a contender, by a fair sweep or as the best of its settings."""
        results = [other.results[0] for other in self.entries if self.identity(other) == self.identity(entry)]
        own = entry.results[0]
        chosen = {key: own.settings.get(key, own.cell(key)) for key in self.columns if _varies(key, results)}
        return chosen | own.record.get("tuned", {})

    def best_run(self, entry: Entry) -> Run:
        """The entry's best seed by validation."""
        return (max if self.higher else min)(entry.results, key=lambda result: result.metrics[self.monitor]).run


class Comparison:
    """The runs that can be read, as one ranking for each way of measuring, and those that are not done."""

    def __init__(self, runs: Iterable[Run], baselines: bool = False, against: str | None = None) -> None:
        self.baselines = baselines  # Whether cheap models are to stand beside the runs.
        self.trials: list[Result] = []  # With those that only chose settings.
        damaged: list[DataError] = []
        for run in runs:
            try:
                self.trials.append(Result.read(run))
            except DataError as error:
                damaged.append(error)
        if damaged and not self.trials:
            raise damaged[0]
        for damage in damaged:
            notice(f"Left out: {damage}")
        self.results = _with_newer_options([trial for trial in self.trials if trial.judged])
        self.unfinished = [result for result in self.results if result.status != "done"]
        done = [result for result in self.results if result.status == "done"]
        self.rankings = [self._rank(group) for group in grouped(done, _measure)]
        for alike in grouped(self.rankings, lambda ranking: (ranking.subject, ranking.monitor)):
            _tell_apart(alike)
        if against is not None:
            self._hold_against(against)

    @cached_property
    def folder(self) -> Path | None:
        """Where all the runs lie; None if they are on different drives."""
        try:
            return Path(os.path.commonpath([trial.run.dir.absolute().parent for trial in self.trials]))
        except ValueError:
            return None

    def place(self, run: Run) -> str:
        """A run's folder, briefly."""
        return spelled(str(run.dir.absolute().relative_to(self.folder) if self.folder else run.dir))

    def _hold_against(self, wanted: str) -> None:
        """A contender goes by its name, or by an override or a value that no other has."""
        for ranking in self.rankings:
            named = [entry for entry in ranking.contenders if ranking.name(entry) == wanted] or [
                entry for entry in ranking.contenders if wanted in (*ranking.overrides(entry), *ranking.identity(entry))
            ]
            ranking.against = named[0] if len(named) == 1 else None
        if not any(ranking.against for ranking in self.rankings):
            names = dict.fromkeys(f'"{r.name(entry)}"' for r in self.rankings for entry in r.contenders)
            raise ConfigError(
                f'--against: "{wanted}" should name one contender. There are: {", ".join(names) or "none"}.'
            )

    def _rank(self, results: list[Result]) -> Ranking:
        monitor, higher = results[0].record["monitor"], results[0].record["higher"]
        entries, left = [], [result.configuration() for result in self.unfinished]
        for same in grouped(results, lambda result: result.configuration(without=_PLACES)):
            configurations = {result.configuration() for result in same}
            entries.append(Entry(same, sum(configuration in configurations for configuration in left)))

        held_out = monitor.replace("val/", "test/", 1)
        cross_validated = len({result.fold for result in results}) > 1 and all(held_out in r.metrics for r in results)
        metric = held_out if cross_validated else monitor

        def standing(entry: Entry) -> list[float]:
            score, loss, size = map(entry.score, (metric, "val/loss", "parameters"))
            return [round(-score if higher else score, 12), loss, size]

        columns = _differing([entry.results[0] for entry in entries])
        return Ranking(sorted(entries, key=standing), monitor, metric, higher, columns or ["model"])


def _with_newer_options(results: list[Result]) -> list[Result]:
    """A run from before an option existed lacks it. It equals a newer run that left the option at its default."""
    newer = [same[0] for same in grouped((r for r in results if "changed" in r.record), Result.configuration)]

    def completed(old: Result) -> Result:
        for new in newer:
            added = {key: value for key, value in new.settings.items() if key not in old.settings}
            if added and not any(key in new.record["changed"] for key in added if not incidental(key)):
                whole = replace(old, settings=old.settings | added)
                if whole.configuration(without=_PLACES) == new.configuration(without=_PLACES):
                    return whole
        return old

    return [completed(result) for result in results]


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
        alike = grouped(results, partial(_cells, tuple(columns)))
        for key in others:
            if ("." in key) != options or incidental(key) or key in _PLACES:
                continue
            if any(_varies(key, group) for group in alike):
                columns.append(key)
    return columns


def other_differences(ranking: Ranking) -> list[str]:
    """The settings in which contenders were trained differently, though no column shows it. A model may bring them."""
    results = [entry.results[0] for entry in ranking.contenders]
    shown = {*ranking.keys, *_PLACES, *(key for entry in ranking.contenders for key in ranking.tuned(entry))}
    keys = [key for key in dict.fromkeys(key for r in results for key in r.settings) if _varies(key, results)]

    def worth_showing(key: str) -> bool:
        part, _, option = key.partition(".")
        follows = bool(option) and part in keys and option != "lr"  # Components that differ have different options.
        return key in ranking.columns or not (part in _ARCHITECTURE or follows or incidental(key))

    return [key for key in keys if key not in shown and worth_showing(key)]


def _tell_apart(rankings: Sequence[Ranking]) -> None:
    firsts = [ranking.first for ranking in rankings]
    measures = [scoring_settings(first.settings, rankings[0].monitor) for first in firsts]
    keys = [key for first in firsts for key in first.settings if key.startswith("data.") and key != "data.fold"]
    keys += [key for measure in measures for key in measure]
    keys = [key for key in dict.fromkeys(keys) if _varies(key, firsts)]
    keys = [key for key in keys if key.partition(".")[0] not in keys or "." not in key]
    for ranking in rankings:
        ranking.apart = [f"{key}={ranking.first.cell(key)}" for key in keys if ranking.first.cell(key)]
    for same in grouped(rankings, lambda ranking: tuple(ranking.apart)):
        for ranking in same if len(same) > 1 else ():  # A file has changed between the runs.
            ranking.apart.append(f"content {spelled(ranking.first.record['data'])[:8]}")
