"""One example, as a reader gives it and as `predict` takes it."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

# What a task wants beside the input. `labels` is any number of them, as a tuple.
# `stream` and `sentences` need only the text: as it runs, or in documents.
Targets = Literal["label", "labels", "number", "text", "tags", "stream", "sentences"]

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0+")


@dataclass(slots=True)
class Example:
    """The inputs that the data has, and the target."""

    texts: tuple[str, ...] = ()
    words: tuple[str, ...] = ()  # A sentence that is already split, for tagging.
    numbers: tuple[float, ...] = ()  # NaN is missing.
    categories: tuple[str | None, ...] = ()
    image: Any = None  # A path, a PIL image or an array of bytes.
    target: Any = None
    document: int | None = None  # Neighbours with the same number belong together; None stands alone.
    origin: str = ""  # The file and line, for messages.
    value: Any = None  # An input of any other kind, such as a plug-in's.


# Examples that can be read again and again, so that none need be held in memory.
Stream = Callable[[], Iterator[Example]]


def label_key(label: str) -> str:
    """What two spellings of one label have in common: ` 1`, `1` and `1.0` are the same."""
    label = unicodedata.normalize("NFC", label.strip())
    whole = _WHOLE_NUMBER.fullmatch(label)
    return whole.group(1) if whole else label
