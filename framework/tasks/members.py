"""The inputs of an ensemble, whose members each have their own tokenizer and statistics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from framework.core.inputs import member_inputs, member_prefix
from framework.data import Example
from framework.data.fields import InputField
from framework.data.store import Row


class MemberInputs(InputField):
    """All that a further member's task makes of an example's inputs, under names that say whose it is."""

    def __init__(self, task: Any, number: int) -> None:
        self.task, self.number = task, number

    def encode(self, example: Example) -> Row:
        return self._named(self.task.encode_inputs(example))

    def collate(self, rows: Sequence[Row], rng: np.random.Generator | None) -> dict[str, Any]:
        return self._named(self.task.stack([member_inputs(row, self.number) for row in rows]))

    def _named(self, arrays: dict[str, Any]) -> dict[str, Any]:
        return {member_prefix(self.number) + name: values for name, values in arrays.items()}
