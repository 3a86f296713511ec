import math
import statistics

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from framework.core.errors import DataError
from framework.core.messages import collected_notices
from framework.data import Example, TextReader
from framework.data.fields import ColumnsField, ImageField, Labels, TextField
from framework.data.input_readers import ImageReader
from framework.text.words import CharTokenizer


def framed(texts, **options):
    field = TextField(CharTokenizer(), TextReader(**options))
    field.fit([Example(("abcdefghxyz",))])
    row = field.encode(Example(texts))
    return "".join(field.tokenizer.tokens[i] for i in row["tokens"]), row


def test_head_and_tail():
    assert framed(("abcdefgh",), max_length=5)[0] == "[START]abc[END]"
    assert framed(("abcdefgh",), max_length=5, keep="tail")[0] == "[START]fgh[END]"
    assert framed(("",))[0] == "[START][END]"


def test_a_pair_cuts_its_longer_text():
    text, row = framed(("abcdefgh", "xy"), max_length=8)
    assert text == "[START]abc[END]xy[END]" and row["segments"].tolist() == [0] * 5 + [1] * 3


@given(st.lists(st.text("abc", max_size=20), min_size=1, max_size=2), st.integers(4, 30))
def test_no_more_is_cut_than_must_be(texts, limit):
    row, needed = framed(tuple(texts), max_length=limit)[1], sum(map(len, texts)) + len(texts) + 1
    assert len(row["tokens"]) == min(limit, needed) == needed - row["cut"][0]


def test_labels_stay_as_typed():
    labels = Labels()
    with collected_notices() as notices:
        labels.fit(["10", "1.0", " 1", "2", "007", "NA", "e\u0301", "é", "na"])
    assert labels.names == ["1", "2", "007", "10", "NA", "na", "é"] and labels.counts[0] == 2
    assert "The labels ' 1' and '1.0' are read as one, '1'." in notices
    assert labels.index("2.00", "") == 1
    with pytest.raises(DataError, match="line 9: the label '7' never occurs"):
        labels.index("7", "line 9")
    with pytest.raises(DataError, match="only one class, '1'"):
        labels.fit(["1", "1.0"])


def test_columns():
    values = [1e9 + 1, 1e9 + 2, 1e9 + 6]
    field = ColumnsField(["n", "constant"], ["c"])
    field.fit(Example(numbers=(n, 5), categories=(c,)) for n, c in zip([*values, math.nan], "abb?", strict=True))
    rows = [field.encode(Example(numbers=(values[2], 5), categories=(c,))) for c in ("b", " a", "new", "?", None)]
    assert rows[0]["numbers"].tolist() == pytest.approx([3 / statistics.pstdev(values), 0])
    assert [row["categories"][0] for row in rows] == [1, 2, 0, 0, 0]


def test_images_get_one_form():
    grey, colour = Example(image=np.zeros((4, 6), np.uint8)), Example(image=np.zeros((9, 9, 3), np.uint8))
    for examples, form in [([grey, grey], (1, 4, 6)), ([grey, colour], (3, 64, 64))]:
        field = ImageField(ImageReader())
        field.fit(examples)
        pixels = torch.from_numpy(np.stack([field.encode(example)["image"] for example in examples]))
        assert field.collate([{"image": row} for row in pixels.numpy()], None)["image"].shape == (2, *form)


def test_augmentation_shifts_and_mirrors():
    field = ImageField(ImageReader(size=7, channels=1, crop=1, flip=True))
    image = torch.zeros(7, 7, dtype=torch.uint8)
    image[3, 1] = 255
    batch = torch.from_numpy(
        field.collate([{"image": image.flatten().numpy()}] * 300, np.random.default_rng(0))["image"]
    )
    places = {tuple(place) for place in (batch[:, 0] > 0).nonzero()[:, 1:].tolist()}
    assert places == {(row, column) for row in (2, 3, 4) for column in (0, 1, 2, 4, 5, 6)}
