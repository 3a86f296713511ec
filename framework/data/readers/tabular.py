"""What the readers of tables share: the options for a file's format, and what they keep from the training file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from framework.core.options import Effect, Natural
from framework.data.reader import Reader
from framework.io.numbers import NumberColumn
from framework.io.tables import Table, open_table

Names = str | list[str] | None


def listed(names: Names) -> list[str]:
    """One name or several, as a list."""
    return [names] if isinstance(names, str) else list(names or [])


def ranges(names: Sequence[str], values: np.ndarray) -> dict[str, dict[str, float | None]]:
    """The smallest and largest number of each column of (row, column), and how many are missing."""
    found: dict[str, dict[str, float | None]] = {}
    for name, column in zip(names, values.T, strict=True):
        given = column[~np.isnan(column)].tolist()
        found[name] = {"min": min(given, default=None), "max": max(given, default=None)}
        found[name]["missing"] = len(column) - len(given)
    return found


@dataclass(eq=False, kw_only=True)
class TabularReader(Reader):
    """A reader of CSV, TSV, JSON Lines, Parquet or xlsx.

    Options:
        columns: The names of the columns, for a file with no header.
        footer: How many lines at the end of a file are no rows. Null skips totals and footnotes.
        encoding: The files' encoding; null detects it. Add `:replace`, as in `utf-8:replace`, to read on
            past damaged bytes.
        delimiter: What separates the fields; null detects it.
        quoted: Whether a quote that opens a field is quoting, not text; null detects it.
        decimal: The decimal mark of a number like 1,234; null detects it for each column.
    """

    columns: list[str] | None = None
    footer: Natural | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quoted: bool | None = None
    decimal: Literal[".", ","] | None = None

    def __post_init__(self) -> None:
        # What the training file showed, such as its `decimals` by column. A field saves it with the model, and it
        # holds for every other file.
        self.trained: dict[str, Any] = {}

    @property
    def number_columns(self) -> list[str]:
        """The columns that must hold numbers."""
        return []

    @property
    def time_columns(self) -> list[str]:
        """The columns that hold times."""
        return []

    def with_options(self, **changes: Any) -> Self:
        """A reader with other options, which knows as much of the training file."""
        reader = replace(self, **changes)
        reader.trained = self.trained
        return reader

    def open(self, path: Path, wanted: list[str]) -> Table:
        """A file as a table, read with this reader's options."""
        return open_table(
            path,
            wanted,
            numeric=self.number_columns,
            times=self.time_columns,
            columns=self.columns,
            footer=self.footer,
            encoding=self.encoding,
            delimiter=self.delimiter,
            quoted=self.quoted,
        )

    def numbers(self, table: Table, name: str, beside: Sequence[str]) -> NumberColumn:
        """What reads a column's numbers. Those of the training file go by nothing but that file."""
        is_training = table.name == self.trained.get("file")
        mark, mean = (None if is_training else self.trained.get(key, {}).get(name) for key in ("decimals", "means"))
        return NumberColumn(table, name, self.decimal, beside, mark, mean or 0.0)

    def learn_decimals(self, table: Table, columns: Sequence[NumberColumn]) -> None:
        """Keep the decimal marks of the first table that was read to its end, which is the training file."""
        if "decimals" not in self.trained:
            marks = {column.mark for column in columns} - {None}
            common = marks.pop() if len(marks) == 1 else None  # For a column that showed none.
            self.trained |= {"file": table.name, "decimals": {column.name: column.mark or common for column in columns}}

    def overview(self, split: str) -> dict[str, Any]:
        """What was understood of a split, for `inspect`: the `ranges` of its numbers, and any `times`."""
        raise NotImplementedError

    def settings(self, *without: Effect) -> dict[str, Any]:
        """A stored run skips no footer. That alone does not keep it from being ranked beside a new one."""
        return super().settings(*without) | ({"footer": self.footer or None} if without else {})
