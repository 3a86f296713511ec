"""Random ragged batches of whatever a task reads, for tracing a model and for checking its export."""

from typing import Any

import numpy as np

from framework.core.inputs import member_prefix
from framework.data.fields import ColumnsField, ImageField, TextField
from framework.data.fields.series import SeriesField
from framework.tasks import Task
from framework.tasks.members import MemberInputs
from framework.text.letters import LETTERS, ROWS

Arrays = dict[str, np.ndarray]


def sample_batch(task: Task, rows: int, length: int, rng: np.random.Generator) -> Arrays:
    """The first row has about `length` positions, where the length is free, and the others any up to that."""
    batch: Arrays = {}
    for field in task.inputs:
        if isinstance(field, MemberInputs):  # Each gets another length, or the lengths would be taken for one.
            own = sample_batch(field.task, rows, length + field.number, rng)
            batch |= {member_prefix(field.number) + name: values for name, values in own.items()}
        elif isinstance(field, TextField):
            batch |= _text(task, field, rows, min(length, field.max_length), rng)
        elif isinstance(field, ImageField):
            batch["image"] = _normal(rng, rows, field.channels, field.height, field.width)
        elif isinstance(field, ColumnsField):
            numbers, sizes = _normal(rng, rows, len(field.numeric)), np.array(field.describe().categories, np.int64)
            numbers[rng.random(numbers.shape) < 0.2] = np.nan
            batch |= {"numbers": numbers, "categories": rng.integers(0, sizes + 1, (rows, len(sizes)))}
        elif isinstance(field, SeriesField):
            batch |= _series(field, rows, length, rng)
    return batch


def free_sizes(task: Task, name: str) -> dict[int, str]:
    """The dimensions of an input that may have any size, with their names."""
    prefix, _, own = name.rpartition("_")
    if own == "chosen":
        return {0: "chosen"}
    has_length = own in ("tokens", "segments", "spelling") or (own == "series" and task.targets != "future")
    length = "_".join(filter(None, [prefix, "letters" if own == "spelling" else "length"]))
    return {0: "batch"} | ({1: length} if has_length else {})


def _normal(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def _real(rows: int, length: int, rng: np.random.Generator) -> np.ndarray:
    return np.arange(length) < np.array([length, *rng.integers(1, length + 1, rows - 1)])[:, None]


def _text(task: Any, field: TextField, rows: int, length: int, rng: np.random.Generator) -> Arrays:
    real = _real(rows, length, rng)
    ids = rng.choice(np.setdiff1d(np.arange(len(field.tokenizer.tokens)), [field.pad]), real.shape)
    batch = {"tokens": np.where(real, ids, field.pad), "segments": real * (np.arange(length) > length // 2) * 1}
    if task.targets == "tags":
        batch["spelling"] = rng.integers(ROWS + 1, size=(rows, length * LETTERS)) * real.repeat(LETTERS, 1)
    if task.targets == "sentences":
        batch["chosen"] = np.flatnonzero(real)[::2]
    return batch


def _series(field: SeriesField, rows: int, length: int, rng: np.random.Generator) -> Arrays:
    if field.forecasts:
        ahead = _normal(rng, rows, field.horizon, field.describe().ahead)
        return {"series": _normal(rng, rows, field.lookback, field.width), "ahead": ahead}
    real = _real(rows, min(field.lookback, length * max(1, field.lookback // 16)), rng)
    return {"series": _normal(rng, *real.shape, field.width) * real[..., None], "steps": real.sum(1)}
