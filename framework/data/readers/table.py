"""Tables with text, numeric and categorical columns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from framework.core.errors import OptionError
from framework.core.inputs import DataKind
from framework.core.messages import counted, notice
from framework.core.registry import register
from framework.data.example import Example
from framework.data.files.numbers import number_reader
from framework.data.files.tables import Table, open_table
from framework.data.reader import TextReader

Names = str | list[str] | None


def listed(names: Names) -> list[str]:
    """One name or several, as a list."""
    return [names] if isinstance(names, str) else list(names or [])


@register("data", "table")
@dataclass(eq=False, kw_only=True)
class TableReader(TextReader):
    """CSV, TSV, JSON Lines, Parquet or xlsx.

    Options:
        label: The column to predict: a class, a number or a text, as the task says.
        text: The text column. Two make a sentence pair.
        numeric: Columns whose values have an order.
        categorical: Columns whose values have none.
        columns: The names of the columns, for a file with no header.
        delimiter: What parts the fields; null detects it.
        quoted: Whether a quote that opens a field is quoting, not text; null detects it.
        decimal: The decimal mark of a number like 1,234; null detects it.
    """

    offers = ("label", "number", "text", "stream", "sentences")
    slow_to_read = True

    label: str | None = None
    text: Names = None
    numeric: Names = None
    categorical: Names = None
    columns: list[str] | None = None
    delimiter: str | None = None
    quoted: bool | None = None
    decimal: Literal[".", ","] | None = None

    @property
    def gives(self) -> DataKind:
        return "text" if self.text else "columns"

    @property
    def input_columns(self) -> list[str]:
        """The columns that a model reads."""
        return [*listed(self.text), *listed(self.numeric), *listed(self.categorical)]

    @property
    def _needs_label(self) -> bool:
        return self.targets not in ("stream", "sentences")

    def check(self) -> None:
        super().check()
        if not self.input_columns:
            raise OptionError("text", "name the input columns with data.text, data.numeric or data.categorical.")
        if self._needs_label and self.label is None:
            raise OptionError("label", "name the column to predict, as in data.label=COLUMN.")
        if self._needs_label and self.label in self.input_columns:
            raise OptionError("label", f'"{self.label}" is also an input, so the model would see the answer.')

    def open(self, path: Path, wanted: list[str]) -> Table:
        """A file as a table, read with this reader's options."""
        return open_table(
            path, wanted, columns=self.columns, encoding=self.encoding, delimiter=self.delimiter, quoted=self.quoted
        )

    def read(self, *paths: Path) -> Iterator[Example]:
        label = [self.label] if self.label and self._needs_label else []
        return self.labelled(self.open(paths[0], self.input_columns + label))

    def inputs(self, table: Table) -> Iterator[tuple[int, list[str], Example]]:
        """Each row's line, its cells and its inputs."""
        texts, categories = ([table.position(c) for c in listed(names)] for names in (self.text, self.categorical))
        numeric = listed(self.numeric)
        numbers = [(table.position(c), number_reader(table, c, self.decimal, numeric)) for c in numeric]
        for line, cells in table.rows():
            example = Example(
                texts=tuple(cells[i] for i in texts),
                numbers=tuple(read(cells[i], line) for i, read in numbers),
                categories=tuple(cells[i].strip() or None for i in categories),
                origin=f"{table.name}, line {line}",
            )
            yield line, cells, example

    def labelled(self, table: Table) -> Iterator[Example]:
        """The rows that have a target."""
        if not (self.label and self._needs_label):
            yield from (example for _, _, example in self.inputs(table))
            return
        position = table.position(self.label)
        read_number = None
        if self.targets == "number":
            read_number = number_reader(table, self.label, self.decimal, listed(self.numeric))
        skipped = []
        for line, cells, example in self.inputs(table):
            example.target = read_number(cells[position], line) if read_number else cells[position]
            if math.isnan(example.target) if read_number else not example.target.strip():
                skipped.append(line)
            else:
                yield example
        if skipped:
            rows = counted(len(skipped), "row")
            notice(f'{table.name}: skipped {rows} with no "{self.label}", first at line {skipped[0]}.')
