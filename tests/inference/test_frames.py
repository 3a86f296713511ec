"""Data frames and their kin as the input of `predict` and `evaluate`."""

import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import framework
from framework import DataError
from framework.data.frames import frame_file, is_frame
from framework.io.tables import open_table

TEXT, COLUMNS = "model=lstm data=recall data.examples=100", "model=features data=survey data.examples=100"
TEXTS = ["a red b", None, "007", "c blue"]
ROWS = {"age": [30, None], "visits": [1.5, 9.0], "country": ["Peru", None], "plan": ["free", "pro"]}


@pytest.fixture(scope="module")
def model(trained):
    return framework.load(trained(TEXT).dir)


def read_back(frame):
    table = open_table(frame_file(frame), [])
    return [table.header, *(cells for _, cells in table.rows())]


HOLDERS = {
    "pandas": lambda: pd.DataFrame({"id": range(4), "text": TEXTS}, index=[9, 3, 3, 1]),
    "pandas with NA": lambda: pd.DataFrame({"Text": pd.array(TEXTS, "string")}),
    "polars": lambda: pl.DataFrame({"id": range(4), "text": TEXTS}),
    "lazy": lambda: pl.LazyFrame({"text": TEXTS}),
    "pandas series": lambda: pd.Series(TEXTS, name="other"),
    "polars series": lambda: pl.Series(TEXTS),
    "array": lambda: np.array(TEXTS),
    "array of one column": lambda: np.array(TEXTS)[:, None],
    "dict of lists": lambda: {"text": TEXTS, "source": "mail"},
    "dict of dicts": lambda: pd.DataFrame({"text": TEXTS}).to_dict(),
    "records": lambda: pd.DataFrame({"text": pd.array(TEXTS, "string")}).to_dict("records"),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_each_row_gets_the_prediction_of_its_text(model, holder):
    assert model.predict(HOLDERS[holder]()) == model.predict([text or "" for text in TEXTS])


@pytest.mark.parametrize("library", [pd, pl])
def test_numeric_and_categorical_columns_with_missing_values(trained, library):
    model = framework.load(trained(COLUMNS).dir)
    rows = [dict(zip(ROWS, row, strict=True)) for row in zip(*ROWS.values(), strict=True)]
    assert model.predict(library.DataFrame(ROWS)) == model.predict(rows)
    assert model.predict(pd.DataFrame(ROWS).iloc[1]) == model.predict(rows[1])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (pd.DataFrame({"body": ["a"], "id": [1]}), 'no column "text". It has "body", "id"'),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), 'several columns called "text"'),
        (np.array([["a", "b"]]), "has 2 columns, but this model reads text"),
        ({"text": ["a", "b"], "id": [1]}, "differ in length"),
    ],
)
def test_what_cannot_be_matched_is_refused(model, inputs, message):
    with pytest.raises(DataError, match=message):
        model.predict(inputs)


def test_a_model_that_knows_no_columns_takes_a_frame_of_one():
    Path("a.conll").write_text("Mira PER\nsings O\n\nit O\nrains O\n\nBo PER\n\n" * 5)
    model = framework.load(
        framework.train(["model=gru", "data=conll", "data.train=a.conll", "trainer.max_steps=1"]).dir
    )
    words = [["Mira", "sings"], ["it"]]
    assert model.predict(pl.DataFrame({"words": words})) == model.predict(words)
    assert model.predict(pd.Series(map(np.array, words))) == model.predict(words)
    with pytest.raises(DataError, match="cannot choose among the columns a, b"):
        model.predict(pd.DataFrame({"a": ["x"], "b": ["y"]}))
    with pytest.raises(DataError, match="no table"):
        model.evaluate(pd.DataFrame({"a": ["x"]}))


def test_one_image_is_not_taken_for_its_rows(trained):
    model, image = framework.load(trained("model=vit data.examples=100").dir), np.zeros((16, 16, 3), np.uint8)
    assert model.predict(image) == model.predict([image]) == model.predict(image[None])


def test_evaluate_scores_held_out_data_a_file_and_a_frame(trained, model):
    expected = {name: value for name, value in trained(TEXT).metrics.items() if name.startswith("val/")}
    assert model.evaluate(split="val") == pytest.approx(expected, rel=1e-4)
    frame = pd.DataFrame({"text": ["a red", "b blue", "c green"]})
    answers = [result["prediction"] for result in model.predict(frame)]
    frame["label"] = [*answers[:2], "red" if answers[2] != "red" else "blue"]
    frame.to_csv("other.csv")
    assert model.evaluate(frame) == model.evaluate(Path("other.csv"))
    assert model.evaluate(frame)["test/accuracy"] == pytest.approx(2 / 3)
    assert model.evaluate() != model.evaluate(frame)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frames_file_keeps_types_and_is_named_by_content(library):
    columns = {
        "text": ["007", "NA", None],
        "x": [1.234, None, 1e-300],
        "day": [datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 2, 3), None],
        "tags": [["a", "好"], [], None],
    }
    assert read_back(library.DataFrame(columns)) == [
        list(columns),
        ["007", "1.234", "2024-01-02", json.dumps(["a", "好"], ensure_ascii=False)],
        ["NA", "", "2024-01-02 03:00:00", "[]"],
        ["", "1e-300", "", ""],
    ]
    assert frame_file(library.DataFrame(columns)) == frame_file(pd.DataFrame(columns)) != frame_file(pd.DataFrame(ROWS))
    assert is_frame(library.DataFrame(columns)) and not any(map(is_frame, [columns, library.Series([1]), np.ones(1)]))


def test_an_index_of_times_becomes_a_column():
    frame = pd.DataFrame({"y": [1]}, index=pd.date_range("2024-03-01", periods=1, tz="Asia/Shanghai", name="at"))
    assert read_back(frame) == [["at", "y"], ["2024-03-01 00:00:00+08:00", "1"]]


@given(st.lists(st.tuples(st.text(), st.floats(allow_nan=False, allow_infinity=False)), min_size=1))
def test_any_text_and_number_is_read_back_exactly(rows):
    _, *found = read_back(pl.DataFrame(rows, schema=["text", "x"], orient="row"))
    assert [(text, float(number)) for text, number in found] == rows
