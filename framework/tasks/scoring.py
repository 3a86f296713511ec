"""A split's final metrics: with the main score's interval, and again without the rows that the model has seen."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from framework.core.errors import DataError
from framework.core.messages import collected_notices, counted
from framework.data import Stream
from framework.data.record import RowRecord
from framework.data.store import Split, write_split
from framework.metrics.intervals import MOST_BLOCKS, jackknife, wilson
from framework.tasks.backends import Network
from framework.tasks.evaluation import tally_batches
from framework.tasks.survey import SplitSurvey
from framework.tasks.task import Metrics, Tally, Task

_SHARES = ("accuracy", "f1", "exact_match")  # How the names of metrics from 0 to 1 end.
_FEWEST_BLOCKS = 3
_ADDED = ("rows", "seen_rows", "lower_", "upper_", "unseen_")


class ScoredSplit(Split):
    """Prepared rows, and which of them the model has `seen`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.seen = np.load(folder / "seen.npy") if (folder / "seen.npy").exists() else None
        self.unseen = Split(folder / "unseen") if (folder / "unseen").exists() else None
        self.owners = np.cumsum(self.values.get("follows", np.zeros(len(self))) == 0) - 1  # Each row's example.


def mark_seen(task: Task, record: RowRecord, examples: Stream, folder: Path) -> None:
    """Add to a written split. If its rows are not its examples, what is unseen is encoded a second time."""
    seen = np.isin(record.keys(task.reader, examples), record.seen)
    if not seen.any():
        return
    np.save(folder / "seen.npy", seen)
    if not (task.rows_are_examples and ScoredSplit(folder).owners[-1] + 1 == len(seen)):
        survey, unseen = SplitSurvey(task, scored=True), record.only(task.reader, examples, ~seen)
        with collected_notices():
            write_split(folder / "unseen", (row for example in unseen for row in survey.encode(example)))


def measure(task: Task, model: Network, split: ScoredSplit, plan: Sequence[Any]) -> tuple[Tally, Metrics]:
    """The tally and the metrics of these batches."""

    def tallies(rows: Split, blocks: Sequence[Sequence[Any]]) -> list[Tally]:
        return [tally_batches(task, model, rows, block) for block in blocks]

    rows = None
    if task.rows_are_examples and all(isinstance(item, np.ndarray) and item.ndim == 1 for item in plan):
        rows = len(np.unique(split.owners[np.concatenate(plan)]))
    blocks = _dealt(task, split, plan) if rows else _stretches(plan)
    if split.seen is None:
        return summary(task, tallies(split, blocks), rows)
    if split.unseen is None and rows:
        marks = split.seen[split.owners]
        old, new = (
            tallies(split, [[item[side[item]] for item in block if side[item].any()] for block in blocks])
            for side in (marks, ~marks)
        )
        whole = [_sum(pair) for pair in zip(old, new, strict=True)]
        seen = int(split.seen[np.unique(split.owners[np.concatenate(plan)])].sum())
    else:
        whole, new, seen = tallies(split, blocks), [], int(split.seen.sum())
        if split.unseen:
            with suppress(DataError):  # Too little may be left to score.
                new = tallies(split.unseen, _stretches(task.plan(split.unseen, None)[: len(plan)]))
    tally, metrics = summary(task, whole, rows)
    unseen = summary(task, new, rows and rows - seen)[1] if any(new) else {}
    added = {"seen_rows": seen} | {f"unseen_{name}": value for name, value in unseen.items()}
    return tally, metrics | added if seen else metrics


def summary(task: Task, blocks: Sequence[Tally], rows: int | None) -> tuple[Tally, Metrics]:
    """Join the tallies of up to `MOST_BLOCKS` parts of a split, which has so many `rows` if it is made of rows."""
    blocks = [block for block in blocks if block]
    metrics, main = task.metrics(tally := _sum(blocks)), task.main_metric
    ends: Sequence[float] = ()
    if rows and _is_binomial(task):
        ends = wilson(metrics[main], rows)
    elif len(blocks) >= _FEWEST_BLOCKS and math.isfinite(metrics.get(main, math.nan)):
        without = [task.metrics(_sum([*blocks[:n], *blocks[n + 1 :]]))[main] for n in range(len(blocks))]
        ends = jackknife(metrics[main], without, rows if main.endswith(_SHARES) and 0 <= metrics[main] <= 1 else None)
    interval = dict(zip((f"lower_{main}", f"upper_{main}"), ends, strict=False))
    return tally, metrics | interval | ({"rows": rows} if rows else {})


def _is_binomial(task: Task) -> bool:
    return task.main_metric == "accuracy" and task.predicts == "sequence"


def _sum(tallies: Sequence[Tally]) -> Tally:
    """As `joined`, but the tallies stay as they are."""
    names = dict.fromkeys(name for tally in tallies for name in tally)
    return {name: reduce(add, (tally[name] for tally in tallies if name in tally)) for name in names}


def _dealt(task: Task, split: ScoredSplit, plan: Sequence[np.ndarray]) -> list[Sequence[np.ndarray]]:
    """Batches are sorted by length, so each block gets several from all along them. Few batches are cut for that."""
    if _is_binomial(task):
        return [plan]
    cuts, pieces = math.ceil(3 * MOST_BLOCKS / len(plan)), []
    for item in plan:
        turns = np.unique(split.owners[item], return_inverse=True)[1] % cuts
        pieces += [item[turns == turn] for turn in np.unique(turns)]
    return [pieces[first::MOST_BLOCKS] for first in range(MOST_BLOCKS)]


def _stretches(plan: Sequence[Any]) -> list[Sequence[Any]]:
    """Neighbours in a text or a series depend on each other, so they share a block."""
    return [[plan[n] for n in numbers] for numbers in np.array_split(np.arange(len(plan)), MOST_BLOCKS)]


def is_added(name: str) -> bool:
    """Whether a key such as `val/rows` is one of those that this module adds to a task's own metrics."""
    return name.partition("/")[2].startswith(_ADDED)


def in_words(metrics: Mapping[str, float], unit: str = "row") -> list[str]:
    """A sentence for each split's main score, and for what the model has seen of it."""
    lines = []
    for split in dict.fromkeys(name.partition("/")[0] for name in metrics if "/" in name):
        own = {name.partition("/")[2]: value for name, value in metrics.items() if name.startswith(f"{split}/")}
        main = next((name.removeprefix("lower_") for name in own if name.startswith("lower_")), next(iter(own)))
        seen = int(own.get("seen_rows", 0))
        if seen or f"lower_{main}" in own or "rows" in own:
            lines.append(f"{split}/{main} is {_score_in_words(own, main, '')}.")
        if seen:
            rest = f"Without them it is {_score_in_words(own, main, 'unseen_')}." if f"unseen_{main}" in own else ""
            lines.append(f"The model has seen {counted(seen, unit)} of these in training. {rest or 'None is left.'}")
    return lines


def _score_in_words(own: Mapping[str, float], main: str, prefix: str) -> str:
    text = f"{own[prefix + main]:.4g}"
    if f"{prefix}lower_{main}" in own:
        text += f" (95% interval {own[f'{prefix}lower_{main}']:.4g} to {own[f'{prefix}upper_{main}']:.4g})"
    return text + (f" on {counted(int(own[f'{prefix}rows']), 'row')}" if f"{prefix}rows" in own else "")
