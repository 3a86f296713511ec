"""How much a model's metrics depend on the examples that it was scored on, for any task and any metric.

The validation split is cut into blocks, and scored without each in turn: the jackknife.
"""

import copy
import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from framework.data import Example
from framework.data.store import Split, write_split
from framework.inference.model import Model
from framework.tasks.evaluation import joined, tally_batches
from framework.tasks.survey import SplitSurvey
from framework.tasks.task import Tally

BLOCKS = 20
_FEWEST_CHARACTERS = 50  # In a block of running text.


def block_effects(model: Model, limit: float | None = None) -> dict[str, list[float]]:
    """For each metric, how far each block lies from the mean, on the scale of a block's own score.

    `limit` is the number or the share of the batches that the run was scored on. One block alone gives nothing.
    """
    task, survey, tallies, batches = model.task, SplitSurvey(model.task, scored=True), [], 0
    examples = task.reader.split("val")
    blocks = cut_into_blocks(list(examples()) if examples else [])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for number, block in enumerate(blocks):
            place = Path(folder, str(number))
            write_split(place, (row for example in block for row in survey.encode(example)))
            if not len(rows := Split(place)) or not len(plan := task.plan(rows, None)):
                continue
            batches += len(plan)
            is_series = not (task.rows_are_examples or block[0].texts or block[0].group)
            for stretch in _stretches(plan, math.ceil(BLOCKS / len(blocks)) if is_series else 1):
                tallies.append(tally_batches(task, model.module, rows, stretch))
    if len(tallies) < 2:
        return {}
    without = [task.metrics(_joined_without(tallies, number)) for number in range(len(tallies))]
    scored = min(1.0, limit / batches if isinstance(limit, int) else limit) if limit else 1.0
    scale = (len(tallies) - 1) / math.sqrt(scored)
    values = {metric: np.array([metrics[metric] for metrics in without]) for metric in without[0]}
    return {metric: (scale * (own.mean() - own)).tolist() for metric, own in values.items()}


def cut_into_blocks(examples: Sequence[Example]) -> list[list[Example]]:
    """What belongs together shares a block: the rows of a group, and neighbours in a document."""
    if examples and all(example.document is not None and example.group is None for example in examples):
        total = sum(map(_characters, examples))
        count = min(BLOCKS, max(1, total // _FEWEST_CHARACTERS))
        examples = [piece for example in examples for piece in _pieces(example, total / count)]
        sizes = np.array([_characters(example) for example in examples])
        numbers = ((np.cumsum(sizes) - sizes / 2) * count // sizes.sum()).tolist()
    else:  # They are dealt out in turn, since a file may be sorted by its labels.
        units: dict[str | int, int] = {}
        owners = (row if example.group is None else example.group for row, example in enumerate(examples))
        numbers = [units.setdefault(owner, len(units)) % BLOCKS for owner in owners]
    blocks: dict[int, list[Example]] = {}
    for number, example in zip(numbers, examples, strict=True):
        blocks.setdefault(number, []).append(example)
    return list(blocks.values())


def _characters(example: Example) -> int:
    return max(1, sum(map(len, example.texts or example.words)))


def _pieces(example: Example, size: float) -> list[Example]:
    """Running text is cut by its characters, so that models with different tokenizers share their blocks."""
    if example.target is not None or len(example.texts) != 1:
        return [example]
    (text,) = example.texts
    bounds = np.linspace(0, len(text), max(1, round(len(text) / size)) + 1).astype(int)
    return [replace(example, texts=(text[start:end],)) for start, end in pairwise(bounds)]


def _stretches(plan: Sequence[Any], count: int) -> Iterator[Sequence[Any]]:
    """A series is one example with many windows. Each stretch of them is a block."""
    if count == 1 or not isinstance(plan[0], np.ndarray):
        yield plan
        return
    windows, size = np.concatenate(plan), len(plan[0])
    for stretch in np.array_split(windows, min(count, len(windows))):
        yield np.split(stretch, range(size, len(stretch), size))


def _joined_without(tallies: Sequence[Tally], left_out: int) -> Tally:
    kept = (tally for number, tally in enumerate(tallies) if number != left_out)
    return joined({name: copy.copy(value) for name, value in tally.items()} for tally in kept)  # It adds in place.
