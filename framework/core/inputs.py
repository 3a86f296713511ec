"""What data preparation tells a model about its inputs, so that no user types a width."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

DataKind = str  # The name of a registered `input`, such as text, image or columns.


@dataclass(frozen=True)
class TextInput:
    """Token ids: the vocabulary, and the most that one sequence holds."""

    tokens: Sequence[str]
    max_length: int
    running: bool = False  # One continuous text, whose next tokens are predicted.
    pad: int = 0  # The tokenizer's padding id; -1 if it has no such token.
    encoding: str | None = None  # That of the data, if the user named it.
    # For each token: how rare it is among the training texts, and the ids of the tokens that are parts of it.
    idf: Callable[[], Sequence[float]] = list
    parts: Callable[[], Mapping[int, Sequence[int]]] = dict

    def __str__(self) -> str:
        return f"a vocabulary of {len(self.tokens):,}, and at most {self.max_length:,} tokens in a sequence"


@dataclass(frozen=True)
class ImageInput:
    """Images of one size."""

    channels: int
    height: int
    width: int

    def __str__(self) -> str:
        return f"{self.width} by {self.height} pixels, {'grey' if self.channels == 1 else 'colour'}"


@dataclass(frozen=True)
class ColumnsInput:
    """How many numeric columns there are, and how many values each categorical one takes."""

    numeric: int
    categories: tuple[int, ...]
    edges: Sequence[Sequence[float]] = ()  # For each numeric column, where its bins meet, in standard units.

    def __str__(self) -> str:
        values = f" (with {', '.join(map(str, self.categories))} values)" if self.categories else ""
        return f"{self.numeric} numeric and {len(self.categories)} categorical{values}"


Input = TextInput | ImageInput | ColumnsInput


def member_prefix(number: int) -> str:
    """What the names of an ensemble member's arrays start with. The first member's have no prefix."""
    return f"member{number}_" if number else ""


def member_inputs(arrays: Mapping[str, Any], number: int) -> dict[str, Any]:
    """One member's arrays of a row or a batch, under their own names."""
    prefix = member_prefix(number)
    return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}
