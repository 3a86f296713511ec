"""How the served page asks for one kind of input. Nothing that it is sent may be taken for a path."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np

from framework.core.errors import DataError
from framework.data.example import Example
from framework.data.fields.converter import Converter
from framework.data.fields.source import Inputs, Source

Entries = Mapping[str, str]  # What each control holds, by its name.


class Control(NamedTuple):
    """One field of the page. An `image` holds a file's content in base64, and `rows` are read as a file."""

    name: str
    kind: Literal["text", "line", "choice", "image", "rows"]
    label: str
    hint: str = ""
    choices: Sequence[str] = ()


class Form:
    """Each built-in kind has a subclass. This one serves a plug-in's, whose inputs are typed as JSON."""

    files = "one with an input on each line"  # What may be dropped on the page; empty if nothing may.
    several_files = False

    def __init__(self, converter: Converter) -> None:
        self.converter = converter

    def controls(self) -> list[Control]:
        """In the order of the page."""
        return [Control("input", "text", "Input", "Numbers, as JSON: [0.5, 1, 2]")]

    def read(self, entries: Entries, most_pixels: int) -> Example:
        """What was typed."""
        try:
            item = json.loads(entries["input"])
        except (ValueError, RecursionError):
            raise DataError("The input should be JSON, such as [0.5, 1, 2].") from None
        return self.converter.from_request(item, most_pixels)

    def read_file(self, source: Source, most_pixels: int) -> Inputs:
        """The examples of a dropped file, each with the cells that stand beside its prediction."""
        return Inputs(["input"], ((self.read({"input": line}, most_pixels), [line]) for line in source.lines()))

    def entries(self, example: Example) -> Entries:
        """The reverse of `read`, to offer an example; empty if it cannot be typed."""
        with suppress(TypeError, AttributeError):
            return {"input": json.dumps(example.value, default=lambda value: value.tolist())}
        return {}

    def invented(self, texts: Sequence[str]) -> list[Example]:
        """Examples that come from no training row, each with a name as its `origin`. They may use these texts."""
        return []

    def pictures(self, example: Example) -> dict[str, Any]:
        """PIL images that show what the model gets of an input, by their captions."""
        return {}


def typed_number(value: float, mark: str | None, digits: int = 6) -> str:
    """A number as it would be typed into a column with that decimal mark. Its whole part is never rounded."""
    if np.isnan(value):
        return ""
    text = f"{value:.0f}" if abs(value) >= 10**digits else np.format_float_positional(value, digits, True, False, "-")
    return text.replace(".", mark or ".")
