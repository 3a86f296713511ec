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


@pytest.fixture(scope="session")
def named_reader():
    """The reader of a named set, as its file in `conf/data` configures it."""
    from framework.config.composition import plan
    from framework.tasks import build_task

    def build(name, data_dir):
        model = (
            "seq2seq" if name == "multi30k" or name.startswith("tatoeba") else "bert" if name == "wikitext" else "lstm"
        )
        return build_task(plan([f"data={name}", f"model={model}", f"data_dir={data_dir}"]).config).reader

    return build
