"""Which rows a model has seen and which it held out, as hashes, so that no later score passes one off as the other."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.data.example import Example, Stream, hash_bytes
from framework.data.leaks import row_key
from framework.data.reader import Reader
from framework.io.storage import replacing

ROWS = "rows.npz"


@dataclass(frozen=True)
class RowRecord:
    """A row is a unit of its kind of target: for running text a sentence, and for a series a step."""

    cut: int  # A hash of the training file's place, and of the options that divided it.
    ids: dict[str, bool] = field(default_factory=dict)  # For each feature column, whether the hashes leave it out.
    seen: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # Sorted; also by the source of `init=`.
    held: dict[str, np.ndarray] = field(default_factory=dict)  # The splits that were cut from the training file.

    @classmethod
    def of(cls, reader: Reader) -> "RowRecord":
        """The record of a model that trains on a reader's data."""
        record = cls(cut_of(reader), reader.ids)
        seen = np.union1d(record.keys(reader, reader.split("train")), reader.seen_before)
        cut = [name for name in ("val", "test") if not reader.sources[name]]
        return replace(record, seen=seen[seen != 0], held={n: record.keys(reader, reader.split(n)) for n in cut})

    @classmethod
    def load(cls, path: Path) -> "RowRecord":
        """Read one as plain data."""
        try:
            with np.load(path, allow_pickle=False) as arrays:
                held = {name: arrays[name] for name in ("val", "test") if name in arrays}
                return cls(int(arrays["cut"]), json.loads(str(arrays["ids"])), arrays["seen"], held)
        except (OSError, ValueError, TypeError, KeyError, EOFError, BadZipFile) as error:
            raise DataError(f"{path} is damaged: {error}") from None

    def save(self, path: Path) -> None:
        """It takes eight bytes a row."""
        arrays = {"cut": np.array(self.cut), "ids": np.array(json.dumps(self.ids)), "seen": self.seen} | self.held
        with replacing(path) as place, place.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]

    @property
    def is_lost(self) -> bool:
        """Whether it stands for a model that kept no record, and whose training file has changed."""
        return not (len(self.seen) or self.held)

    def keys(self, reader: Reader, stream: Stream | None) -> np.ndarray:
        """The hash of each row."""
        return np.fromiter((key for _, keys in self._keyed(reader, stream) for key in keys), np.int64)

    def _keyed(self, reader: Reader, stream: Stream | None) -> Iterator[tuple[Example, list[int]]]:
        key = partial(row_key, columns=reader.features, ids=[name for name, is_id in self.ids.items() if is_id])
        return ((example, reader.target_kind.keys(example, key)) for example in (stream() if stream else ()))

    def only(self, reader: Reader, stream: Stream, kept: np.ndarray) -> Iterator[Example]:
        """Those rows of a stream that are `kept`."""
        done = 0
        for example, keys in self._keyed(reader, stream):
            own, done = kept[done : done + len(keys)], done + len(keys)
            if own.any():
                yield example if own.all() else reader.target_kind.narrowed(example, own)

    def split(self, reader: Reader, name: str) -> Stream | None:
        """A split to score. One that was cut from the training file is found again by its rows, whatever the edits."""
        if name == "train" or reader.sources[name] or cut_of(reader) != self.cut:
            return reader.split(name)
        held = self.held.get(name, self.seen[:0])
        if len(held) and np.array_equal(self.keys(reader, reader.split(name)), held):
            return reader.split(name)
        whole = reader.undivided
        found = np.isin(self.keys(reader, whole), np.setdiff1d(held[held != 0], self.seen))
        if not found.any():
            raise DataError(
                f"{reader.train} has changed since this model was trained, and its held-out rows cannot be found "
                f"there. Restore the file, or give other rows with data.{name}=FILE."
            )
        if found.sum() != len(held):
            rows = counted(len(held), reader.target_kind.unit)
            notice(f"The model held out {rows} as its {name} split. The data now has {found.sum():,} such, to score.")
        return partial(self.only, reader, whole, found)


def cut_of(reader: Reader) -> int:
    """Equal for readers that cut their splits from one file in one way."""
    facts = [reader.train, reader.val_share, float(reader.test_share), reader.folds, reader.fold]
    return hash_bytes(json.dumps(facts).encode())
