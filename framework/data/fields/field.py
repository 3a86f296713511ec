"""The contract of a kind of input."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from framework.core.registry import Part
from framework.data.example import Example
from framework.data.store import Row
from framework.text import Usage


class InputField:
    """Turns one kind of input into arrays. A reader names the kind in `gives`, and an embedding in `reads`."""

    kind: ClassVar[str] = "input"
    saved_as: ClassVar[str | None] = None  # The name of its file in a saved model, if not that of the kind.
    needs_parts: ClassVar[tuple[str, ...]] = ()  # The kinds of component that `for_task` finds in `parts`.

    @classmethod
    def for_task(cls, reader: Any, parts: Mapping[str, Part[Any]], usage: Usage) -> "InputField":
        """A field that has seen no data yet."""
        return cls()

    def describe(self) -> Any:
        """What the embedding needs to know, such as a width. It is asked before `fit` too, to check the config."""
        raise NotImplementedError

    def fit(self, examples: Iterable[Example]) -> None:
        """Learn from the training split."""

    def state(self) -> Any:
        """What was learned, as JSON values."""
        return {}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""

    def encode(self, example: Example) -> Row:
        """Flat arrays by name. The embedding finds them in its batch under those names."""
        raise NotImplementedError

    def collate(self, rows: Sequence[Row], rng: np.random.Generator | None) -> dict[str, Any]:
        """Any of its arrays that must not simply be padded with zeros, as arrays or tensors of a batch.

        `rng` is given in training.
        """
        return {}

    def example(self, item: Any) -> Example | None:
        """An input of `predict` as an example; None leaves that to the rules for texts and rows."""
        return Example(value=item)
