from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from framework import DataError, SeqlabError
from framework.io.storage import cached_folder, read_yaml, replacing


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")

    def write_half():
        with replacing(path) as partial:
            partial.write_text("ne")
            raise OSError(28, "No space left on device")

    with pytest.raises(SeqlabError, match="No space left"):
        write_half()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file", "old")]


def test_a_cached_folder_is_filled_once_however_many_want_it(tmp_path):
    fills, together = [], Barrier(4)

    def fill(folder):
        fills.append(folder)
        (folder / "content").write_text("whole")

    def want(_):
        together.wait()
        return (cached_folder(tmp_path / "cached", fill) / "content").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(want, range(4))) == ["whole"] * 4
    assert len(fills) == 1


def test_a_failed_fill_is_not_cached(tmp_path):
    with pytest.raises(ZeroDivisionError):
        cached_folder(tmp_path / "cached", lambda folder: 1 / 0)
    assert not (tmp_path / "cached").exists()


def test_yaml_builds_no_objects(tmp_path):
    (tmp_path / "config.yaml").write_text("a: !!python/object/apply:os.mkdir [made]")
    with pytest.raises(DataError, match="not valid YAML"):
        read_yaml(tmp_path / "config.yaml")
    assert not (tmp_path / "made").exists()
