"""Prepared examples in compact arrays on disk, read through memory maps."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from framework.core.arrays import as_tensor
from framework.io.storage import read_json, write_json

if TYPE_CHECKING:
    from torch import Tensor

Row = dict[str, np.ndarray]  # One flat array for each field.


def write_split(folder: Path, rows: Iterable[Row]) -> None:
    """Append each field's values to one file, and note where each row ends."""
    folder.mkdir()
    files: dict[str, IO[bytes]] = {}
    ends: dict[str, Any] = {}
    types = {}
    with ExitStack() as stack:
        for row in rows:
            for name, values in row.items():
                if name not in files:
                    files[name] = stack.enter_context((folder / f"{name}.values").open("wb"))
                    ends[name], types[name] = array("q", [0]), values.dtype.name
                files[name].write(values.tobytes())
                ends[name].append(ends[name][-1] + len(values))
    for name, offsets in ends.items():
        (folder / f"{name}.offsets").write_bytes(offsets.tobytes())
    write_json(folder / "fields.json", types)


def _mapped(path: Path, dtype: str) -> np.ndarray:
    return np.asarray(np.memmap(path, dtype, mode="r")) if path.stat().st_size else np.empty(0, dtype)


class Split:
    """The prepared rows of one split."""

    def __init__(self, folder: Path) -> None:
        types = read_json(folder / "fields.json")
        self.values = {name: _mapped(folder / f"{name}.values", dtype) for name, dtype in types.items()}
        self.offsets = {name: _mapped(folder / f"{name}.offsets", "int64") for name in types}

    def __len__(self) -> int:
        return next((len(offsets) - 1 for offsets in self.offsets.values()), 0)

    def __getitem__(self, index: int) -> Row:
        return {name: self.get(name, index) for name in self.values}

    def get(self, name: str, index: int) -> np.ndarray:
        """One field of one row."""
        offsets = self.offsets[name]
        return self.values[name][offsets[index] : offsets[index + 1]]

    def add(self, name: str, rows: np.ndarray) -> None:
        """One more field, of one length in every row. It is held in memory only."""
        self.values[name], self.offsets[name] = rows.reshape(-1), np.arange(len(rows) + 1) * rows.shape[1]

    def lengths(self, name: str) -> np.ndarray:
        """The length of one field in every row."""
        return np.diff(self.offsets[name])


def padded(arrays: Sequence[np.ndarray], length: int = 0, fill: int = 0) -> np.ndarray:
    """Rows of any lengths as one rectangle, filled on the right."""
    dtype = np.float32 if arrays[0].dtype.kind == "f" else np.int64
    rectangle = np.full((len(arrays), max(length, *map(len, arrays))), fill, dtype)
    for row, values in zip(rectangle, arrays, strict=True):
        row[: len(values)] = values
    return rectangle


def pad(arrays: Sequence[np.ndarray], length: int = 0, fill: int = 0) -> Tensor:
    """The same as a tensor."""
    return as_tensor(padded(arrays, length, fill))
