"""Walking users' folders without the litter that systems and editors leave in them."""

import os
from collections.abc import Iterator
from pathlib import Path

from framework.core.errors import DataError
from framework.io.compression import is_litter


def legible(name: str) -> str:
    """A file's name as text. One that was unzipped from Chinese Windows can still be in GBK."""
    try:
        name.encode()
    except UnicodeEncodeError:
        return "/".join(map(_decoded, name.encode(errors="surrogateescape").split(b"/")))
    return name


def _decoded(part: bytes) -> str:
    try:
        return part.decode()
    except UnicodeDecodeError:
        return part.decode("gb18030", "backslashreplace")


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, in a fixed order."""
    try:
        with os.scandir(folder) as found:
            return sorted((entry for entry in found if not is_litter(entry.name)), key=lambda entry: entry.name)
    except OSError as error:
        raise DataError(f"Cannot read {folder}: {error.strerror}.") from error


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file below a folder, in a fixed order. Links are followed, unless they lead back up."""
    real = folder.resolve()
    if any(visited.is_relative_to(real) for visited in above):
        return
    for entry in entries(folder):
        if entry.is_dir():
            yield from walk(folder / entry.name, (*above, real))
        elif entry.is_file() or entry.is_symlink():  # A broken link should fail aloud; a pipe would block.
            yield folder / entry.name
