"""Downloads, from a server on loopback."""

import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from framework.core.errors import ConfigError, DataError
from framework.io.images import open_image
from framework.io.locating import locate


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves the folder `site`, and lists what was `asked` for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("SEQLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "site").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "site")) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{http.server_port}", asked=asked)
        http.shutdown()


def published(server, name, content):
    Path("site", name).write_bytes(content)
    return {"url": f"{server.url}/{name}", "hash": f"sha256:{hashlib.sha256(content).hexdigest()}"}


def test_only_the_missing_file_is_fetched_and_only_once(server):
    downloads = [published(server, "a.txt", b"a"), published(server, "b.txt.gz", gzip.compress(b"b"))]
    assert [locate("set/b.txt", "set", downloads) for _ in range(2)] == [Path("set/b.txt.gz")] * 2
    assert server.asked == ["/b.txt.gz"]


@pytest.mark.parametrize(
    ("served", "entry", "reason"),
    [
        ("a.zip", {"hash": "md5:" + "0" * 32}, "does not match the known hash"),
        ("a.zip", {}, "no sound archive"),
        ("other.zip", {}, "the server answered 404"),
    ],
)
def test_a_failure_says_where_the_file_belongs_and_leaves_nothing(server, served, entry, reason):
    published(server, served, b"<html>Log in</html>")
    with pytest.raises(DataError, match=rf"{reason}.*save it as set.a\.zip"):
        locate("set/a.txt", "set", [{"url": f"{server.url}/a.zip", **entry}])
    assert not list(Path("set").iterdir())


def test_a_data_folder_that_cannot_be_written(server, tmp_path):
    Path("data").touch()  # Unlike a permission, this stops an administrator too.
    downloads = [published(server, "a.txt", b"a")]
    found = {locate("data/set/a.txt", "data/set", downloads) for _ in range(2)}
    assert found == {tmp_path / "cache/data/set/a.txt"} and len(server.asked) == 1


def test_a_config_cannot_plant_code_or_replace_a_file(server, pack):
    download = published(server, "a.py", b"print()")
    assert "cache" in locate("set/a.py", "set", [download]).parts
    mine = pack("set/mine.zip", {"x.txt": "x"}).read_bytes()
    with pytest.raises(DataError, match="there is no"):
        locate("set/b.txt", "set", [download | {"file": "../set/mine.zip"}])
    assert [path.read_bytes() for path in Path("set").iterdir()] == [mine]
    with pytest.raises(ConfigError, match="needs a url"):
        locate("set/b.txt", "set", [{"file": "b.txt"}])


def test_a_misspelt_name_gets_a_suggestion():
    Path("reviews.csv").touch()
    with pytest.raises(DataError, match=r'Did you mean "reviews\.csv"'):
        locate("review.csv", None, [])


def from_maker(reader, server, pack, members):
    (download,) = reader.download
    name = download.get("file") or download["url"].rsplit("/", 1)[1]
    pack(f"site/{name}", members)
    reader.download, reader.val_share, reader.test_share = [{"url": f"{server.url}/{name}"}], 0, 0
    return list(reader.split("train")())


CLOTHES = "Title,Review Text,Age,Positive Feedback Count,Division Name,Department Name,Class Name,Recommended IND"
IMDB = ["train/pos/0_9.txt", "train/neg/0_1.txt", "train/unsup/0_0.txt", "train/urls_pos.txt", "test/pos/0_9.txt"]


@pytest.mark.parametrize(
    ("name", "members", "targets"),
    [
        ("imdb", {f"aclImdb/{name}": "text" for name in [*IMDB, "imdb.vocab"]}, ["neg", "pos"]),
        ("sst2", {"SST-2/train.tsv": "sentence\tlabel\ntext\t1\n", "SST-2/original/README.txt": ""}, ["1"]),
        ("tatoeba_cmn", {"cmn.txt": "text\t文\tCC-BY\n", "_about.txt": ""}, ["文"]),
        ("wikitext", {"wikitext-2-raw/wiki.valid.raw": " \n = A = \n \ntext\n"}, [None]),
        ("clothing_reviews", {"Womens Clothing E-Commerce Reviews.csv": f",{CLOTHES}\n0,text,,3,0,,,,1\n"}, ["1"]),
    ],
)
def test_the_makers_archives(name, members, targets, server, pack, named_reader, tmp_path):
    examples = from_maker(named_reader(name, tmp_path / "data"), server, pack, members)
    assert [(example.texts[0].strip(), example.target) for example in examples] == [("text", t) for t in targets]


def test_the_binary_archive_of_cifar(server, pack, named_reader, tmp_path):
    planes = np.random.default_rng(0).integers(0, 256, (3, 3, 32, 32), np.uint8)
    records = [bytes([label]) + image.tobytes() for label, image in zip([1, 0, 1], planes, strict=True)]
    members = {
        "batches.meta.txt": "cat\ndog\n\n",
        "data_batch_1.bin": records[0] + records[1],
        "test_batch.bin": records[2],
    }
    reader = named_reader("cifar10", tmp_path / "data")
    train = from_maker(reader, server, pack, {f"cifar-10-batches-bin/{name}": value for name, value in members.items()})
    examples = [*train, *reader.split("test")()]
    assert [example.target for example in examples] == ["cat", "dog", "dog"]
    assert np.array_equal([np.asarray(open_image(e.image)) for e in examples], planes[[1, 0, 2]].transpose(0, 2, 3, 1))
