"""A comparison as tables: for reading, and as CSV for further work."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from framework.core.locations import CONF
from framework.io.spreadsheets import write_spreadsheet
from framework.reports.comparison import Comparison, Ranking, other_differences
from framework.reports.intervals import margin_of_mean
from framework.reports.results import Entry, spelled
from framework.reports.verdicts import Lead, leads

CSV_START = ("ranking", "rank", "status")
_MOST_NAMED = 3
_LONGEST_HEADING = 20

_Columns = dict[str, list[str | int]]


class TextTable(NamedTuple):
    """Cells are text, or whole numbers."""

    header: list[str]
    rows: list[list[str | int]]


def with_margin(value: float, margin: float | None = None, sign: str = "") -> str:
    """`0.9012 ± 0.0034`. A small value keeps three digits."""
    size = max(abs(value), margin or 0)
    digits = 2 if size >= 10 else 2 - math.floor(math.log10(size)) if 1e-12 < size < 0.01 else 4
    form = ".2e" if digits > 8 else f",.{digits}f"
    return f"{value:{sign}{form}}" + ("" if margin is None else f" ± {margin:{form}}")


def margin_of(entry: Entry, metric: str, folds: int | None) -> float | None:
    """Half of the 95% interval of an entry's mean, over its seeds and folds."""
    table = entry.table(metric, list(entry.by_fold))
    return margin_of_mean(table, folds)


def duration(seconds: float) -> str:
    """In the unit that suits it."""
    unit, size = ("s", 1) if seconds < 120 else ("min", 60) if seconds < 7200 else ("h", 3600)
    return f"{seconds / size:.1f} {unit}"


def ranked_table(comparison: Comparison, ranking: Ranking) -> TextTable:
    """A row for each contender, at its best setting."""
    entries, found = ranking.contenders, leads(ranking)
    reference = ranking.name(ranking.reference)
    if len(reference) > _LONGEST_HEADING:
        reference = f"row {entries.index(ranking.reference) + 1}"
    flops = [entry.mean("flops_per_token") for entry in entries]
    details: _Columns = {
        f"vs {reference}": [_difference(ranking, found[entry]) if entry in found else "" for entry in entries],
        "clear": [("yes" if found[entry].clear else "no") if entry in found else "" for entry in entries],
        "parameters": [round(entry.score("parameters")) for entry in entries],
        "FLOPs/token": [round(count) if count else "" for count in flops],
        "tuned": [" ".join(f"{k}={_rounded(v)}" for k, v in ranking.tuned(entry).items()) for entry in entries],
    }
    return _table(comparison, ranking, entries, ranking.keys, details)


def settings_table(comparison: Comparison, ranking: Ranking) -> TextTable | None:
    """A row for each config, if some contender has several."""
    if len(ranking.entries) == len(ranking.contenders):
        return None
    sizes: _Columns = {"parameters": [round(entry.score("parameters")) for entry in ranking.entries]}
    return _table(comparison, ranking, ranking.entries, ranking.columns, sizes)


def differences_table(ranking: Ranking) -> TextTable | None:
    """Whatever else differs in how the contenders were trained, if anything does."""
    entries = ranking.contenders
    columns = _settings(entries, other_differences(ranking))
    if len(steps := {round(entry.score("steps")) for entry in entries}) > 1 and max(steps) > 1.05 * min(steps):
        columns["steps taken"] = [round(entry.score("steps")) for entry in entries]
    if len(set(files := [_tuned_file(entry) for entry in entries])) > 1:
        columns["conf/tuned"] = [file or "–" for file in files]
    names: _Columns = {"contender": list(map(ranking.name, entries))}
    return _filled(names | columns) if columns else None


def _tuned_file(entry: Entry) -> str:
    result = entry.results[0]
    name = f"{result.settings.get('model')}_{result.settings.get('data')}.yaml"
    return name if name in os.listdir(CONF / "tuned") and "~tuned" not in result.typed else ""


def _table(
    comparison: Comparison, ranking: Ranking, entries: Sequence[Entry], keys: Sequence[str], details: _Columns
) -> TextTable:
    columns: _Columns = {"#": list(range(1, len(entries) + 1))}
    columns |= _settings(entries, keys)
    columns["seeds"] = [_out_of(e.seeds, e.seeds + (0 if ranking.folds else e.unfinished)) for e in entries]
    columns["folds"] = [_out_of(len(entry.by_fold), ranking.folds) if ranking.folds else "" for entry in entries]
    both = (ranking.metric, ranking.monitor, ranking.monitor.replace("val/", "test/", 1))
    for metric in both:
        columns[metric] = [
            with_margin(entry.score(metric), margin_of(entry, metric, ranking.folds)) if entry.values(metric) else ""
            for entry in entries
        ]
    columns |= details
    columns["training"] = [duration(entry.score("train_seconds")) for entry in entries]
    columns["best run"] = [comparison.place(ranking.best_run(entry)) for entry in entries]
    return _filled(columns)


def _settings(entries: Sequence[Entry], keys: Sequence[str]) -> _Columns:
    return {_heading(key): [entry.results[0].cell(key) or "–" for entry in entries] for key in keys}


def _heading(key: str) -> str:
    """The option `parameters` has the name of a metric."""
    return "parameters wanted" if key == "parameters" else key


def _filled(columns: _Columns) -> TextTable:
    """Without the empty columns."""
    kept = {name: cells for name, cells in columns.items() if any(cell != "" for cell in cells)}
    return TextTable(list(kept), [list(row) for row in zip(*kept.values(), strict=True)])


def _difference(ranking: Ranking, lead: Lead) -> str:
    """A contender's score minus the reference's."""
    return with_margin(
        (-lead.size if ranking.higher else lead.size) + 0.0, lead.noise.total if lead.noise else None, "+"
    )


def _rounded(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else spelled(value)


def _out_of(done: int, wanted: int) -> str:
    return f"{done} of {wanted}" if done < wanted else str(done)


def unfinished_table(comparison: Comparison) -> TextTable:
    """The runs that failed or stopped, with their reasons."""
    rows: list[list[str | int]] = [
        [comparison.place(result.run), result.status, spelled(" ".join(result.reason.split()))]
        for result in comparison.unfinished
    ]
    return TextTable(["run", "status", "reason"], rows)


def warning_lines(comparison: Comparison) -> list[str]:
    """Each warning once, after the runs that have it."""
    places: dict[str, list[str]] = {}
    for result in comparison.results:
        for warning in dict.fromkeys(result.warnings):
            places.setdefault(warning, []).append(comparison.place(result.run))
    lines = []
    for warning, runs in places.items():
        more = f" and {len(runs) - _MOST_NAMED:,} more" if len(runs) > _MOST_NAMED else ""
        which = "Every run" if len(runs) == len(comparison.results) > 1 else ", ".join(runs[:_MOST_NAMED]) + more
        lines.append(f"{which}: {spelled(warning)}")
    return lines


def write_csv(comparison: Comparison, path: Path) -> None:
    """A row for each entry with every metric's mean and deviation, then one for each unfinished run."""
    keys = list(dict.fromkeys(key for ranking in comparison.rankings for key in ranking.columns))
    ranked = [(ranking, *row) for ranking in comparison.rankings for row in enumerate(ranking.entries, 1)]
    metrics = list(dict.fromkeys(name for *_, entry in ranked for result in entry.results for name in result.metrics))
    rows: list[list[object]] = []
    for ranking, rank, entry in ranked:
        numbers = [value for name in metrics for value in (entry.mean(name), entry.std(name))]
        cells = [value if value is not None and math.isfinite(value) else "" for value in numbers]
        places = "; ".join(comparison.place(result.run) for result in entry.results)
        rows.append([ranking.title, rank, "done", *map(entry.results[0].cell, keys), entry.seeds, *cells, places, ""])
    for result in comparison.unfinished:
        blank = [""] * (1 + 2 * len(metrics))
        reason = spelled(result.reason)
        rows.append(["", "", result.status, *map(result.cell, keys), *blank, comparison.place(result.run), reason])
    statistics = [column for name in metrics for column in (name, f"{name}_std")]
    write_spreadsheet(path, [*CSV_START, *map(_heading, keys), "seeds", *statistics, "runs", "reason"], rows)
