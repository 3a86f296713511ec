"""Hashes of files and folders, by which prepared data is cached and changed data is noticed."""

import hashlib
from pathlib import Path

from framework.core.errors import DataError
from framework.io.folders import walk
from framework.io.storage import cache_folder


def unpacked_folder() -> Path:
    """Where archives are unpacked, each under the hash of its content."""
    return cache_folder() / "unpacked"


def digest(path: Path) -> str:
    """A hash of a file's content, or of the names and contents of a folder's files."""
    if path.is_relative_to(unpacked_folder()):
        return path.relative_to(unpacked_folder()).as_posix()  # It starts with the archive's hash.
    if not path.is_dir():
        return _of_file(path)
    listing, depth = hashlib.sha256(), len(path.parts)
    for file in walk(path):
        listing.update(f"{'/'.join(file.parts[depth:])} {_of_file(file)}\n".encode("utf-8", "replace"))
    return listing.hexdigest()[:24]


def _of_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
