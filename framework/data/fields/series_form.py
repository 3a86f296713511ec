"""The served page's form for series: rows that are pasted from a spreadsheet."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from framework.core.messages import counted
from framework.data.example import Example
from framework.data.fields.form import Control, Entries, Form, typed_number
from framework.data.fields.series_rows import SeriesConverter
from framework.data.fields.source import Inputs, Source
from framework.data.readers.tabular import listed
from framework.data.series import Series

_TRENDS = {"A steady series": 0.0, "A rising series": 1.0, "A falling series": -1.0}  # In deviations, over its length.


class SeriesForm(Form):
    """`learned` is the state of the model's field."""

    files = "a table of such rows"

    def __init__(self, converter: SeriesConverter, learned: Mapping[str, Any]) -> None:
        super().__init__(converter)
        self.reader, self.learned = converter.reader, learned
        self.known = listed(self.reader.known) if self.reader.targets == "future" else []
        self.ahead = learned["horizon"] if self.known else 0  # The rows of the future that a table must end in.

    def controls(self) -> list[Control]:
        reader = self.reader
        shape = f"a series in each {reader.layout.removesuffix('s')}" if reader.layout else "a row for each step"
        hint = f"Paste them from a spreadsheet, with {shape}."
        if reader.input_columns and reader.layout != "rows":
            hint += f" Include the headings, in any order: {', '.join(reader.input_columns)}."
        if self.ahead:
            hint += (
                f" End with {counted(self.ahead, 'row')} for the future, with {', '.join(self.known)} filled in and "
                f"{', '.join(reader.target_columns)} left empty."
            )
        return [Control("rows", "rows", "Rows", hint)]

    def read_file(self, source: Source, most_pixels: int) -> Inputs:
        return self.converter.from_command(source)

    def entries(self, example: Example) -> Entries:
        reader, series, text = self.reader, example.value, io.StringIO()
        steps = slice(-self.learned["lookback"] - self.ahead, None)
        values, name = series.values[steps].copy(), series.id or "example"
        values[len(values) - self.ahead :, : len(reader.target_columns)] = np.nan
        columns, times = self._cells(values), self._times(series)[steps]
        if reader.layout == "rows":
            named = [reader.id] if reader.id else []
            heading = [[*named, *times]] if series.times.dtype.kind == "M" else []
            if named and not (heading or named[0].isdecimal()):
                heading = [[*named, *map(str, range(1, len(times) + 1))]]
            rows = [*heading, [*(name for _ in named), *columns["value"]]]
        else:
            if reader.layout:
                columns = dict.fromkeys(listed(reader.target) or [name], columns["value"])
            parts = [
                [*time.split(" ", len(reader.time_columns) - 1), *[""] * len(reader.time_columns)] for time in times
            ]
            clock = {column: [own[place] for own in parts] for place, column in enumerate(reader.time_columns)}
            columns = {column: [name] * len(times) for column in listed(reader.id)} | clock | columns
            rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
        return {"rows": text.getvalue()}

    def _cells(self, values: np.ndarray) -> dict[str, list[str]]:
        """The cells of each column. One of words has a number for each word."""
        columns, first = {}, 0
        for name in self.reader.value_columns:
            words = self.learned["words"].get(name)
            own = values[:, first : (first := first + len(words or [name]))]
            if words:
                columns[name] = [words[flags.argmax()] if flags.max() > 0.5 else "" for flags in own]
            else:
                columns[name] = [typed_number(value, self.learned["decimals"].get(name)) for value in own[:, 0]]
        return columns

    def _times(self, series: Series) -> list[str]:
        if self.reader.time_format and series.times.dtype.kind == "M":
            return [time.strftime(self.reader.time_format) for time in series.times]
        return list(map(str, series.written_times()))

    def invented(self, texts: Sequence[str]) -> list[Example]:
        """Waves of the training data's size, which end today."""
        import pandas as pd

        from framework.data.frequencies import grid

        learned, count = self.learned, len(self.reader.target_columns)
        length, frequency = learned["lookback"] + self.ahead, learned["frequency"] or 1
        if isinstance(frequency, str):
            times = grid(pd.Timestamp.today().normalize(), frequency, -length)
        else:
            times = grid(frequency, frequency, length)
        mean, deviation, steps = np.array(learned["mean"]), np.array(learned["deviation"]), np.arange(length)[:, None]
        size = deviation if learned["signed"] else np.minimum(deviation, mean)
        wave = 0.25 * np.sin(2 * np.pi * steps / (learned["season"] if learned["season"] > 2 else 12))
        examples = []
        for name, trend in _TRENDS.items():
            values = np.tile(np.where(deviation < 0.51, mean.round(), mean), (length, 1))  # A flag is 0 or 1.
            values[:, :count] = (mean + size * (wave + trend * (steps / length - 0.5)))[:, :count]
            rounded = np.array([[float(typed_number(value, ".", 3)) for value in row] for row in values])
            examples.append(Example(value=Series(rounded, times, frequency), origin=name))
        return examples
