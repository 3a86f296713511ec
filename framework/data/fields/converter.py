"""How one kind of input becomes examples, whether it comes from Python, a command or a request."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any

from framework.core.errors import ConfigError, DataError
from framework.data.datasets import as_pair
from framework.data.example import Example
from framework.data.fields.source import Inputs, Source
from framework.data.frames import columns_of, is_frame
from framework.data.reader import Reader
from framework.io.charsets import decode_name
from framework.io.folders import walk
from framework.io.textfile import read_text, text_files


class Converter:
    """Each built-in kind has a subclass. This one serves a plug-in's, and leaves single inputs to `make_example`."""

    def __init__(self, reader: Reader, make_example: Callable[[Any], Example]) -> None:
        self.reader, self._make_example = reader, make_example

    @property
    def usage(self) -> str:
        """What to type after `seqlab predict RUN`."""
        return "INPUT"

    def items(self, inputs: Any) -> Iterable[Any]:
        """The single inputs in whatever a program gives to `predict`."""
        if is_frame(inputs):
            columns = columns_of(inputs)
            return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return [inputs] if isinstance(inputs, str | PathLike | Mapping) else inputs

    def example(self, item: Any) -> Example:
        """One of those inputs."""
        return item if isinstance(item, Example) else self._make_example(item)

    def labelled(self, item: Any) -> tuple[Example, Any]:
        """An item of a `Dataset`, and its target."""
        given, target = as_pair(item)
        return self.example(given), target

    def request_items(self, inputs: list[Any]) -> list[Any]:
        """The single inputs of a request."""
        return inputs

    def from_request(self, item: Any, most_pixels: int) -> Example:
        """One of those. No part of it may be taken for a path."""
        if _has_text(item):
            raise DataError("This model's input is a plug-in's, so it can hold only numbers.")
        return self.example(item)

    def from_command(self, source: Source) -> Inputs:
        """Each argument, each file of a folder, or each line."""
        self.refuse_dates(source)
        if source.arguments:
            return self.from_lines(map(decode_name, source.arguments))
        if source.path and source.is_folder:
            files = text_files(walk(source.path), source.reading.encoding)
            return Inputs(
                ["input"], ((read_text(file, encoding), [decode_name(str(file))]) for file, encoding in files)
            )
        return self.from_lines(source.lines())

    def from_lines(self, lines: Iterable[str]) -> Inputs:
        """An input for each."""
        return Inputs(["input"], ((line, [line]) for line in lines))

    def first_from_command(self, source: Source) -> Example:
        """For a command that looks at a single input."""
        for item, _ in self.from_command(source).items:
            return self.example(item)
        raise DataError("There is no input to draw.")

    @staticmethod
    def refuse_dates(source: Source) -> None:
        """For a kind that has none."""
        if source.reading.day_first is not None:
            raise ConfigError("--day-first: this model reads no dates.")


def _has_text(item: Any) -> bool:
    inner = item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
    return isinstance(item, str) or any(map(_has_text, inner))
