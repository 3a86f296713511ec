"""Scoring the contenders of a sweep again, on other data or at other lengths."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from framework.config.overrides import for_hydra, key_of, parse
from framework.core.errors import ConfigError, UserError
from framework.core.messages import collected_notices, notice, say
from framework.pictures.canvas import save
from framework.pictures.comparison import Point, axis_figure
from framework.reports.comparison import Comparison, Ranking
from framework.reports.leaderboard import margin_of
from framework.reports.results import Entry, Result
from framework.reports.scoring import evaluate


class Rescored(NamedTuple):
    """A contender under one value of each listed override."""

    name: str
    values: dict[str, str]
    metric: str
    score: float | None  # None if the contender cannot be scored so, for the `reason`.
    margin: float | None
    reason: str | None = None


def rescore(comparison: Comparison, overrides: Sequence[str], split: str | None, device: str) -> list[Rescored]:
    """Every judged run of each contender's best setting is scored. It is an error only if none can be."""
    listed = {key_of(typed): values for typed in overrides if (values := _listed_values(typed))}
    fixed = [typed for typed in overrides if key_of(typed) not in listed]
    settings = [dict(zip(listed, values, strict=True)) for values in product(*listed.values())]
    with collected_notices() as notices:
        rows = [row for ranking in comparison.rankings for row in _rows(ranking, settings, fixed, split, device)]
    for text in dict.fromkeys(notices):
        notice(text)
    if all(row.score is None for row in rows):
        raise ConfigError(str(rows[0].reason) if rows else "This sweep has no finished run to score.")
    return rows


def _listed_values(typed: str) -> list[str]:
    parsed = parse(for_hydra(typed, ()))
    if parsed.is_interval_sweep():
        raise ConfigError(f"{key_of(typed)}: list the values to score at, with commas between them.")
    return list(parsed.sweep_string_iterator()) if parsed.is_sweep_override() else []


def _rows(
    ranking: Ranking, settings: Sequence[dict[str, str]], fixed: Sequence[str], split: str | None, device: str
) -> Iterator[Rescored]:
    for entry, values in product(ranking.contenders, settings):
        name = " ".join([ranking.name(entry), *ranking.apart])
        typed = [f"{key}={value}" for key, value in values.items()]
        say(" ".join(["Scoring", name, *typed]))
        try:
            again = Entry([_scored(result, [*fixed, *typed], split, device) for result in entry.results])
        except UserError as error:
            yield Rescored(name, values, ranking.metric, None, None, str(error))
            continue
        metrics = again.results[0].metrics
        wanted = f"{next(iter(metrics)).partition('/')[0]}/{ranking.monitor.partition('/')[2]}"
        yield Rescored(name, values, wanted, again.mean(wanted), margin_of(again, wanted, ranking.folds))


def _scored(result: Result, overrides: Sequence[str], split: str | None, device: str) -> Result:
    return replace(result, metrics=evaluate(str(result.run.dir), overrides, split, device=device).metrics)


def axis_of(overrides: Sequence[str]) -> str:
    """The key that a plot goes along."""
    listed = {key_of(typed): values for typed in overrides if (values := _listed_values(typed))}
    if len(listed) != 1 or not all(value.replace(".", "", 1).isdecimal() for value in next(iter(listed.values()))):
        raise ConfigError("--plot needs one override that lists numbers, such as data.max_length=64,256,1024.")
    return next(iter(listed))


def plot(rows: Sequence[Rescored], key: str, path: Path) -> None:
    """Draw a line and a band for each contender."""
    lines: dict[str, list[Point]] = {}
    metric = ""
    for row in rows:
        if row.score is not None:
            lines.setdefault(row.name, []).append(Point(float(row.values[key]), row.score, row.margin or 0.0))
            metric = row.metric
    save(axis_figure(lines, key, metric), path, "--plot")
