"""Archives for the tests of readers."""

import io
import tarfile
import zipfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def pack():
    """Write `{name: text or bytes}` as a zip, a tar.gz or a folder, as the path's name says."""

    def write(path, members):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        contents = {name: value.encode() if isinstance(value, str) else value for name, value in members.items()}
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, content in contents.items():
                    archive.writestr(name, content)
        elif path.suffix.lower() == ".gz":
            with tarfile.open(path, "w:gz") as archive:
                for name, content in contents.items():
                    member = tarfile.TarInfo(name)
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))
        else:
            for name, content in contents.items():
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                (path / name).write_bytes(content)
        return path

    return write
