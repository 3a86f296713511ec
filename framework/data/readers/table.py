"""Tables with text, numeric and categorical columns."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from annotated_types import MinLen

from framework.core.errors import DataError, OptionError
from framework.core.inputs import DataKind
from framework.core.messages import collected_notices, counted, notice
from framework.core.options import Effect
from framework.core.registry import register
from framework.data.example import Example, label_key
from framework.data.formats.image_paths import ImagePaths
from framework.data.formats.label_lists import ListFormat, find_format, flag_reader, list_reader, refuse_objects
from framework.data.formats.tagged import sentences, tagged_line
from framework.data.input_readers import ImageReader, TextReader
from framework.data.readers.tabular import Names, TabularReader, listed, ranges
from framework.io.digests import digest
from framework.io.numbers import NumberColumn
from framework.io.tables import Table

Rows = Iterator[tuple[int, list[str], Example]]  # Each with its line and its cells.

_JSON = {".jsonl", ".ndjson", ".json"}
_IGNORED_BY = {
    "delimiter": {".parquet", ".xlsx", *_JSON},
    "quoted": {".parquet", ".xlsx", *_JSON},
    "columns": {".parquet", *_JSON},
    "footer": {".parquet", *_JSON},
    "encoding": {".parquet", ".xlsx"},
}


@register("data", "table")
@dataclass(eq=False, kw_only=True)
class TableReader(TabularReader, TextReader, ImageReader):
    """CSV, TSV, JSON Lines, Parquet or xlsx. A key inside a JSON object is named as `translation.en`.

    Options:
        label: The column to predict: a class, a number, a text or tags, as the task says.
        labels: For several labels in a row: one column of lists, or a list of columns of 0 and 1.
        label_separator: What separates the labels in a column of lists; null detects it.
        text: The text column. Two make a sentence pair.
        image: A column with the path of an image, from the table's folder. Beside it, a text counts as a bag of words.
        sentence: For tagging a table with a row for each word, the column that names its sentence.
        group: A column, such as a customer's id, whose rows are never on two sides of a split or a fold.
        numeric: Columns whose values have an order.
        categorical: Columns whose values have none.
    """

    offers = ("label", "labels", "number", "text", "tags", "stream", "sentences")
    slow_to_read = True

    label: str | None = None
    labels: Names = None
    label_separator: Annotated[str, MinLen(1)] | None = None
    text: Annotated[Names, Effect.VIEW] = None
    image: str | None = None
    sentence: str | None = None
    group: str | None = None
    numeric: Annotated[Names, Effect.VIEW] = None
    categorical: Annotated[Names, Effect.VIEW] = None

    @property
    def gives(self) -> DataKind:
        return "image" if self.image else "text" if self.text else "columns"

    @property
    def has_groups(self) -> bool:
        return self.group is not None

    @property
    def input_columns(self) -> list[str]:
        """The columns that a model reads."""
        return [*listed(self.image), *listed(self.text), *listed(self.numeric), *listed(self.categorical)]

    @property
    def feature_columns(self) -> tuple[list[str], ...]:
        """After the numeric and the categorical ones come any texts that stand beside an image."""
        if not self._target_option:
            return [], []
        return listed(self.numeric), listed(self.categorical), listed(self.text if self.image else None)

    @property
    def number_columns(self) -> list[str]:
        return listed(self.numeric) + listed(self.label if self.targets == "number" else None)

    @property
    def _target_option(self) -> str | None:
        return None if self.targets in ("stream", "sentences") else "labels" if self.targets == "labels" else "label"

    @property
    def target_columns(self) -> list[str]:
        """The columns that the task predicts."""
        return listed({"label": self.label, "labels": self.labels}.get(self._target_option or ""))

    def check(self) -> None:
        super().check()
        if not self.input_columns:
            raise OptionError(
                "text", "name the input columns with data.text, data.numeric, data.categorical or data.image."
            )
        if self.group and self.sentence:
            raise OptionError("group", "it needs a row for each example, and data.sentence joins several.")
        if self.image and (self.targets == "tags" or not self._target_option):
            raise OptionError("image", "this task reads text alone.")
        if not (option := self._target_option):
            if not self.text:
                raise OptionError("text", "this task reads text. Name its column with data.text.")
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
        if self.image:
            unused |= dict.fromkeys(("max_length", "keep", "fixed_length", "batch_tokens"), "the input is an image")
        else:
            unused |= dict.fromkeys(("size", "channels", "crop", "flip"), "data.image is not set")
        if self.targets != "tags":
            unused["sentence"] = "it is for task=tag"
        if not isinstance(self.labels, str):
            unused["label_separator"] = "data.labels is not one column of lists"
        if not self.number_columns:
            unused["decimal"] = "no column is read as numbers"
        suffixes = {Path(name.lower().removesuffix(".gz")).suffix for name in (self.train, self.val, self.test) if name}
        for option, formats in _IGNORED_BY.items():
            if suffixes <= formats:
                unused[option] = "files of this format do not need it" if suffixes else "no file is read"
        return unused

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

    def digests_of(self, name: str) -> list[str]:
        """A table's images are part of its content."""
        files = super().digests_of(name)
        if not (self.image and files):
            return files
        with collected_notices():
            images = "".join(digest(example.image) for example in self.read(*self._paths(name)))
        return [*files, hashlib.sha256(images.encode()).hexdigest()[:24]]

    def inputs(self, table: Table) -> Rows:
        """Each row's line, its cells and its inputs."""
        return self._inputs(table, [self.numbers(table, name, listed(self.numeric)) for name in listed(self.numeric)])

    def _inputs(self, table: Table, numbers: list[NumberColumn]) -> Rows:
        texts, categories = ([table.position(c) for c in listed(names)] for names in (self.text, self.categorical))
        images = ImagePaths(table, self.image) if self.image else None
        group = None
        with suppress(DataError):
            group = table.position(self.group) if self.group else None
        for line, cells in table.rows():
            example = Example(
                texts=tuple(cells[i] for i in texts),
                numbers=tuple(column.read(cells[column.position], line) for column in numbers),
                categories=tuple(cells[i].strip() or None for i in categories),
                image=images and images.find(cells[images.position], line),
                origin=f"{table.name}, line {line}",
                group=None if group is None else label_key(cells[group]) or None,
                cells=tuple(zip(table.header, cells, strict=False)) if self.keeps_cells else (),
            )
            yield line, cells, example

    def labelled(self, table: Table) -> Iterator[Example]:
        """The rows that have a target."""
        if not self.target_columns:
            yield from (example for _, _, example in self.inputs(table))
            return
        numbers = [self.numbers(table, name, listed(self.numeric)) for name in self.number_columns]
        rows = self._inputs(table, numbers[: len(listed(self.numeric))])
        if self.targets == "labels":
            yield from self._with_labels(table, rows)
        else:
            yield from self._with_target(table, rows, numbers[-1] if self.targets == "number" else None)
        self.learn_decimals(table, numbers)

    def _with_labels(self, table: Table, rows: Rows) -> Iterator[Example]:
        if not isinstance(self.labels, str):
            read = flag_reader(table, self.target_columns)
        elif self.label_separator:
            read = list_reader(table, self.labels, ListFormat(self.label_separator))
        else:
            read = list_reader(table, self.labels, self._training_format or find_format(table, self.labels))
        for line, cells, example in rows:
            example.target = read(cells, line)
            yield example

    @cached_property
    def _training_format(self) -> ListFormat | None:
        """It holds for every split."""
        for path in self._training_files:
            with suppress(DataError):
                return find_format(self.open(path, self.input_columns + self.target_columns), *self.target_columns)
        return None

    def _with_target(self, table: Table, rows: Rows, number: NumberColumn | None) -> Iterator[Example]:
        (column,) = self.target_columns
        position, skipped = table.position(column), []
        for line, cells, example in rows:
            example.target = number.read(cells[position], line) if number else cells[position]
            if math.isnan(example.target) if number else not example.target.strip():
                skipped.append(line)
            elif self.targets == "tags":
                tagged = tagged_line(example.texts[0], example.target, example.origin)
                yield replace(tagged, group=example.group, cells=example.cells)
            else:
                if self.targets == "label":
                    refuse_objects(example.target, example.origin)
                yield example
        if skipped:
            count = counted(len(skipped), "row")
            notice(f'{table.name}: skipped {count} with no "{column}", first at line {skipped[0]}.')

    def overview(self, split: str) -> dict[str, Any]:
        if not (names := self.number_columns if self._target_option else []):
            return {}
        rows = [(*example.numbers, example.target)[: len(names)] for example in self.read_split(split)]
        return {"ranges": ranges(names, np.array(rows, float).reshape(-1, len(names)))}
