"""Tables with text, numeric and categorical columns."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import MinLen

from framework.core.errors import DataError, OptionError
from framework.core.inputs import DataKind
from framework.core.messages import counted, notice
from framework.core.options import Effect
from framework.core.registry import register
from framework.data.example import Example, label_key
from framework.data.formats.label_lists import find_separator, flag_reader, list_reader, refuse_objects
from framework.data.formats.tagged import sentences, tagged_line
from framework.data.input_readers import TextReader
from framework.io.numbers import number_reader
from framework.io.tables import Table, open_table

Names = str | list[str] | None

_JSON = {".jsonl", ".ndjson", ".json"}
_IGNORED_BY = {
    "delimiter": {".parquet", ".xlsx", *_JSON},
    "quoted": {".parquet", ".xlsx", *_JSON},
    "columns": {".parquet", *_JSON},
    "encoding": {".parquet", ".xlsx"},
}


def listed(names: Names) -> list[str]:
    """One name or several, as a list."""
    return [names] if isinstance(names, str) else list(names or [])


@register("data", "table")
@dataclass(eq=False, kw_only=True)
class TableReader(TextReader):
    """CSV, TSV, JSON Lines, Parquet or xlsx. A key inside a JSON object is named as `translation.en`.

    Options:
        label: The column to predict: a class, a number, a text or tags, as the task says.
        labels: For several labels in a row: one column of lists, or a list of columns of 0 and 1.
        label_separator: What separates the labels in a column of lists; null detects it.
        text: The text column. Two make a sentence pair.
        sentence: For tagging a table with a row for each word, the column that names its sentence.
        group: A column, such as a customer's id, whose rows are never on two sides of a split or a fold.
        numeric: Columns whose values have an order.
        categorical: Columns whose values have none.
        columns: The names of the columns, for a file with no header.
        delimiter: What separates the fields; null detects it.
        quoted: Whether a quote that opens a field is quoting, not text; null detects it.
        decimal: The decimal mark of a number like 1,234; null detects it.
    """

    offers = ("label", "labels", "number", "text", "tags", "stream", "sentences")
    slow_to_read = True

    label: str | None = None
    labels: Names = None
    label_separator: Annotated[str, MinLen(1)] | None = None
    text: Annotated[Names, Effect.VIEW] = None
    sentence: str | None = None
    group: str | None = None
    numeric: Annotated[Names, Effect.VIEW] = None
    categorical: Annotated[Names, Effect.VIEW] = None
    columns: list[str] | None = None
    delimiter: str | None = None
    quoted: bool | None = None
    decimal: Literal[".", ","] | None = None

    @property
    def gives(self) -> DataKind:
        return "text" if self.text else "columns"

    @property
    def has_groups(self) -> bool:
        return self.group is not None

    @property
    def input_columns(self) -> list[str]:
        """The columns that a model reads."""
        return [*listed(self.text), *listed(self.numeric), *listed(self.categorical)]

    @property
    def feature_columns(self) -> tuple[list[str], list[str]]:
        return (listed(self.numeric), listed(self.categorical)) if self._target_option else ([], [])

    @property
    def _target_option(self) -> str | None:
        return None if self.targets in ("stream", "sentences") else "labels" if self.targets == "labels" else "label"

    @property
    def target_columns(self) -> list[str]:
        """The columns that the task predicts."""
        return listed(getattr(self, self._target_option)) if self._target_option else []

    def check(self) -> None:
        super().check()
        if not self.input_columns:
            raise OptionError("text", "name the input columns with data.text, data.numeric or data.categorical.")
        if self.group and self.sentence:
            raise OptionError("group", "it needs a row for each example, and data.sentence joins several.")
        if not (option := self._target_option):
            return
        if self.targets == "tags" and (len(self.input_columns) > 1 or not self.text):
            raise OptionError("text", "tagging reads one column of words, and no other input.")
        if self.label and self.labels:
            raise OptionError("labels", "set either data.label, for one label in a row, or data.labels, for several.")
        if not self.target_columns:
            raise OptionError(option, f"name the column to predict, as in data.{option}=COLUMN.")
        for column in set(self.target_columns) & set(self.input_columns):
            raise OptionError(option, f'"{column}" is also an input, so the model would see the answer.')

    def unused_options(self) -> dict[str, str]:
        unused = super().unused_options()
        unused |= dict.fromkeys({"label", "labels"} - {self._target_option}, "this task does not predict it")
        if not self._target_option:
            unused |= dict.fromkeys(("numeric", "categorical"), "this task reads text alone")
        if self.targets != "tags":
            unused["sentence"] = "it is for task=tag"
        if not isinstance(self.labels, str):
            unused["label_separator"] = "data.labels is not one column of lists"
        if not (self.numeric or self.targets == "number"):
            unused["decimal"] = "no column is read as numbers"
        suffixes = {Path(name.lower().removesuffix(".gz")).suffix for name in (self.train, self.val, self.test) if name}
        for option, formats in _IGNORED_BY.items():
            if suffixes <= formats:
                unused[option] = "files of this format do not need it" if suffixes else "no file is read"
        return unused

    def open(self, path: Path, wanted: list[str]) -> Table:
        """A file as a table, read with this reader's options."""
        return open_table(
            path, wanted, columns=self.columns, encoding=self.encoding, delimiter=self.delimiter, quoted=self.quoted
        )

    def read(self, *paths: Path) -> Iterator[Example]:
        wanted = self.input_columns + self.target_columns
        if self.sentence and self.targets == "tags":
            return sentences(self.open(paths[0], [self.sentence, *wanted]), self.sentence, *wanted)
        if self.group and list(paths) == self._training_files:  # No other file is divided, or needs the column.
            wanted = [*wanted, self.group]
        return self.labelled(self.open(paths[0], wanted))

    @property
    def _training_files(self) -> list[Path]:
        """A saved model may be far from its training data."""
        try:
            return self.files(self.train or "")
        except DataError:
            return []

    def inputs(self, table: Table) -> Iterator[tuple[int, list[str], Example]]:
        """Each row's line, its cells and its inputs."""
        texts, categories = ([table.position(c) for c in listed(names)] for names in (self.text, self.categorical))
        numeric = listed(self.numeric)
        numbers = [(table.position(c), number_reader(table, c, self.decimal, numeric)) for c in numeric]
        group = None
        with suppress(DataError):
            group = table.position(self.group) if self.group else None
        for line, cells in table.rows():
            example = Example(
                texts=tuple(cells[i] for i in texts),
                numbers=tuple(read(cells[i], line) for i, read in numbers),
                categories=tuple(cells[i].strip() or None for i in categories),
                origin=f"{table.name}, line {line}",
                group=None if group is None else label_key(cells[group]) or None,
                cells=tuple(zip(table.header, cells, strict=False)) if self.keeps_cells else (),
            )
            yield line, cells, example

    def labelled(self, table: Table) -> Iterator[Example]:
        """The rows that have a target."""
        if not self.target_columns:
            return (example for _, _, example in self.inputs(table))
        return self._with_labels(table) if self.targets == "labels" else self._with_target(table, *self.target_columns)

    def _with_labels(self, table: Table) -> Iterator[Example]:
        if isinstance(self.labels, str):
            separator = self.label_separator or self._training_separator or find_separator(table, self.labels)
            read = list_reader(table, self.labels, separator)
        else:
            read = flag_reader(table, self.target_columns)
        for line, cells, example in self.inputs(table):
            example.target = read(cells, line)
            yield example

    @cached_property
    def _training_separator(self) -> str | None:
        """It holds for every split."""
        for path in self._training_files:
            with suppress(DataError):
                return find_separator(self.open(path, self.input_columns + self.target_columns), *self.target_columns)
        return None

    def _with_target(self, table: Table, column: str) -> Iterator[Example]:
        position = table.position(column)
        read_number = None
        if self.targets == "number":
            read_number = number_reader(table, column, self.decimal, listed(self.numeric))
        skipped = []
        for line, cells, example in self.inputs(table):
            example.target = read_number(cells[position], line) if read_number else cells[position]
            if math.isnan(example.target) if read_number else not example.target.strip():
                skipped.append(line)
            elif self.targets == "tags":
                tagged = tagged_line(example.texts[0], example.target, example.origin)
                yield replace(tagged, group=example.group, cells=example.cells)
            else:
                if self.targets == "label":
                    refuse_objects(example.target, example.origin)
                yield example
        if skipped:
            rows = counted(len(skipped), "row")
            notice(f'{table.name}: skipped {rows} with no "{column}", first at line {skipped[0]}.')
