"""Walking users' folders without the files that systems and editors leave in them."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.io.charsets import decode_name

_SYSTEM_FILES = frozenset({"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "icon\r"})


def is_ignored(path: PurePath) -> bool:
    """Whether a relative path is never data: it is hidden, or a system's or an editor's, or lies in such a folder."""
    return any(part.startswith((".", "~$")) or part.lower() in _SYSTEM_FILES for part in path.parts if part != "..")


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, in a fixed order."""
    try:
        with os.scandir(folder) as found:
            return sorted((one for one in found if not is_ignored(PurePath(one.name))), key=lambda one: one.name)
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


def announce_skipped(paths: list[Path], reason: str) -> None:
    """Say how many files were left out, if any were."""
    if paths:
        notice(f"Skipped {counted(len(paths), 'file')} {reason}, first {decode_name(str(paths[0]))}.")
