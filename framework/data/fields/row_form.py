"""The served page's form for texts and for the columns of a row."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from framework.data.example import Example
from framework.data.fields.converter import Converter
from framework.data.fields.form import Control, Entries, Form, typed_number
from framework.data.fields.source import Inputs, Source
from framework.data.readers.table import TableReader
from framework.data.readers.tabular import listed

_NINE_IN_TEN = 1.645  # Deviations from the mean.


class RowForm(Form):
    """`columns` is what the model learned of its numeric and categorical ones, if it has any."""

    def __init__(self, converter: Converter, columns: Mapping[str, Any]) -> None:
        super().__init__(converter)
        reader = converter.reader
        self.texts = listed(reader.text) if isinstance(reader, TableReader) else [] if columns else ["Text"]
        self.numeric, self.categorical = columns.get("numeric", []), columns.get("categorical", [])
        self._marks = columns.get("decimals", {})
        table = f"a table with the {'columns' if len(reader.input_columns) > 1 else 'column'}"
        wanted = [f"{table} {', '.join(reader.input_columns)}"] if reader.input_columns else []
        if not columns and len(self.texts) == 1:
            wanted.append("one with a text on each line")
        self.files = ", or ".join(wanted)

    def controls(self) -> list[Control]:
        controls = [Control(name, "text", name) for name in self.texts]
        for column in self.numeric:
            low, high = (self._typed(column, end, 3) for end in _usual(column))
            controls.append(Control(column["name"], "line", column["name"], f"Usually {low} to {high}"))
        return controls + [Control(c["name"], "choice", c["name"], "", sorted(c["values"])) for c in self.categorical]

    def _typed(self, column: Mapping[str, Any], value: float, digits: int = 6) -> str:
        return typed_number(value, self._marks.get(column["name"]), digits)

    def read(self, entries: Entries, most_pixels: int) -> Example:
        is_row = self.numeric or self.categorical or len(self.texts) > 1
        return self.converter.from_request(entries if is_row else entries[self.texts[0]], most_pixels)

    def read_file(self, source: Source, most_pixels: int) -> Inputs:
        inputs = self.converter.from_command(source)
        return inputs._replace(items=((self.converter.example(item), cells) for item, cells in inputs.items))

    def entries(self, example: Example) -> Entries:
        entries = dict(zip(self.texts, example.texts or [" ".join(example.words)], strict=False))
        entries |= {c["name"]: self._typed(c, value) for c, value in zip(self.numeric, example.numbers, strict=False)}
        return entries | {c["name"]: v or "" for c, v in zip(self.categorical, example.categories, strict=False)}

    def invented(self, texts: Sequence[str]) -> list[Example]:
        if not (self.numeric or self.categorical):
            return [Example(texts=self._taken(texts, number)) for number in range(len(texts))]
        middles = [column.get("median", column["mean"]) for column in self.numeric]
        lows, highs = ([_usual(column)[end] for column in self.numeric] for end in (0, 1))
        names = [
            "Typical values",
            *(["Low values", "High values"] if self.numeric else ["Other values", "Rarer values"]),
        ]
        return [
            Example(
                texts=self._taken(texts, number),
                numbers=tuple(float(typed_number(value, ".", 3)) for value in numbers),
                categories=tuple(_in_turn(column["values"], number) for column in self.categorical),
                origin=name,
            )
            for number, (name, numbers) in enumerate(zip(names, (middles, lows, highs), strict=True))
        ]

    def _taken(self, texts: Sequence[str], first: int) -> tuple[str, ...]:
        return tuple(_in_turn(texts, first + place) for place in range(len(self.texts)))


def _in_turn(values: Sequence[str], number: int) -> str:
    return values[number % len(values)] if values else ""


def _usual(column: Mapping[str, Any]) -> Sequence[float]:
    """Where nine in ten training values lay. A model that did not store that has it judged from their spread."""
    margin, edges = _NINE_IN_TEN * column["deviation"], column.get("edges", [])
    low, high = (edges[0], edges[-1]) if len(edges) > 1 else (-math.inf, math.inf)
    return column.get("usual") or (max(low, column["mean"] - margin), min(high, column["mean"] + margin))
