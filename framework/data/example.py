"""One example, as a reader gives it and as `predict` takes it."""

import hashlib
import pickle
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np

# What a task wants beside the input. `labels` is any number of them, as a tuple.
# `stream` and `sentences` need only the text: as it runs, or in documents. `future` is the rest of a series.
Targets = Literal["label", "labels", "number", "text", "tags", "stream", "sentences", "future"]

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
    group: str | None = None  # Examples of one group are held out together.
    cells: tuple[tuple[str, str], ...] = ()  # A table's whole row with the columns' names, if that was asked for.
    probabilities: dict[str, float] | None = None  # To learn in place of the target, under a teacher.


# Examples that can be read again and again, so that none need be held in memory.
Stream = Callable[[], Iterator[Example]]


def fingerprint(example: Example) -> int | None:
    """A number that examples with equal inputs share; None if there is nothing to compare."""
    texts = [" ".join(unicodedata.normalize("NFC", text).split()) for text in example.texts or example.words]
    cells = (texts, example.numbers, [label_key(category or "") for category in example.categories])
    try:
        others = [_content(item) for item in (example.image, example.value) if item is not None]
    except (OSError, pickle.PicklingError, TypeError, AttributeError):  # The field reports an unreadable file.
        return None
    if not (any(cells) or others):
        return None
    return hash_bytes(b"".join([ascii(cells).encode(), *others]))


def hash_bytes(content: bytes) -> int:
    """64 bits that are the same on every machine."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "little", signed=True)


@runtime_checkable
class SupportsArray(Protocol):
    """An array or a tensor."""

    def __array__(self) -> Any: ...


def _content(item: Any) -> bytes:
    if isinstance(item, Path):
        return item.read_bytes()
    if isinstance(item, SupportsArray):  # Its pickle differs between versions, and a tensor's holds its address.
        array = np.asarray(item.__array__())
        return ascii(array.shape).encode() + array.tobytes()
    return pickle.dumps(item, protocol=4)


def label_key(label: str) -> str:
    """What two spellings of one label have in common: ` 1`, `1` and `1.0` are the same."""
    label = unicodedata.normalize("NFC", label.strip())
    whole = _WHOLE_NUMBER.fullmatch(label)
    return whole.group(1) if whole else label


def alike_labels(labels: Iterable[str]) -> str:
    """Labels that differ only in case, in width or by a full stop."""
    groups = defaultdict(list)
    for label in labels:
        groups[unicodedata.normalize("NFKC", label).casefold().removesuffix(".")].append(label)
    return next((" and ".join(map(repr, sorted(group))) for group in groups.values() if len(group) > 1), "")
