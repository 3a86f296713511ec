import gzip
from pathlib import Path

import pytest

from framework.core.errors import DataError
from framework.core.messages import collected_notices
from framework.text.vectors import read_vectors, vector_width

GLOVE = "The 9 9\nthe 1 2\n. . . 7 7\nParis 3 4 \n好 5 6e0\n"


@pytest.mark.parametrize("content", [GLOVE, "5 2\n" + GLOVE, GLOVE.replace(" ", "\t").replace("\n", "\r\n")])
def test_glove_and_word2vec(content):
    path = Path("vectors.txt.gz")
    path.write_bytes(gzip.compress(content.encode()))
    found = read_vectors(path, ["[PAD]", " the", "paris", "好", ".", "absent"])
    assert vector_width(path) == 2
    assert {index: vector.tolist() for index, vector in found.items()} == {1: [1, 2], 2: [3, 4], 3: [5, 6]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no word vectors"),
        (b"a 1 2\nb 1\n", "line 2: expected a word and 2 numbers"),
        (b"a 1 2\nb 1 x\n", "line 2"),
        (b"a 1 2\nb 1 nan\n", "line 2"),
        (b"2 2\na " + bytes(8) + b"\n", "not a text file"),
    ],
)
def test_refusals(content, message):
    Path("vectors").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_vectors(Path("vectors"), ["a", "b"])


def test_a_word_that_ends_in_half_a_character_is_skipped():
    Path("vectors").write_bytes(b"3 1\na 1\n" + "好".encode()[:2] + b" 2\nb 3\n")
    with collected_notices() as notices:
        found = read_vectors(Path("vectors"), ["a", "b"])
    assert [vector.item() for vector in found.values()] == [1, 3]
    assert list(notices) == ["vectors: skipped 1 word with damaged bytes, first at line 3."]


@pytest.mark.parametrize("encoding", ["iso8859-7", "utf-8"])
def test_the_encoding_of_the_data_serves_for_vectors_that_are_not_utf8(encoding):
    Path("vectors").write_bytes("καλό 7\n".encode(encoding))
    assert read_vectors(Path("vectors"), ["καλό"], "iso8859-7")[0].item() == 7
