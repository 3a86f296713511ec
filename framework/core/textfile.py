"""Opening users' text files: compression, encodings and line ends."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from framework.core.errors import DataError
from framework.core.messages import notice

BLOCK = 1 << 20


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that may be gzipped, or alone in a zip."""
    try:
        if path.suffix.lower() == ".gz":
            with gzip.open(path) as unzipped:
                yield cast(IO[bytes], unzipped)
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                (name,) = archive.namelist()
                with archive.open(name) as member:
                    yield member
        else:
            with path.open("rb") as file:
                yield file
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise DataError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def detect_encoding(path: Path) -> str:
    """The first of the usual encodings in which the whole file is valid."""
    for encoding in ("utf-8-sig", "gb18030", "cp1252"):
        decoder = codecs.getincrementaldecoder(encoding)()
        try:
            with open_bytes(path) as file:
                while block := file.read(BLOCK):
                    decoder.decode(block)
        except UnicodeDecodeError:
            continue
        if encoding != "utf-8-sig":
            notice(f"{path} is not UTF-8 and is read as {encoding}. Set data.encoding if that is wrong.")
        return encoding
    raise DataError(f"{path}: its encoding is unknown. Name it with data.encoding.")


def read_blocks(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The text in pieces of bounded size, with every line end as LF."""
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, encoding=encoding or detect_encoding(path), newline="\n")
        while block := text.read(BLOCK):
            yield (block + text.readline(BLOCK)).replace("\r\n", "\n")


def read_text(path: Path, encoding: str | None = None) -> str:
    """The whole of a small file."""
    return "".join(read_blocks(path, encoding))


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines, without their ends. U+0085, U+2028 and a stray CR do not end a line."""
    rest = ""
    for block in read_blocks(path, encoding):
        *lines, rest = (rest + block).split("\n")
        yield from lines
    if rest:
        yield rest
