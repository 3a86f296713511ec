"""A batch of a saved model's own data, for looking at the model."""

import tempfile
from itertools import islice
from pathlib import Path

from framework.core.arrays import Arrays
from framework.core.messages import collected_notices
from framework.data.store import Split, write_split
from framework.tasks.task import Task

_ROWS = 256


def sample_batch(task: Task, split: str) -> Arrays:
    """One from the middle, by length, of the split's first rows. A UserError if the data cannot be read."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, collected_notices():
        rows = (row for example in task.reader.read_split(split) for row in task.encode(example))
        write_split(Path(folder, "rows"), islice(rows, _ROWS))
        stored = Split(Path(folder, "rows"))
        plan = task.plan(stored, None)
        return task.collate(stored, plan[len(plan) // 2], None)
