"""What `predict` and the commands that draw read: arguments, a file or standard input, as the model's kind of input."""

import dataclasses
import os
import re
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from framework.core.errors import ConfigError, DataError
from framework.core.messages import collected_notices, notice, say
from framework.data import Example
from framework.data.readers.series import SeriesReader
from framework.data.readers.table import TableReader, listed
from framework.inference.predictor import Predictor
from framework.io import images
from framework.io.compression import BLOCK, content_suffix
from framework.io.folders import legible, walk
from framework.io.locating import locate
from framework.io.numbers import number_reader
from framework.io.spreadsheets import Numeral
from framework.io.tables import Table, is_table
from framework.io.textfile import read_lines, read_text
from framework.io.texts import announce_skipped, text_files
from framework.io.typed_tables import Number


class Inputs(NamedTuple):
    """Each input with the cells that an output table keeps beside its prediction."""

    header: list[str]
    items: Iterator[tuple[Any, list[str]]]
    is_table: bool = False


@contextmanager
def read_inputs(model: Predictor, arguments: Namespace) -> Iterator[Inputs]:
    """A model of one text reads lines, a model of columns reads a table, and a model of images takes paths."""
    if arguments.texts and arguments.input:
        raise ConfigError("Give inputs as arguments or with --input, not both.")
    if getattr(arguments, "day_first", None) is not None and not isinstance(model.task.reader, SeriesReader):
        raise ConfigError("--day-first: this model reads no dates.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        spool = Path(scratch, "standard input")
        try:
            path = _input_file(arguments.input, spool)
            if model.task.reader.gives == "image":
                yield _image_inputs(arguments, path, spool)
            elif isinstance(model.task.reader, SeriesReader):
                yield _series_inputs(model.task.reader, arguments, path, spool)
            else:
                yield _text_inputs(model, arguments, path, spool)
        except DataError as error:
            raise DataError(str(error).replace(str(spool), spool.name)) from None


def one_input(model: Predictor, arguments: Namespace) -> Any:
    """The first input. Two texts as arguments are a pair."""
    with read_inputs(model, arguments) as inputs:
        pair = len(arguments.texts) > 1 and model.task.reader.gives == "text"
        item = tuple(arguments.texts) if pair else next((item for item, _ in inputs.items), None)
    if item is None:
        raise DataError("There is no input to draw.")
    return item


def _input_file(name: str | None, spool: Path) -> Path | None:
    if name in (None, "-"):
        return None
    try:
        path = locate(str(name), None, [])
    except DataError as error:
        raise DataError(f"--input: {error}") from None
    if path.is_file() or path.is_dir():
        return path
    with path.open("rb") as pipe, spool.open("wb") as file:  # Such as <(command), which can be read only once.
        shutil.copyfileobj(pipe, file)
    return spool


def _image_inputs(arguments: Namespace, path: Path | None, spool: Path) -> Inputs:
    if arguments.texts or (path and (path.is_dir() or path.suffix.lower() in images.SUFFIXES)):
        names = _images(arguments.texts or [str(path)])
    else:
        names = (line.strip() for line in _lines(path, spool, arguments.encoding))
    return Inputs(["input"], ((name, [legible(name)]) for name in names))


def _images(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        folder = Path(os.path.expanduser(name))
        if not os.path.isdir(folder):
            yield name
            continue
        files = list(walk(folder))
        found = [str(file) for file in files if file.suffix.lower() in images.SUFFIXES]
        if not found:
            raise DataError(f"{folder} holds no images.")
        announce_skipped([f for f in files if f.suffix.lower() not in images.SUFFIXES], "without an image's extension")
        yield from found


def _series_inputs(own: SeriesReader, arguments: Namespace, path: Path | None, spool: Path) -> Inputs:
    if arguments.texts or arguments.text or (path.is_dir() if path else sys.stdin.isatty()):
        raise ConfigError(f"This model reads a table with {', '.join(own.input_columns)}. Use --input FILE.")
    reader = dataclasses.replace(
        own,
        encoding=arguments.encoding,
        delimiter=arguments.delimiter,
        quoted=arguments.quoted,
        decimal=arguments.decimal or own.decimal,
        day_first=own.day_first if arguments.day_first is None else arguments.day_first,
    )
    reader.trained = own.trained
    examples = reader.examples_in(_opened(reader, path or _spooled(spool)))
    return Inputs(listed(reader.id), ((example, listed(example.value.id)) for example in examples), is_table=True)


def _text_inputs(model: Predictor, arguments: Namespace, path: Path | None, spool: Path) -> Inputs:
    own = model.task.reader
    if not isinstance(own, TableReader):
        own = TableReader(text=getattr(own, "input_columns", None))
    reader = dataclasses.replace(
        own,
        encoding=arguments.encoding,
        delimiter=arguments.delimiter,
        quoted=arguments.quoted,
        decimal=arguments.decimal or own.decimal,
        text=arguments.text or own.text,
    )
    has_columns, is_pair = "columns" in model.task.fields, len(listed(reader.text)) > 1
    if has_columns and (arguments.texts or (path and path.is_dir())):
        raise ConfigError(f"This model reads a table with {', '.join(reader.input_columns)}. Use --input FILE.")
    if arguments.texts:
        return _plain(map(legible, arguments.texts), is_pair)
    if path and path.is_dir():
        files = text_files(walk(path), arguments.encoding)
        return Inputs(["input"], ((read_text(file, encoding), [legible(str(file))]) for file, encoding in files))
    named_as_table = bool(path and is_table(path))
    if has_columns or arguments.text or (named_as_table and reader.input_columns):
        return _rows(reader, path or _spooled(spool))
    if is_pair:
        return _rows_or_pairs(reader, path or _spooled(spool))
    if path and named_as_table:
        if content_suffix(path) not in (".csv", ".tsv"):
            raise ConfigError(f"{path} is a table. Name the column to read with --text COLUMN.")
        notice(f"Each whole line of {path} is one input. To read one column of it, add --text COLUMN.")
    return _plain(_lines(path, spool, arguments.encoding))


def _plain(lines: Iterable[str], pairs: bool = False) -> Inputs:
    return Inputs(["input"], ((tuple(line.split("\t", 1)) if pairs else line, [line]) for line in lines))


def _opened(reader: TableReader | SeriesReader, path: Path) -> Table:
    """A file with no header may lack the label's column."""
    if reader.columns and reader.label in reader.columns and not _is_readable(reader, path):
        unlabelled = dataclasses.replace(reader, columns=[name for name in reader.columns if name != reader.label])
        reader = unlabelled if _is_readable(unlabelled, path) else reader
    return reader.open(path, reader.input_columns)


def _rows(reader: TableReader, path: Path) -> Inputs:
    table = _opened(reader, path)
    return Inputs(table.header, _with_numbers(reader, table), is_table=True)


def _with_numbers(reader: TableReader, table: Table) -> Iterator[tuple[Example, list[str]]]:
    """The cells that were stored as numbers, or that the model reads or predicts as numbers, stay numbers."""
    numeric = listed(reader.numeric)
    names = [*numeric, reader.label] if reader.targets == "number" and reader.label in table.header else numeric
    readers = {table.position(name): number_reader(table, name, reader.decimal, numeric) for name in names}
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


def _is_readable(reader: TableReader | SeriesReader, path: Path) -> bool:
    try:
        with collected_notices():
            next(reader.open(path, reader.input_columns).rows(), None)
    except DataError:
        return False
    return True


def _rows_or_pairs(reader: TableReader, path: Path) -> Inputs:
    with collected_notices():
        first = next(read_lines(path, reader.encoding), "")
    if first.count("\t") != 1 or _is_readable(reader, path):
        return _rows(reader, path)
    notice(f"The input has no header with {' and '.join(reader.input_columns)}, so each line is a pair of texts.")
    return _plain(read_lines(path, reader.encoding), pairs=True)


def _lines(path: Path | None, spool: Path, encoding: str | None) -> Iterator[str]:
    return read_lines(path, encoding) if path else _standard_input(spool, encoding)


def _spooled(spool: Path, start: bytes = b"") -> Path:
    with spool.open("wb") as file:
        file.write(start)
        shutil.copyfileobj(sys.stdin.buffer, file)
    return spool


def _standard_input(spool: Path, encoding: str | None) -> Iterator[str]:
    """Lines as they arrive while they are plain UTF-8. From any other on, the rest is read as a file is."""
    if sys.stdin.isatty():
        say("Type one input a line, and end with Ctrl-D.")
        yield from (line.rstrip("\n") for line in sys.stdin)
        return
    pending, done = b"", 0
    while not encoding and len(pending) < BLOCK and (block := sys.stdin.buffer.read1(BLOCK)):  # type: ignore[union-attr]
        pending += block
        if b"\0" in pending:
            break
        end = pending.rfind(b"\n") + 1
        try:
            lines = pending[:end].decode().split("\n")[:-1]
        except UnicodeDecodeError:
            break
        pending, done = pending[end:], done + len(lines)
        yield from (line.rstrip("\r").removeprefix("\ufeff") for line in lines)
    # Empty lines stand in for those that are done, so that messages count rightly and a stray CR ends no line.
    yield from islice(read_lines(_spooled(spool, b"\n" * done + pending), encoding), done, None)
