"""A comparison as tables: for reading, and as CSV for further work."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from framework.io.spreadsheets import write_spreadsheet
from framework.reports.comparison import Comparison, Entry, Ranking, spelled

CSV_START = ("ranking", "rank", "status")
_MOST_NAMED = 3


class TextTable(NamedTuple):
    """Cells are text, or whole numbers."""

    header: list[str]
    rows: list[list[str | int]]


def common_folder(comparison: Comparison) -> Path | None:
    """Where all the runs lie, so that a table can name each briefly."""
    try:
        return Path(os.path.commonpath([result.run.dir.absolute().parent for result in comparison.results]))
    except ValueError:  # On different drives.
        return None


def _place(folder: Path, base: Path | None) -> str:
    return spelled(str(folder.absolute().relative_to(base) if base else folder))


def mean_and_spread(values: Sequence[float]) -> str:
    """`0.9012 ± 0.0034`, with the sample standard deviation if there is more than one value."""
    if not values:
        return ""
    mean = float(np.mean(values))
    digits = 2 if abs(mean) >= 10 else 4
    return f"{mean:,.{digits}f}" + (f" ± {np.std(values, ddof=1):,.{digits}f}" if len(values) > 1 else "")


def duration(seconds: float) -> str:
    """In the unit that suits it."""
    unit, size = ("s", 1) if seconds < 120 else ("min", 60) if seconds < 7200 else ("h", 3600)
    return f"{seconds / size:.1f} {unit}"


def ranked_table(ranking: Ranking, base: Path | None) -> TextTable:
    """A row for each entry. The test metric is shown, and has no say in the order."""
    test = ranking.monitor.replace("val/", "test/", 1)
    metrics = [ranking.monitor, test] if any(entry.values(test) for entry in ranking.entries) else [ranking.monitor]
    folds = ranking.first.settings.get("data.folds")
    rows: list[list[str | int]] = [
        [
            rank,
            *(entry.results[0].cell(key) or "–" for key in ranking.columns),
            *_repeats(entry, folds),
            *(mean_and_spread(entry.values(metric)) for metric in metrics),
            round(entry.mean("parameters") or 0),
            duration(entry.mean("train_seconds") or 0),
            _place(ranking.best_run(entry).dir, base),
        ]
        for rank, entry in enumerate(ranking.entries, 1)
    ]
    repeats = ["seeds", "folds"] if folds else ["seeds"]
    return TextTable(["#", *ranking.columns, *repeats, *metrics, "parameters", "training", "best run"], rows)


def _repeats(entry: Entry, folds: int | None) -> list[str]:
    def out_of(done: int, wanted: int) -> str:
        return f"{done} of {wanted}" if done < wanted else str(done)

    if folds:
        return [str(entry.seeds), out_of(len(entry.by_fold), folds)]
    return [out_of(entry.seeds, entry.seeds + entry.unfinished)]


def unfinished_table(comparison: Comparison, base: Path | None) -> TextTable:
    """The runs that failed or stopped, with their reasons."""
    rows: list[list[str | int]] = [
        [_place(result.run.dir, base), result.status, spelled(" ".join(result.reason.split()))]
        for result in comparison.unfinished
    ]
    return TextTable(["run", "status", "reason"], rows)


def warning_lines(comparison: Comparison, base: Path | None) -> list[str]:
    """Each warning once, after the runs that have it."""
    places: dict[str, list[str]] = {}
    for result in comparison.results:
        for warning in dict.fromkeys(result.warnings):
            places.setdefault(warning, []).append(_place(result.run.dir, base))
    lines = []
    for warning, runs in places.items():
        more = f" and {len(runs) - _MOST_NAMED:,} more" if len(runs) > _MOST_NAMED else ""
        which = "Every run" if len(runs) == len(comparison.results) > 1 else ", ".join(runs[:_MOST_NAMED]) + more
        lines.append(f"{which}: {spelled(warning)}")
    return lines


def write_csv(comparison: Comparison, path: Path) -> None:
    """A row for each entry with every metric's mean and deviation, then one for each unfinished run."""
    base = common_folder(comparison)
    keys = list(dict.fromkeys(key for ranking in comparison.rankings for key in ranking.columns))
    ranked = [(ranking, *row) for ranking in comparison.rankings for row in enumerate(ranking.entries, 1)]
    metrics = list(dict.fromkeys(name for *_, entry in ranked for result in entry.results for name in result.metrics))
    rows: list[list[object]] = []
    for ranking, rank, entry in ranked:
        numbers = [value for name in metrics for value in (entry.mean(name), entry.std(name))]
        cells = [value if value is not None and math.isfinite(value) else "" for value in numbers]
        places = "; ".join(_place(result.run.dir, base) for result in entry.results)
        rows.append([ranking.title, rank, "done", *map(entry.results[0].cell, keys), entry.seeds, *cells, places, ""])
    for result in comparison.unfinished:
        blank = [""] * (1 + 2 * len(metrics))
        reason = spelled(result.reason)
        rows.append(["", "", result.status, *map(result.cell, keys), *blank, _place(result.run.dir, base), reason])
    statistics = [column for name in metrics for column in (name, f"{name}_std")]
    write_spreadsheet(path, [*CSV_START, *keys, "seeds", *statistics, "runs", "reason"], rows)
