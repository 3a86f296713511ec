"""Tables of any format as rows of text."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from framework.core.errors import DataError
from framework.core.textfile import read_lines


@dataclass(frozen=True)
class Table:
    """A table whose rows can be read any number of times."""

    name: str  # For messages.
    header: list[str]
    rows: Callable[[], Iterator[tuple[int, list[str]]]]  # Each with the number of its first line.

    def position(self, column: str) -> int:
        """Where a column is."""
        if column not in self.header:
            raise DataError(f'{self.name} has no column "{column}". It has: {", ".join(self.header)}.')
        return self.header.index(column)


def is_table(path: Path) -> bool:
    """Whether the name is that of a table."""
    return path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"))


def open_table(
    path: Path,
    wanted: Sequence[str],
    *,
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
) -> Table:
    """Open a table that should have the `wanted` columns. `columns` names those of a file with no header."""
    delimiter = delimiter or ("\t" if ".tsv" in path.suffixes else ",")
    quoting = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL

    def records() -> Iterator[tuple[int, list[str]]]:
        lines = (line + "\n" for line in read_lines(path, encoding))
        reader = csv.reader(lines, delimiter=delimiter, quoting=quoting)  # type: ignore[arg-type]
        return ((reader.line_num, row) for row in reader if len(row) > 1)

    def rows() -> Iterator[tuple[int, list[str]]]:
        found = records()
        if not columns:
            next(found)
        return found

    return Table(str(path), list(columns or next(records())[1]), rows)
