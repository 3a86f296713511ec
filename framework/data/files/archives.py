"""Unpacking archives into the cache. Only plain files come out, and only below the archive's own folder."""

import gzip
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, NamedTuple

from framework.core.errors import DataError
from framework.core.messages import say
from framework.core.storage import cached_folder
from framework.data.files import cifar
from framework.data.files.digests import digest, unpacked_folder
from framework.data.files.folders import legible
from framework.files.compression import BLOCK, check_unpacked, has_litter, member_path, open_member

_TAR = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError, ValueError)
_NAME_CLASH = (FileExistsError, IsADirectoryError, NotADirectoryError)
_SMALLEST = 512  # An empty file takes room too.


class _Member(NamedTuple):
    name: PurePosixPath
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]] | None  # None for a link or a device.


def is_archive(path: Path) -> bool:
    """Whether the name is that of a zip or tar file."""
    return path.name.lower().endswith((".zip", *_TAR))


def unpack(archive: Path) -> Path:
    """The folder that holds an archive's content."""

    def fill(folder: Path) -> None:
        say(f"Unpacking {archive.name}")
        try:
            _extract(archive, folder)
        except (*_DAMAGE, *_NAME_CLASH) as error:
            reason = str(error).partition("\n")[0].rstrip(":")
            raise DataError(f"{archive} is damaged ({reason}). Fetch or pack it again.") from error
        cifar.lay_out(folder)

    return cached_folder(unpacked_folder() / digest(archive), fill)


def _extract(archive: Path, folder: Path) -> None:
    size, made = 0, {folder}
    for member in _zip_members(archive) if archive.suffix.lower() == ".zip" else _tar_members(archive):
        check_unpacked(archive, size := size + max(_SMALLEST, member.size))
        parts = member.name.parts
        if member.name.is_absolute() or ".." in parts or any(PureWindowsPath(p).drive for p in parts if ":" in p):
            raise DataError(f'{archive} is refused: its "{member.name}" would be written outside its folder.')
        if has_litter(member.name):
            continue
        if member.open is None:
            raise DataError(f'{archive} is refused: its "{member.name}" is a link or a device. Unpack it yourself.')
        path = folder / member.name
        if path.parent not in made:
            path.parent.mkdir(parents=True, exist_ok=True)
            made.add(path.parent)
        with member.open() as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)


def _zip_members(path: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            if not member.filename.endswith(("/", "\\")):
                yield _Member(member_path(member), member.file_size, partial(open_member, path, archive, member))


def _tar_members(path: Path) -> Iterator[_Member]:
    with tarfile.open(path, encoding="utf-8") as archive:
        for member in archive:
            if not member.isdir():
                name = PurePosixPath(legible(member.name).replace("\\", "/"))
                yield _Member(name, member.size, partial(archive.extractfile, member) if member.isfile() else None)  # type: ignore[arg-type]
        archive.fileobj.read(BLOCK)  # The checksum comes after the last member.
