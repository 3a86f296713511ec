"""The inputs of an ensemble, whose members each have their own tokenizer and statistics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from framework.core.arrays import Arrays
from framework.core.inputs import member_inputs, member_prefix
from framework.data import Example
from framework.data.fields import InputField
from framework.data.fields.field import Windows
from framework.data.store import Row
from framework.tasks.batches import BatchMaker


class MemberInputs(InputField):
    """All that a further member's task makes of an example's inputs, under names that say whose it is."""

    def __init__(self, task: BatchMaker, number: int) -> None:
        self.task, self.number = task, number

    def encode(self, example: Example) -> Row:
        return self._named(self.task.encode_inputs(example))

    def collate(self, rows: Sequence[Row], rng: np.random.Generator | None) -> dict[str, Any]:
        return self._named(self.task.stack([member_inputs(row, self.number) for row in rows]))

    def bucketed(self, batch: Arrays) -> Arrays:
        return self._named(self.task.bucketed(member_inputs(batch, self.number)))

    def windows(self, example: Example) -> Windows:
        return self.task.windows(example)

    def is_empty(self, example: Example) -> bool:
        return all(field.is_empty(example) for field in self.task.inputs)

    def sample(self, rows: int, length: int, rng: np.random.Generator) -> Arrays:
        """Each member gets another length, or the lengths would be taken for one."""
        return self._named(self.task.sample(rows, length + self.number, rng))

    def free_lengths(self) -> dict[str, str]:
        own = {name: size for field in self.task.inputs for name, size in field.free_lengths().items()}
        return self._named({name: member_prefix(self.number) + size for name, size in own.items()})

    def _named(self, arrays: dict[str, Any]) -> dict[str, Any]:
        return {member_prefix(self.number) + name: values for name, values in arrays.items()}
