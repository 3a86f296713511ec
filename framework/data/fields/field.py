"""The contract of a kind of input."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from framework.core.arrays import Arrays
from framework.core.registry import Part
from framework.data.example import Example
from framework.data.fields.converter import Converter
from framework.data.fields.form import Form
from framework.data.reader import Reader
from framework.data.store import Row
from framework.text import Usage

Windows = list[tuple[Example, float]]  # Pieces of an example that each fit the model, with their shares of it.


class Attribution(Protocol):
    """Shares out one number of a model's output among the parts of one window, against a blank in their place."""

    batch: Arrays  # Of one row.
    read: int | None  # How many of the tokens are the input, where the output follows them.

    def of_positions(self, blank: Arrays | None = None) -> list[float]:
        """For each vector of the embedding. The blank has those of this batch, or else zeros."""

    def of_values(self, name: str) -> np.ndarray:
        """For each number of a standardized array, whose blank is its mean."""

    def of_columns(self, blank: Arrays) -> list[float]:
        """For each column of the arrays that the blank has."""


class InputField:
    """All about one kind of input. A reader names the kind in `gives`, and an embedding in `reads`.

    A new kind needs `describe` and `encode`. With `sample` and `free_lengths`, its models can be exported too.
    """

    kind: ClassVar[str] = "input"
    saved_as: ClassVar[str | None] = None  # The name of its file in a saved model, if not that of the kind.
    needs_parts: ClassVar[tuple[str, ...]] = ()  # The kinds of component that `for_task` finds in `parts`.
    libraries: ClassVar[tuple[str, ...]] = ()  # What an export needs installed to read it.
    is_sequence: ClassVar[bool] = True  # False if an encoder gets it as a single step.

    @classmethod
    def for_task(cls, reader: Reader, parts: Mapping[str, Part[Any]], usage: Usage) -> "InputField":
        """A field that has seen no data yet."""
        return cls()

    # Training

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

    def inherits_from(self, source: "InputField") -> bool:
        """Whether weights that were trained with another field of this kind need what that one learned."""
        return False

    def encode(self, example: Example) -> Row:
        """Flat arrays by name. The embedding finds them in its batch under those names."""
        raise NotImplementedError

    def collate(self, rows: Sequence[Row], rng: np.random.Generator | None) -> dict[str, Any]:
        """Any of its arrays that must not simply be padded with zeros, as arrays or tensors of a batch.

        `rng` is given in training.
        """
        return {}

    def bucketed(self, batch: Arrays) -> Arrays:
        """Any of its arrays whose length varies, padded further to one of a few lengths."""
        return {}

    # Predicting

    def example(self, item: Any) -> Example:
        """An input of `predict` as an example."""
        return Example(value=item)

    def converter(self, reader: Reader) -> Converter:
        """What makes examples of a program's values, a command's arguments and a request."""
        return Converter(reader, self.example)

    def form(self, converter: Converter, columns: Mapping[str, Any]) -> Form:
        """How the served page asks for it. `columns` is what was learned of any columns beside it."""
        return Form(converter)

    def windows(self, example: Example) -> Windows:
        """An example that is too long for the model, in pieces."""
        return [(example, 1.0)]

    def is_empty(self, example: Example) -> bool:
        """Whether the example has nothing of this kind."""
        return False

    def notices(self, example: Example) -> list[str]:
        """What the model cannot use of an example, however it is cut."""
        return []

    def left_out(self, example: Example) -> str:
        """A sentence on what `encode` cuts off an example, if anything."""
        return ""

    # Explaining and exporting

    def position_names(self, batch: Arrays) -> list[str]:
        """A name for each position of the first row; none where numbers will do."""
        return []

    def explain(self, example: Example, windows: Sequence[Attribution]) -> dict[str, Any]:
        """The weight of each part of the example, under the name for such parts."""
        weights = (weight for window in windows for weight in window.of_positions())
        return {"positions": [{"position": place, "weight": weight} for place, weight in enumerate(weights, 1)]}

    def sample(self, rows: int, length: int, rng: np.random.Generator) -> Arrays | None:
        """A random ragged batch, for tracing a model. Where the length is free, the first row has about `length`."""
        return None

    def free_lengths(self) -> dict[str, str]:
        """The arrays of a batch whose second dimension may have any size, with a name for that size."""
        return {}


def ragged_mask(rows: int, length: int, rng: np.random.Generator) -> np.ndarray:
    """For a sample: the first row is full, and the others have any length up to that."""
    return np.arange(length) < np.array([length, *rng.integers(1, length + 1, rows - 1)])[:, None]
