"""Unpacking archives into the cache."""

import shutil
import tarfile
from pathlib import Path

from framework.core.errors import DataError
from framework.core.messages import say
from framework.core.storage import cached_folder
from framework.data.files.digests import digest, unpacked_folder


def is_archive(path: Path) -> bool:
    """Whether the name is that of a zip or tar file."""
    return path.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz"))


def unpack(archive: Path) -> Path:
    """The folder that holds an archive's content."""

    def fill(folder: Path) -> None:
        say(f"Unpacking {archive.name}")
        try:
            if archive.suffix.lower() == ".zip":
                shutil.unpack_archive(archive, folder)
            else:
                with tarfile.open(archive) as packed:
                    packed.extractall(folder, filter="data")
        except (shutil.ReadError, tarfile.TarError, EOFError) as error:
            raise DataError(f"{archive} is damaged: {error}") from error

    return cached_folder(unpacked_folder() / digest(archive), fill)
