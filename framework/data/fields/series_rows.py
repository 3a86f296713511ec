"""Series as examples, from the rows of a table."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from typing import Any

import narwhals as nw

from framework.core.errors import ConfigError, DataError
from framework.data.example import Example
from framework.data.fields.converter import Converter
from framework.data.fields.source import Inputs, Source, open_inputs
from framework.data.frames import as_column, columns_of, has_time_index, is_frame, plain, table_of
from framework.data.readers.series import SeriesReader
from framework.data.readers.tabular import listed
from framework.io.tables import Table
from framework.io.typed_tables import as_cell


class SeriesConverter(Converter):
    """An input is a whole series. One table may hold several."""

    reader: SeriesReader

    def __init__(self, reader: SeriesReader) -> None:
        super().__init__(reader, lambda table: next(iter(self.items(table))))

    @property
    def usage(self) -> str:
        return "--input TABLE"

    @property
    def _wanted(self) -> str:
        layout = self.reader.layout
        return f"a series in each {layout.removesuffix('s')}" if layout else ", ".join(self.reader.input_columns)

    def items(self, inputs: Any) -> Iterable[Example]:
        """The series in a file, a frame, a dict of columns, a list of rows, or the values of a model's only column."""
        reader = self.reader
        if isinstance(inputs, str | PathLike):
            return reader.examples_in(reader.open(reader.locate(fspath(inputs)), reader.input_columns))
        if nw.dependencies.is_pandas_series(inputs):
            inputs = inputs.to_frame(reader.value_columns[0])
        if is_frame(inputs):
            columns = columns_of(inputs)
            if len(times := reader.time_columns) == 1 and times[0] not in columns and has_time_index(inputs):
                columns[times[0]] = list(inputs.index)
        elif isinstance(inputs, Mapping):
            columns = {str(name): as_column(values) or [values] for name, values in inputs.items()}
        else:
            items = [plain(item) for item in inputs] if isinstance(inputs, Iterable) else [inputs]
            if all(isinstance(item, Example) for item in items):
                return items
            if reader.layout == "rows" and all(isinstance(item, list) for item in items):
                rows = [list(map(as_cell, item)) for item in items]
                return reader.examples_in(Table("the input", [], lambda: enumerate(rows, 1)))
            if all(isinstance(item, dict) for item in items):
                names = dict.fromkeys(name for row in items for name in row)
                columns = {name: [row.get(name) for row in items] for name in names}
            elif len(reader.input_columns) == 1 and not any(isinstance(item, list | str) for item in items):
                columns = {reader.input_columns[0]: items}
            else:
                raise DataError(f"This model reads series. Give it a table with {self._wanted}.")
        return reader.examples_in(table_of(columns))

    def request_items(self, inputs: list[Any]) -> list[Any]:
        if not all(isinstance(row, dict) for row in inputs):
            raise DataError(f"Each input is a row: an object with {self._wanted}.")
        return list(self.items(inputs))

    def from_request(self, item: Any, most_pixels: int) -> Example:
        return self.example(item)

    def from_command(self, source: Source) -> Inputs:
        own, reading = self.reader, source.reading
        if source.arguments or reading.text or source.is_folder or source.is_typed:
            raise ConfigError(f"This model reads a table with {self._wanted}. Use --input FILE.")
        day_first = own.day_first if reading.day_first is None else reading.day_first
        reader = reading.applied_to(own).with_options(day_first=day_first)
        examples = reader.examples_in(open_inputs(reader, source.file()))
        header = ["series"] if reader.layout else listed(reader.id)
        return Inputs(header, ((example, listed(example.value.id)) for example in examples), is_table=True)
