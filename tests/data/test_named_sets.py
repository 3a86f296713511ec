"""The named sets have the sizes that their makers publish."""

import gzip
from collections import Counter

import pytest

# For each split its rows, and the count of one label.
SIZES = {
    "adult": {"train": (32_561, ">50K", 7_841), "test": (16_281, ">50K", 3_846)},
    "chnsenticorp": {"train": (7_766, "1", 5_322)},
    "cifar10": {"train": (50_000, "cat", 5_000), "test": (10_000, "cat", 1_000)},
    "clothing_reviews": {"train": (23_486, "1", 19_314)},
    "fashion_mnist": {"train": (60_000, "bag", 6_000), "test": (10_000, "bag", 1_000)},
    "imdb": {"train": (25_000, "pos", 12_500), "test": (25_000, "pos", 12_500)},
    "multi30k": {"train": (29_000,), "val": (1_014,), "test": (1_000,)},
    "partut": {"train": (1_781,), "val": (156,), "test": (153,)},
    "sst2": {"train": (67_349, "1", 37_569), "val": (872, "1", 444)},
    "tatoeba_cmn": {"train": (24_818,)},
    "tatoeba_deu": {"train": (169_197,)},
    "waimai": {"train": (11_987, "1", 4_000)},
}


@pytest.fixture
def whole(named_reader, real_data):
    def build(name):
        reader = named_reader(name, real_data)
        reader.val_share, reader.test_share, reader.download = 0, 0, None
        return reader

    return build


@pytest.mark.parametrize("name", SIZES)
def test_row_counts(name, whole):
    reader = whole(name)
    for split, (rows, *label) in SIZES[name].items():
        targets = Counter(str(example.target).strip() for example in reader.split(split)())
        assert targets.total() == rows
        assert not label or targets[label[0]] == label[1]


@pytest.mark.parametrize(("file", "rows"), [("cmn.txt", 24_818), ("cmn_simplified.txt", 29_155)])
def test_tatoeba_keeps_its_quotes(file, rows, whole):
    reader = whole("tatoeba_cmn")
    reader.train = f"{reader.folder}/{file}"
    lines = (
        gzip.decompress(reader.locate(reader.train).read_bytes()).decode("utf-8-sig").replace("\r\n", "\n").split("\n")
    )
    found = [[example.texts[0], example.target] for example in reader.split("train")()]
    assert found == [line.split("\t")[:2] for line in lines[:rows]]


def test_shakespeare_is_read_whole(whole):
    text = "".join(example.texts[0] for example in whole("shakespeare").split("train")())
    assert (len(text), text.count("\n")) == (1_115_394, 40_000)


@pytest.mark.parametrize("split", ["train", "test"])
def test_wikitext_has_its_articles(split, whole):
    assert len({example.document for example in whole("wikitext").split(split)()}) == 60
