import io
import os
import tarfile
import zipfile
from pathlib import Path

import pytest

from framework.core.errors import DataError
from framework.io import compression as packing
from framework.io.archives import unpack
from framework.io.locating import locate


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("SEQLAB_CACHE", str(tmp_path / "cache"))


def files_below(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


@pytest.mark.parametrize("name", ["a.zip", "a.TAR.GZ"])
def test_system_files_stay_packed(name, pack):
    pack(name, {"./d/a.txt": "a", "d/.DS_Store": "", "__MACOSX/d/._a.txt": "", "d\\b.txt": "b"})
    assert files_below(unpack(Path(name))) == ["d/a.txt", "d/b.txt"]


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
@pytest.mark.parametrize(
    "member", ["../out.txt", "d/../../../../out.txt", "..\\out.txt", "{here}/out.txt", "C:out.txt"]
)
def test_nothing_is_written_outside(name, member, pack, tmp_path):
    pack(name, {"a.txt": "a", member.format(here=tmp_path): "x"})
    with pytest.raises(DataError, match="outside its folder"):
        unpack(Path(name))
    assert not list(tmp_path.rglob("*.txt"))


def test_a_link_is_refused():
    link = tarfile.TarInfo("d")
    link.type, link.linkname = tarfile.SYMTYPE, os.getcwd()
    with tarfile.open("a.tar", "w") as archive:
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("d/out.txt"), io.BytesIO())
    with pytest.raises(DataError, match="is a link"):
        unpack(Path("a.tar"))
    assert not Path("out.txt").exists()


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_damage_and_size(name, pack, monkeypatch):
    content = pack(name, {"a.txt": "a" * 2_000_000}).read_bytes()
    monkeypatch.setattr(packing, "FREE_BYTES", 100_000)
    with pytest.raises(DataError, match="unpacks to over"):
        unpack(Path(name))
    monkeypatch.setattr(packing, "FREE_BYTES", 10_000_000)
    for damaged in (content[: len(content) // 2], content[:-6], b"<html>"):
        Path(name).write_bytes(damaged)
        with pytest.raises(DataError, match="is damaged"):
            unpack(Path(name))


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_names_in_a_zip_that_does_not_state_their_encoding(encoding):
    raw = "好评/一.txt".encode(encoding)
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("x" * len(raw), "a")
    Path("a.zip").write_bytes(Path("a.zip").read_bytes().replace(b"x" * len(raw), raw))
    assert files_below(unpack(Path("a.zip"))) == ["好评/一.txt"]


def test_a_path_may_lead_through_an_archive(pack):
    pack("a.zip", {"set/train.csv": "train", "set/test.csv": "test"})
    assert locate("a.zip/set/test.csv", None, []) == locate("a.zip/test.csv", None, [])
    assert locate("a.zip/test.csv", None, []).read_bytes() == b"test"
    with pytest.raises(DataError, match=r"holds no val\.csv. It has: set"):
        locate("a.zip/val.csv", None, [])
