"""Class labels and tags."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from framework.core.errors import DataError
from framework.core.messages import notice
from framework.data.example import label_key


def _natural_order(name: str) -> list[Any]:
    return [(int(part), part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


class Labels:
    """The classes in a fixed order, spelled as the user typed them, with their counts in training."""

    def __init__(self) -> None:
        self.restore({"names": ["0", "1"], "counts": [1, 1]})

    def fit(self, labels: Iterable[str]) -> None:
        """Collect the classes, and merge spellings that differ only in spaces or as `1` and `1.0`."""
        counts = Counter(labels)
        spellings = defaultdict(list)
        for label in counts:
            spellings[label_key(label)].append(label)
        classes = {}
        for written in spellings.values():
            name = unicodedata.normalize("NFC", min((label.strip() for label in written), key=len))
            classes[name] = sum(counts[label] for label in written)
            if len(written) > 1:
                notice(f"The labels {' and '.join(map(repr, sorted(written)))} are read as one, {name!r}.")
        if len(classes) < 2:
            raise DataError(f"The training data has only one class, {next(iter(classes))!r}; two are needed.")
        names = sorted(classes, key=_natural_order)
        self.restore({"names": names, "counts": [classes[name] for name in names]})

    def state(self) -> Any:
        """The names and counts."""
        return {"names": self.names, "counts": self.counts}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.names: list[str] = list(state["names"])
        self.counts: list[int] = list(state["counts"])
        self._ids = {label_key(name): index for index, name in enumerate(self.names)}

    def find(self, label: str) -> int | None:
        """A label's number, if training had it."""
        return self._ids.get(label_key(label))

    def index(self, label: str, origin: str) -> int:
        """A label's number."""
        if (index := self.find(label)) is None:
            known = ", ".join(map(repr, self.names[:20])) + (" and more" if len(self.names) > 20 else "")
            raise DataError(
                f"{origin}: the label {label!r} never occurs in the training data, which has {known}. "
                "If it is another spelling of one, rename it with data.label_map."
            )
        return index
