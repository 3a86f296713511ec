"""Comparing an export with its model."""

from collections.abc import Iterator

import numpy as np

from framework.core.arrays import Arrays, as_array
from framework.tasks import Task
from framework.tasks.backends import Network

TOLERANCE = 1e-3  # As a share of the largest output, or of 1 if that is more.
_SHAPES = ((1, 1), (1, 4), (2, 2), (5, 13), (4, 40))  # Rows and lengths. None is that of the traced batch.
_STEPS = 6


def largest_difference(task: Task, model: Network, network: Network) -> tuple[float, bool]:
    """Between their outputs on ragged batches, and whether that is as small as rounding makes it."""
    largest, agree = 0.0, True
    for rows, length in _SHAPES:
        batch = task.sample(rows, length, np.random.default_rng([rows, length]))
        for expected, found in zip(_outputs(task, model, batch), _outputs(task, network, batch), strict=True):
            difference = float(abs(found - expected).max()) if found.shape == expected.shape else np.inf
            agree &= difference <= TOLERANCE * max(1.0, abs(expected).max())
            largest = max(largest, float(np.nan_to_num(difference, nan=np.inf)))
    return largest, agree


def _outputs(task: Task, model: Network, arrays: Arrays) -> Iterator[np.ndarray]:
    backend = task.backend(model)
    batch, rows = backend.place(arrays), len(next(iter(arrays.values())))
    if not task.search:
        outputs = task.checked_outputs(arrays, backend.outputs(batch))
        yield from (outputs[name] for name in sorted(outputs.keys() - {"summary"}))
        return
    state, text = backend.start(task.source_of(batch)), task.fields.get("target_tokenizer") or task.text
    steps = min(_STEPS, text.max_length // 2)
    for tokens in np.random.default_rng(0).integers(1, len(text.tokenizer.tokens), (steps, rows)):
        logits, state = backend.step(backend.ids(tokens), state)
        yield as_array(logits)
