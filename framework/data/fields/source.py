"""Where the inputs of a command come from: its arguments, a file or standard input."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from framework.core.errors import ConfigError, DataError
from framework.core.messages import collected_notices, say
from framework.data.readers.series import SeriesReader
from framework.data.readers.table import TableReader
from framework.io.compression import BLOCK
from framework.io.locating import locate
from framework.io.tables import Table
from framework.io.textfile import read_lines

Tabular = TypeVar("Tabular", TableReader, SeriesReader)


class Inputs(NamedTuple):
    """Each input with the cells that an output table keeps beside its prediction."""

    header: list[str]
    items: Iterator[tuple[Any, list[str]]]
    is_table: bool = False


@dataclass(frozen=True)
class Reading:
    """How to read a file, where detection fails. Each is a flag of `seqlab predict`."""

    encoding: str | None = None
    delimiter: str | None = None
    quoted: bool | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    text: list[str] | None = None

    def applied_to(self, reader: Tabular) -> Tabular:
        """A reader for another file than the one that it was trained on."""
        detected: dict[str, Any] = {"encoding": self.encoding, "delimiter": self.delimiter, "quoted": self.quoted}
        return reader.with_options(decimal=self.decimal or reader.decimal, footer=None, **detected)


@dataclass(frozen=True)
class Source:
    """The `arguments`, or else a file or folder at `path`, or else standard input."""

    arguments: Sequence[str]
    path: Path | None
    reading: Reading
    spool: Path  # Where what can be read only once is copied.

    @property
    def is_folder(self) -> bool:
        """Whether the path is one."""
        return bool(self.path and self.path.is_dir())

    @property
    def is_typed(self) -> bool:
        """Whether someone is about to type the inputs."""
        return not (self.arguments or self.path) and sys.stdin.isatty()

    def file(self) -> Path:
        """The path, or a copy of standard input."""
        return self.path or self._spooled()

    def lines(self) -> Iterator[str]:
        """Those of standard input come as they arrive."""
        return read_lines(self.path, self.reading.encoding) if self.path else self._standard_input()

    def _spooled(self, start: bytes = b"") -> Path:
        with self.spool.open("wb") as file:
            file.write(start)
            shutil.copyfileobj(sys.stdin.buffer, file)
        return self.spool

    def _standard_input(self) -> Iterator[str]:
        """Lines as they arrive while they are plain UTF-8. From any other on, the rest is read as a file is."""
        if self.is_typed:
            say("Type one input a line, and end with Ctrl-D.")
            yield from (line.rstrip("\n") for line in sys.stdin)
            return
        pending, done, encoding = b"", 0, self.reading.encoding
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
        yield from islice(read_lines(self._spooled(b"\n" * done + pending), encoding), done, None)


@contextmanager
def open_source(arguments: Sequence[str], name: str | None, reading: Reading) -> Iterator[Source]:
    """`name` is the value of `--input`."""
    if arguments and name:
        raise ConfigError("Give inputs as arguments or with --input, not both.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        spool = Path(scratch, "standard input")
        try:
            yield Source(arguments, None if name in (None, "-") else _located(str(name), spool), reading, spool)
        except DataError as error:
            raise DataError(str(error).replace(str(spool), spool.name)) from None


def _located(name: str, spool: Path) -> Path:
    try:
        path = locate(name, None, [])
    except DataError as error:
        raise DataError(f"--input: {error}") from None
    if path.is_file() or path.is_dir():
        return path
    with path.open("rb") as pipe, spool.open("wb") as file:  # Such as <(command), which can be read only once.
        shutil.copyfileobj(pipe, file)
    return spool


def open_inputs(reader: Tabular, path: Path) -> Table:
    """A table of inputs. A file with no header may lack the label's column."""
    if reader.columns and reader.label in reader.columns and not is_readable(reader, path):
        unlabelled = reader.with_options(columns=[name for name in reader.columns if name != reader.label])
        reader = unlabelled if is_readable(unlabelled, path) else reader
    return reader.open(path, reader.input_columns)


def is_readable(reader: Tabular, path: Path) -> bool:
    """Whether a file is a table with the reader's input columns."""
    try:
        with collected_notices():
            next(reader.open(path, reader.input_columns).rows(), None)
    except DataError:
        return False
    return True
