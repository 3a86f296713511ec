"""Scoring a loaded model on a split of its task's data."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from framework.core.errors import ConfigError, DataError
from framework.core.messages import notice
from framework.data import Reader, Stream, TextReader
from framework.metrics.confusion import by_class
from framework.tasks.backends import Network, evaluating
from framework.tasks.evaluation import tally_batches
from framework.tasks.preparation import encode_splits
from framework.tasks.scoring import ScoredSplit, mark_seen, measure
from framework.tasks.survey import concerns
from framework.tasks.task import Task

_LENGTH_GROUPS = 5


@dataclass(frozen=True)
class Scores:
    """What `seqlab evaluate` reports."""

    metrics: dict[str, float]
    details: dict[str, Any]
    by_length: list[dict[str, float]]  # `shortest`, `longest`, `examples` and the metrics of each group

    @property
    def by_class(self) -> list[dict[str, Any]]:
        """The `label`, `precision`, `recall`, `f1` and `support` of each class, if the task has classes."""
        if "by_class" in self.details or "confusion" not in self.details:
            return list(self.details.get("by_class", ()))
        classes = by_class(self.details["confusion"]).items()
        return [{"label": self.details["labels"][index], **scores._asdict()} for index, scores in classes]


def split_to_score(reader: Reader, split: str | None) -> str:
    """The named split or the default one, if the reader has it."""
    name = split or ("test" if reader.has_test else "val")
    if name not in ("train", "val", "test"):
        raise ConfigError(f'split: found "{name}", but it should be train, val or test.')
    if not (reader.sources[name] or reader.train or reader.generated) or (name == "test" and not reader.has_test):
        raise DataError(f"This model names no {name} data. Give some with data.{name}=FILE.")
    return name


def examples_to_score(task: Task, name: str) -> Stream:
    """The examples of a split. Of the model's own, they are those that it truly held out."""
    record = task.recall()
    examples = record.split(task.reader, name) if record else task.reader.split(name)
    if (record is None or record.is_lost) and task.reader.train:
        notice("This model has no record of its training rows here, so the score may include some of them.")
    return examples or partial(iter, ())


def score(task: Task, module: Network, split: str | None = None, by_length: bool = False) -> Scores:
    """The default split is the test split or, if there is none, the validation split."""
    name = split_to_score(task.reader, split)
    if task.backend(module).one_at_a_time:
        task = task.on_data({"batch_size": 1} | ({"batch_tokens": None} if isinstance(task.reader, TextReader) else {}))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        examples = examples_to_score(task, name)
        for concern in concerns(encode_splits(task, {name: examples}, Path(folder), to_score=True)):
            notice(concern)
        if record := task.recall():
            mark_seen(task, record, examples, Path(folder) / name)
        rows = ScoredSplit(Path(folder) / name)
        tally, measured = measure(task, module, rows, task.plan(rows, None))
        with evaluating(module):
            details = task.details(module, tally)
        metrics = {f"{name}/{metric}": value for metric, value in measured.items()}
        return Scores(metrics, details, _by_length(task, module, rows) if by_length else [])


def _by_length(task: Task, module: Network, rows: ScoredSplit) -> list[dict[str, float]]:
    if "tokens" not in rows.values or not task.rows_are_examples:
        raise ConfigError("--by-length needs a model that reads one text for each example.")
    lengths = rows.lengths("tokens") - task.text.before - task.text.after
    firsts = rows.values.get("follows", np.zeros(len(rows))) == 0
    lengths = np.bincount(rows.owners, lengths).astype(int)[rows.owners]  # An example's windows count together.
    ends = np.unique(np.quantile(lengths[firsts], np.arange(1, _LENGTH_GROUPS + 1) / _LENGTH_GROUPS, method="lower"))
    groups = []
    for shorter, longest in pairwise([-1, *ends.tolist()]):
        inside = (lengths > shorter) & (lengths <= longest)
        plan = [item[inside[item]] for item in task.plan(rows, None) if inside[item].any()]
        metrics = task.metrics(tally_batches(task, module, rows, plan))
        groups.append(
            {"shortest": int(lengths[inside].min()), "longest": longest, "examples": int(inside[firsts].sum())}
            | metrics
        )
    return groups
