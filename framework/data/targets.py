"""What each kind of target means for holding data out. Readers and splits ask here, and name no kind."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress, pairwise
from typing import Any

import numpy as np

from framework.data.example import Example, Stream, Targets, hash_bytes, label_key

_QUANTILES = 10
_COMMON_LABELS = 50
_SENTENCE_END = re.compile(r"[\n.!?。\uff01\uff1f]+")
_CHARACTERS, _STEPS = 40, 8  # So much of a text or a series must agree before it counts as the same.

RowKey = Callable[[Example], int]


class TargetKind:
    """Any target of a row."""

    unit = "row"  # What is remembered, and held out.
    in_rows = True
    has_labels = False
    has_classes = False  # Whether every row has exactly one label.

    def labels(self, example: Example) -> Sequence[str]:
        """Those of which none may be missing from training, where a row can have several."""
        return ()

    def renamed(self, target: Any, rename: Callable[[str], str]) -> Any:
        """A target under `data.label_map`."""
        return target

    def strata(self, stream: Stream) -> list[Any]:
        """For each row, what to spread evenly over folds."""
        return [None for _ in stream()]

    def columns(self, targets: list[Any]) -> list[np.ndarray]:
        """The targets as columns that an input could give away: floats are quantities, and integers classes."""
        return []

    def keys(self, example: Example, row_key: RowKey) -> list[int]:
        """A hash of each unit of an example."""
        return [row_key(example)]

    def narrowed(self, example: Example, kept: np.ndarray) -> Example:
        """An example of which some units are kept, and some not."""
        return example


class Classes(TargetKind):
    """One label for a row."""

    has_labels = has_classes = True

    def renamed(self, target: Any, rename: Callable[[str], str]) -> Any:
        return rename(target)

    def strata(self, stream: Stream) -> list[Any]:
        return [label_key(example.target) for example in stream()]

    def columns(self, targets: list[Any]) -> list[np.ndarray]:
        return [numbered([label_key(target) for target in targets])]


class LabelSets(TargetKind):
    """Any number of labels for a row. It is spread by its rarest."""

    has_labels = True

    def labels(self, example: Example) -> Sequence[str]:
        return tuple(example.target)

    def renamed(self, target: Any, rename: Callable[[str], str]) -> Any:
        return tuple(dict.fromkeys(map(rename, target)))

    def strata(self, stream: Stream) -> list[Any]:
        counts = Counter(label for example in stream() for label in example.target)
        return [min(sorted(example.target), key=counts.__getitem__, default=None) for example in stream()]

    def columns(self, targets: list[Any]) -> list[np.ndarray]:
        common = Counter(label for target in targets for label in target).most_common(_COMMON_LABELS)
        sets = numbered([frozenset(target) for target in targets])
        return [sets, *(numbered([label in target for target in targets]) for label, _ in common)]


class Numbers(TargetKind):
    """A number for a row. It is spread by its decile."""

    def strata(self, stream: Stream) -> list[Any]:
        values = np.array([example.target for example in stream()])
        return list(np.searchsorted(np.sort(values), values) * _QUANTILES // len(values))

    def columns(self, targets: list[Any]) -> list[np.ndarray]:
        return [np.array(targets, float)]


class Tags(TargetKind):
    """A label for each word."""

    has_labels = True

    def renamed(self, target: Any, rename: Callable[[str], str]) -> Any:
        return tuple(map(rename, target))


class RunningText(TargetKind):
    """Text that is its own target. A short sentence is known by what precedes it too."""

    unit, in_rows = "sentence", False

    def _spans(self, text: str) -> list[tuple[int, int]]:
        return list(pairwise(sorted({0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)})))

    def keys(self, example: Example, row_key: RowKey) -> list[int]:
        text = "\n".join(example.texts)
        pieces = (text[max(0, min(start, end - _CHARACTERS)) : end] for start, end in self._spans(text))
        return [hash_bytes(piece.encode("utf-8", "replace")) for piece in pieces]

    def narrowed(self, example: Example, kept: np.ndarray) -> Example:
        text = "\n".join(example.texts)
        return replace(example, texts=("".join(text[start:end] for start, end in compress(self._spans(text), kept)),))


class Future(TargetKind):
    """The rest of a series. A step is known by its time and by the latest values."""

    unit, in_rows = "step", False

    def keys(self, example: Example, row_key: RowKey) -> list[int]:
        series = example.value
        times = series.times.to_numpy().astype("datetime64[us]" if series.times.dtype.kind == "M" else float)
        steps = (slice(max(0, step - _STEPS), step + 1) for step in range(series.first, len(series)))
        return [hash_bytes(times[span].tobytes() + series.values[span].tobytes()) for span in steps]

    def narrowed(self, example: Example, kept: np.ndarray) -> Example:
        """The last unbroken stretch, with all before it as history. A file's first steps alone cannot be told."""
        series, end = example.value, int(np.flatnonzero(kept)[-1]) + 1
        first = int(np.flatnonzero(~kept[:end]).max(initial=-1)) + 1
        first = end if series.first + end <= _STEPS else first
        return replace(example, value=series.until(series.first + end, series.first + first))


def numbered(values: Sequence[Any]) -> np.ndarray:
    """A number from 0 for each value, in the order in which they first occur."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


_KINDS: dict[str, TargetKind] = {
    "label": Classes(),
    "labels": LabelSets(),
    "number": Numbers(),
    "tags": Tags(),
    "stream": RunningText(),
    "sentences": RunningText(),
    "future": Future(),
}


def kind_of(targets: Targets) -> TargetKind:
    """A plug-in's own kind has the defaults."""
    return _KINDS.get(targets, TargetKind())
