"""What `predict` and `attention` read: arguments, a file or standard input, as the model's kind of input."""

import dataclasses
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from framework.artifacts.model import Model
from framework.core.errors import ConfigError, DataError
from framework.core.messages import say
from framework.core.textfile import read_lines
from framework.data.files import images
from framework.data.files.folders import walk
from framework.data.files.tables import is_table
from framework.data.readers.table import TableReader


class Inputs(NamedTuple):
    """Each input with the cells that an output table keeps beside its prediction."""

    header: list[str]
    items: Iterator[tuple[Any, list[str]]]
    is_table: bool = False


@contextmanager
def read_inputs(model: Model, arguments: Namespace) -> Iterator[Inputs]:
    """A model of one text reads lines, a model of columns reads a table, and a model of images takes paths."""
    if arguments.texts and arguments.input:
        raise ConfigError("Give inputs as arguments or with --input, not both.")
    reader = model.task.reader
    own_table = reader if isinstance(reader, TableReader) else TableReader()
    table = dataclasses.replace(
        own_table, encoding=arguments.encoding, delimiter=arguments.delimiter, text=arguments.text or own_table.text
    )
    needs_table = "columns" in model.task.fields or len(table.input_columns) > 1
    path = None if arguments.input in (None, "-") else Path(arguments.input).expanduser()
    if path and not path.exists():
        raise DataError(f"--input: there is no {path}.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        spool = Path(scratch, "standard input")
        if arguments.texts and "columns" in model.task.fields:
            raise ConfigError(f"This model reads a table with {', '.join(table.input_columns)}. Use --input FILE.")
        if arguments.texts:
            yield _plain(_images(arguments.texts) if reader.gives == "image" else arguments.texts, needs_table)
        elif reader.gives == "image" and path and (path.is_dir() or path.suffix.lower() in images.SUFFIXES):
            yield _plain(_images([str(path)]))
        elif needs_table or (table.input_columns and (arguments.text or (path and is_table(path)))):
            yield _rows(table, path or _spooled(spool))
        else:
            yield _plain(read_lines(path, arguments.encoding) if path else _standard_input(spool, arguments.encoding))


def _plain(lines: Iterable[str], pairs: bool = False) -> Inputs:
    return Inputs(["input"], ((tuple(line.split("\t")) if pairs else line, [line]) for line in lines))


def _images(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        folder = Path(name).expanduser()
        yield from (str(p) for p in walk(folder) if p.suffix.lower() in images.SUFFIXES) if folder.is_dir() else [name]


def _rows(reader: TableReader, path: Path) -> Inputs:
    table = reader.open(path, reader.input_columns)
    return Inputs(table.header, ((example, cells) for _, cells, example in reader.inputs(table)), is_table=True)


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
    for number, raw in enumerate(sys.stdin.buffer):
        try:
            line = None if encoding or b"\0" in raw or not raw.endswith(b"\n") else raw.decode()
        except UnicodeDecodeError:
            line = None
        if line is None:
            rest = raw if raw.endswith(b"\n") or not number else raw + b"\n"  # Only a first line ends at CR.
            yield from read_lines(_spooled(spool, rest), encoding)
            return
        yield line.removesuffix("\n").removesuffix("\r").removeprefix("\ufeff")
