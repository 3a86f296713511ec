"""What a task needs to write its section of a report."""

import io
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

from framework.core.messages import printable
from framework.data import Example
from framework.io.images import open_image
from framework.io.spreadsheets import flat
from framework.pages.blocks import Thumbnail, data_url

Prediction = dict[str, Any]

_LONGEST_TEXT, _THUMBNAIL_SIDE = 400, 96


class Section(Protocol):
    """A place on a page. Every text is escaped."""

    def add(self, kind: Literal["heading", "aside", "verdict", "warning", "code"], text: str) -> None:
        """A block of text."""

    def figure(self, name: str, figure: Any, caption: str) -> None:
        """A figure of matplotlib's."""

    def table(self, name: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """A cell is a text, a whole number, a `Thumbnail` or `Marked`."""


class Outcome(NamedTuple):
    """One example, with the model's prediction."""

    example: Example
    prediction: Prediction
    error: float
    true: Any  # The target and the prediction in one form: a text, a number or a list.
    predicted: Any

    @property
    def confidence(self) -> float:
        """The highest probability, if there are any."""
        return float(max(self.prediction.get("probabilities", {}).values(), default=0.0))

    @property
    def input(self) -> str:
        """What the model read, as one text. It is empty for an image or a series."""
        example = self.example
        cells = [*(example.texts or example.words), *map("{:g}".format, example.numbers), *example.categories]
        return " | ".join(cell or "" for cell in cells)

    @property
    def place(self) -> str:
        """The example's origin, with only the last folder of a file."""
        return short("/".join(self.example.origin.split("/")[-2:]))

    @property
    def shown(self) -> str | Thumbnail:
        """The input as a cell."""
        return short(self.input) if self.example.image is None else thumbnail(self.example.image, self.place)


def thumbnail(source: object, name: str, side: int = _THUMBNAIL_SIDE) -> Thumbnail:
    """An image that is at most so wide and high."""
    image, content = open_image(source).convert("RGB"), io.BytesIO()
    image.thumbnail((side, side))
    image.save(content, "png")
    return Thumbnail(data_url(content.getvalue(), "png"), name)


def short(value: object) -> str:
    """A value as a cell."""
    text = printable(f"{value:.6g}" if isinstance(value, float) else str(flat(value)))
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
