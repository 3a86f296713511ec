"""Unpacking archives into the cache. Only plain files come out, and only below the archive's own folder."""

import gzip
import lzma
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath

from framework.core.errors import DataError
from framework.core.messages import say
from framework.io import cifar
from framework.io.charsets import decode_name
from framework.io.compression import BLOCK, check_unpacked, member_path
from framework.io.digests import digest, unpacked_folder
from framework.io.folders import is_ignored
from framework.io.storage import cached_folder

_TAR = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError, ValueError)
_NAME_CLASH = (FileExistsError, IsADirectoryError, NotADirectoryError)
_SMALLEST = 512  # An empty file takes room too.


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
        except RuntimeError:
            raise DataError(f"{archive} needs a password or an unusual method. Unpack it yourself.") from None
        cifar.lay_out(folder)

    return cached_folder(unpacked_folder() / digest(archive), fill)


def _extract(archive: Path, folder: Path) -> None:
    total = 0

    def wanted(name: PurePosixPath, size: int) -> bool:
        nonlocal total
        check_unpacked(archive, total := total + max(_SMALLEST, size))
        if name.is_absolute() or ".." in name.parts or any(PureWindowsPath(p).drive for p in name.parts if ":" in p):
            raise DataError(f'{archive} is refused: its "{name}" would be written outside its folder.')
        return not is_ignored(name)

    def plain_file(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
        name = PurePosixPath(decode_name(member.name).replace("\\", "/"))
        if member.isdir() or not wanted(name, member.size):
            return None
        if not member.isfile():
            raise DataError(f'{archive} is refused: its "{name}" is a link or a device. Unpack it yourself.')
        return tarfile.data_filter(member.replace(name=str(name), mode=0o644, deep=False), destination)

    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for member in zipped.infolist():
                if not member.filename.endswith(("/", "\\")) and wanted(name := member_path(member), member.file_size):
                    member.filename = str(name)
                    zipped.extract(member, folder)
    else:
        with tarfile.open(archive, encoding="utf-8") as tarred:
            tarred.extractall(folder, filter=plain_file)
            tarred.fileobj.read(BLOCK)  # The checksum comes after the last member.
