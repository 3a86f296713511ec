"""Texts, and rows of a table, as examples."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np

from framework.core.errors import ConfigError, DataError
from framework.core.messages import collected_notices, notice
from framework.data.datasets import as_pair, as_row
from framework.data.example import Example
from framework.data.fields.converter import Converter
from framework.data.fields.source import Inputs, Source, is_readable, open_inputs
from framework.data.frames import Columns, as_column, columns_of, is_column, is_frame, only_column, plain, table_of
from framework.data.reader import Reader
from framework.data.readers.table import TableReader
from framework.data.readers.tabular import listed
from framework.io.compression import content_suffix
from framework.io.spreadsheets import Numeral
from framework.io.tables import Table, is_table
from framework.io.textfile import read_lines
from framework.io.typed_tables import Number, as_cell


class RowConverter(Converter):
    """An input is a text, a pair of texts or a row with named columns. With `words`, a list is one sentence's words."""

    def __init__(self, reader: Reader, words: bool = False) -> None:
        super().__init__(reader, self._example_of)
        self.words, self.named = words, reader.input_columns
        self.has_features = any(reader.feature_columns)
        self.is_pair = isinstance(reader, TableReader) and len(listed(reader.text)) > 1

    @property
    def usage(self) -> str:
        return "--input TABLE" if self.has_features or self.is_pair else '"some text"'

    def items(self, inputs: Any) -> Iterable[Any]:
        named = self.named
        if is_frame(inputs):
            return self._rows(columns_of(inputs))
        if nw.dependencies.is_pandas_series(inputs) and named and set(named) <= set(inputs.index):
            return [inputs.to_dict()]  # One row of a frame.
        if isinstance(inputs, np.ndarray) and inputs.dtype.names:
            inputs = {name: inputs[name] for name in inputs.dtype.names}
        if isinstance(inputs, Mapping):
            columns = {str(name): as_column(values) for name, values in inputs.items()}
            if not any(columns[name] is not None for name in [name for name in named if name in columns] or columns):
                return [inputs]
            return self._rows({name: values for name, values in columns.items() if values is not None})
        if isinstance(inputs, str | PathLike) or not isinstance(inputs, Iterable):
            return [inputs]
        if isinstance(inputs, np.ndarray) and inputs.ndim == 2 and not self.words:
            if inputs.shape[1] != (len(named) or 1):
                reads = ", ".join(named) or "one text"
                raise DataError(f"The array has {inputs.shape[1]} columns, but this model reads {reads}.")
            if not self.has_features:  # Only names can tell numeric columns apart.
                return self._rows(dict(zip(named or [""], map(plain, inputs.T), strict=True)))
        elif is_column(inputs) and not isinstance(inputs, list | tuple):
            values = [plain(value) for value in inputs] if isinstance(inputs, np.ndarray) else plain(inputs)
            if len(named) == 1 and not any(isinstance(value, list | dict) for value in values):
                return self._rows({named[0]: values})
            return map(_item, values)
        return inputs

    def _rows(self, columns: Columns) -> Iterable[Any]:
        if self.named:
            return (example for _, _, example in self.reader.inputs(table_of(columns)))
        return map(_item, only_column(columns))

    def _example_of(self, item: Any) -> Example:
        if isinstance(item, Mapping) and self.named:
            return next(iter(self._rows({str(name): [plain(value)] for name, value in item.items()})))
        if self.has_features:
            raise DataError(f"This model reads rows with the columns {', '.join(self.named)}.")
        if isinstance(item, str):
            return Example(texts=(item,))
        texts = item.tolist() if isinstance(item, np.ndarray) else item
        if not (isinstance(texts, Sequence) and all(isinstance(text, str) for text in texts)):
            raise DataError(f"This model reads text, but got {type(item).__name__} {item!r:.60}.")
        if self.words:
            return Example(texts=(" ".join(texts),), words=tuple(texts))
        return Example(texts=tuple(texts) or ("",))

    def labelled(self, item: Any) -> tuple[Example, Any]:
        row = as_row(item)
        has_names = isinstance(item, Mapping) or isinstance(as_pair(item)[0], Mapping)
        inputs = self.named if self.named and (has_names or "text" not in row) else ["text"]
        target = self.reader.target_columns[0] if isinstance(item, Mapping) and self.reader.target_columns else "label"
        for name in (name for name in (*inputs, target) if name not in row):
            raise DataError(f"An item of the Dataset has no {name!r}. It has: {', '.join(row)}.")
        return self.example(row if self.has_features or len(inputs) > 1 else row[inputs[0]]), row[target]

    def from_request(self, item: Any, most_pixels: int) -> Example:
        return self.example(item)

    def from_command(self, source: Source) -> Inputs:
        """A model of one text reads lines, and any other a table."""
        self.refuse_dates(source)
        if source.arguments or source.is_folder:
            if self.has_features:
                raise ConfigError(f"This model reads a table with {', '.join(self.named)}. Use --input FILE.")
            return super().from_command(source)
        own = self.reader if isinstance(self.reader, TableReader) else TableReader(text=self.named or None)
        reader = source.reading.applied_to(own).with_options(text=source.reading.text or own.text)
        named_as_table = source.path is not None and is_table(source.path)
        if self.has_features or source.reading.text or (named_as_table and self.named):
            return _table(reader, source.file())
        if self.is_pair:
            return self._table_or_pairs(reader, source.file())
        if source.path and named_as_table:
            if content_suffix(source.path) not in (".csv", ".tsv"):
                raise ConfigError(f"{source.path} is a table. Name the column to read with --text COLUMN.")
            notice(f"Each whole line of {source.path} is one input. To read one column of it, add --text COLUMN.")
        return super().from_command(source)

    def from_lines(self, lines: Iterable[str]) -> Inputs:
        return Inputs(["input"], ((tuple(line.split("\t", 1)) if self.is_pair else line, [line]) for line in lines))

    def first_from_command(self, source: Source) -> Example:
        """Two texts as arguments are a pair."""
        if len(source.arguments) > 1 and not self.has_features:
            return self.example(tuple(source.arguments))
        return super().first_from_command(source)

    def _table_or_pairs(self, reader: TableReader, path: Path) -> Inputs:
        with collected_notices():
            first = next(read_lines(path, reader.encoding), "")
        if first.count("\t") != 1 or is_readable(reader, path):
            return _table(reader, path)
        notice(f"The input has no header with {' and '.join(reader.input_columns)}, so each line is a pair of texts.")
        return self.from_lines(read_lines(path, reader.encoding))


def _item(value: Any) -> Any:
    """A cell of a column as an input: a missing text is an empty one."""
    return value if isinstance(value, list | dict) else as_cell(value)


def _table(reader: TableReader, path: Path) -> Inputs:
    table = open_inputs(reader, path)
    return Inputs(table.header, _with_numbers(reader, table), is_table=True)


def _with_numbers(reader: TableReader, table: Table) -> Iterator[tuple[Example, list[str]]]:
    """The cells that were stored as numbers, or that the model reads or predicts as numbers, stay numbers."""
    numeric = listed(reader.numeric)
    names = [*numeric, reader.label] if reader.targets == "number" and reader.label in table.header else numeric
    readers = {table.position(name): reader.numbers(table, name, numeric).read for name in names}
    for line, cells, example in reader.inputs(table):
        kept = list(cells)
        for index, cell in enumerate(cells):
            if re.fullmatch(r"-?\d+", cell) and (index in readers or isinstance(cell, Number)):
                kept[index] = Numeral.of(cell, int(cell)) if len(cell) < 16 else cell  # More digits would be rounded.
            elif isinstance(cell, Number):
                kept[index] = Numeral.of(cell, float(cell))
            elif index in readers:
                with suppress(DataError), collected_notices():  # The inputs are checked already; the label may be text.
                    kept[index] = Numeral.of(cell, readers[index](cell, line))
        yield example, kept
