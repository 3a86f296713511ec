"""Comparing an export with its model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from framework.core.arrays import as_array
from framework.export.samples import sample_batch
from framework.tasks import Task
from framework.tasks.batches import is_exported, to_device
from framework.tasks.generation import ids_for

TOLERANCE = 1e-3  # As a share of the largest output, or of 1 if that is more.
_SHAPES = ((1, 1), (1, 4), (2, 2), (5, 13), (4, 40))  # Rows and lengths. None is that of the traced batch.
_STEPS = 6


def largest_difference(task: Task, model: Any, network: Any) -> tuple[float, bool]:
    """Between their outputs on ragged batches, and whether that is as small as rounding makes it."""
    largest, agree = 0.0, True
    for rows, length in _SHAPES:
        batch = sample_batch(task, rows, length, np.random.default_rng([rows, length]))
        for expected, found in zip(_outputs(task, model, batch), _outputs(task, network, batch), strict=True):
            difference = float(abs(found - expected).max()) if found.shape == expected.shape else np.inf
            agree &= difference <= TOLERANCE * max(1.0, abs(expected).max())
            largest = max(largest, float(np.nan_to_num(difference, nan=np.inf)))
    return largest, agree


def _outputs(task: Task, model: Any, arrays: dict[str, np.ndarray]) -> Iterator[np.ndarray]:
    batch, rows = to_device(arrays, model), len(next(iter(arrays.values())))
    if not task.search:
        outputs = model(batch) if is_exported(model) else task.forward(model, batch)
        for name in sorted(outputs.keys() - {"summary"}):
            values = as_array(outputs[name])
            # What a model gives at padding is of no meaning.
            yield values[arrays["tokens"] != task.text.pad] if task.targets == "tags" and name == "logits" else values
        return
    prompted = "decoder" not in task.parts
    state = model.start(batch["tokens"][:, : task.text.max_length // 2].clip(1) if prompted else batch)
    vocabulary = len((task.fields.get("target_tokenizer") or task.text).tokenizer.tokens)
    for tokens in np.random.default_rng(0).integers(1, vocabulary, (min(_STEPS, task.reader.max_length // 2), rows)):
        logits, state = model.step(ids_for(model, tokens), state)
        yield as_array(logits)
