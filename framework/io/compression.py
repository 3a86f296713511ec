"""Files that are gzipped or alone in a zip, and the limit on what may be unpacked."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, cast

from framework.core.errors import DataError
from framework.io.charsets import name_of_bytes
from framework.io.folders import is_ignored

BLOCK = 1 << 18
# Text shrinks to a quarter, and the most repetitive real data to a fiftieth.
FREE_BYTES, MOST_GROWTH = 1 << 30, 200

_NOTES = frozenset({"readme", "_about", "license", "licence"})


def check_unpacked(path: Path, size: int) -> None:
    """Refuse a packed file that grows to `size` bytes, if no real data would."""
    if size > FREE_BYTES and size > MOST_GROWTH * path.stat().st_size:
        raise DataError(
            f"{path} unpacks to over {FREE_BYTES:,} bytes and over {MOST_GROWTH} times its size, which is the "
            "limit. If you trust it, unpack it yourself."
        )


def member_path(member: zipfile.ZipInfo) -> PurePosixPath:
    """A member's name, with forward slashes."""
    name = member.filename
    if not (name.isascii() or member.flag_bits & 0x800):  # The flag says that it is UTF-8.
        name = name_of_bytes(name.encode("cp437"), "cp437")
    return PurePosixPath(name.replace("\\", "/"))


def _only_member(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    files = [member for member in archive.infolist() if not (member.is_dir() or is_ignored(member_path(member)))]
    files = [member for member in files if member_path(member).stem.lower() not in _NOTES] or files
    if len(files) != 1:
        hint = f" Name one, as in {path / member_path(files[0])}." if files else ""
        raise DataError(f"{path} should hold one file, but holds {len(files):,}.{hint}")
    check_unpacked(path, files[0].file_size)
    return files[0]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise DataError(f"Cannot read {path}: {error}.") from error
    except RuntimeError as error:
        raise DataError(f"{path} needs a password or an unusual method. Unpack it yourself.") from error


def content_suffix(path: Path) -> str:
    """The extension of what a file holds, in lower case: `.csv` for `a.CSV.gz` and for a zip of `a.csv`."""
    if path.suffix.lower() == ".zip":
        with _reading(path), zipfile.ZipFile(path) as archive:
            return member_path(_only_member(path, archive)).suffix.lower()
    return PurePosixPath(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that may be gzipped, or alone in a zip."""
    with _reading(path), path.open("rb") as file:
        # By content, because some browsers unpack a download and leave its name.
        if file.peek(2).startswith(b"\x1f\x8b"):
            with gzip.open(file) as unzipped:
                yield cast(IO[bytes], unzipped)
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(file) as archive, archive.open(_only_member(path, archive)) as member:
                yield member
        else:
            yield file


def byte_blocks(path: Path) -> Iterator[bytes]:
    """A file's content in pieces of `BLOCK` bytes; only the last is shorter."""
    size = 0
    with open_bytes(path) as file:
        while block := file.read(BLOCK):
            check_unpacked(path, size := size + len(block))
            yield block
