"""Data frames of pandas, Polars and the other libraries that narwhals knows, as rows of plain values."""

import datetime
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import narwhals as nw
import numpy as np

from framework.core.errors import DataError
from framework.io.storage import cache_folder, cached_folder
from framework.io.tables import Table
from framework.io.typed_tables import as_cell

Columns = dict[str, list[Any]]


@runtime_checkable
class Array(Protocol):
    """An array of NumPy, torch or pandas."""

    ndim: int


def is_frame(value: object) -> bool:
    """Whether this is a data frame, eager or lazy."""
    if isinstance(value, list | str):  # The usual inputs are spared the longer test.
        return False
    return nw.dependencies.is_into_dataframe(value) or nw.dependencies.is_polars_lazyframe(value)


def is_column(value: object) -> bool:
    """Whether this is a list, an array or a Series."""
    if isinstance(value, int | float | None):  # The usual cells are spared the longer tests.
        return False
    if isinstance(value, list | tuple) or nw.dependencies.is_into_series(value):
        return True
    return isinstance(value, Array) and value.ndim > 0


def plain(value: Any) -> Any:
    """A value in Python's own types. Every library's way of saying that it is missing becomes None."""
    if isinstance(value, str):
        return value
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, np.ndarray) and value.ndim > 1:  # An image stays an array.
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(inner) for key, inner in value.items()}
    if (arrow := nw.dependencies.get_pyarrow()) and isinstance(value, arrow.Array | arrow.ChunkedArray):
        value = value.to_pylist()
    if is_column(value):
        return [plain(inner) for inner in value]
    if (pandas := nw.dependencies.get_pandas()) and (value is pandas.NA or value is pandas.NaT):
        return None
    value = value.item() if isinstance(value, np.generic) else float(value) if isinstance(value, Decimal) else value
    return None if isinstance(value, float) and value != value else value


def has_time_index(frame: Any) -> bool:
    """Whether this is a frame of pandas whose index holds times."""
    is_pandas = nw.dependencies.is_pandas_dataframe(frame)
    return is_pandas and frame.index.inferred_type in ("datetime64", "timedelta64", "period")


def columns_of(frame: Any) -> Columns:
    """The columns of a frame by name. An index of pandas is among them if it has a name or holds times."""
    if nw.dependencies.is_pandas_dataframe(frame):
        if frame.columns.has_duplicates:
            name = frame.columns[frame.columns.duplicated()][0]
            raise DataError(f'The data frame has several columns called "{name}". Rename all but one.')
        names = frame.index.names
        if (any(names) or has_time_index(frame)) and not set(names) & set(frame.columns):
            frame = frame.reset_index()
    columns = nw.from_native(frame).lazy().collect().to_dict(as_series=False)
    return {str(name): plain(values) for name, values in columns.items()}


def as_column(values: Any) -> list[Any] | None:
    """The plain values of a column, or None for a single value."""
    if isinstance(values, Mapping) and not any(isinstance(key, str) for key in values):  # As `to_dict` gives them.
        values = list(values.values())
    return plain(values) if is_column(values) else None


def only_column(columns: Columns) -> list[Any]:
    """For a model that knows no column by its name."""
    if len(columns) != 1:
        raise DataError(
            f"This model was not trained on a table, so it cannot choose among the columns {', '.join(columns)}. "
            'Give it one, as in predict(frame["COLUMN"]).'
        )
    return next(iter(columns.values()))


def table_of(columns: Mapping[str, Sequence[Any]], name: str = "the input") -> Table:
    """Columns as a table, whose lines are the rows counted from 1."""
    if len({len(values) for values in columns.values()}) > 1:
        lengths = ", ".join(f'"{column}" has {len(values):,}' for column, values in columns.items())
        raise DataError(f"The columns of {name} differ in length: {lengths}.")

    def rows() -> Iterator[tuple[int, list[str]]]:
        cells = ([_text(value) for value in row] for row in zip(*columns.values(), strict=True))
        return enumerate(cells, 1)

    return Table(name, list(columns), rows)


def frame_file(frame: Any) -> Path:
    """The frame as JSON Lines in the cache, named by its content. Line N is row N."""
    columns = columns_of(frame)
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    content = "".join(json.dumps(row, default=_text) + "\n" for row in rows).encode()
    if not content:
        raise DataError("The data frame is empty.")
    folder = cache_folder() / "frames" / hashlib.sha256(content).hexdigest()[:32]

    def fill(partial: Path) -> None:
        (partial / "frame.jsonl").write_bytes(content)

    return cached_folder(folder, fill) / "frame.jsonl"


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.tzinfo:  # Midnight keeps its time zone too.
        return str(value)
    return as_cell(value.tolist() if isinstance(value, np.ndarray) else value)
