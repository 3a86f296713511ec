"""Entities by offsets, in the layouts of the annotation tools."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework.core.errors import DataError
from framework.core.messages import collected_notices
from framework.data.readers.spans import SpansReader
from framework.text.entities import find_entities

TEXT = "Mira Oda saw 维登."
PERSON, PLACE = {"start": 0, "end": 8}, {"start": 13, "end": 15}
STUDIO = [PERSON | {"text": "Mira Oda", "labels": ["PER"]}, PLACE | {"text": "维登", "labels": ["LOC"]}]
RESULT = [*({"type": "labels", "value": value} for value in STUDIO), {"value": {"choices": ["good"]}}, {"from_id": "a"}]
LISTS = [[0, 8, "PER"], [13, 15, "LOC"]]
LAYOUTS = {
    "doccano": {"id": 1, "text": TEXT, "label": LISTS, "Comments": []},
    "early doccano": {"id": 1, "data": TEXT, "label": LISTS},
    "doccano with relations": {
        "text": TEXT,
        "entities": [{"id": 1, "label": label, "start_offset": a, "end_offset": b} for a, b, label in LISTS],
        "relations": [],
    },
    "Label Studio": {
        "data": {"text": TEXT},
        "annotations": [{"result": [], "was_cancelled": True}, {"result": RESULT}],
    },
    "Label Studio, JSON-MIN": {"text": TEXT, "label": STUDIO, "annotator": 1},
    "CLUENER": {"text": TEXT, "label": {"PER": {"Mira Oda": [[0, 7]]}, "LOC": {"维登": [[13, 14]]}, "ORG": None}},
    "Prodigy": {"text": TEXT, "label": "", "spans": [PERSON | {"label": "PER"}, PLACE | {"label": "LOC"}]},
    "spaCy": {"text": TEXT, "annotations": {"entities": LISTS}},
    "spaCy's pairs": [TEXT, {"entities": LISTS}],
    "spaCy's documents": {"text": TEXT, "ents": [PERSON | {"label": "PER"}, PLACE | {"label": "LOC"}]},
    "as Python prints them": {"text": TEXT, "label": str(list(map(tuple, LISTS)))},
    "retyped offsets": {"text": TEXT, "label": [["0", "8", "PER"], [13.0, 15.0, "LOC"]]},
    "with spaces and a repeat": {"text": TEXT, "labels": [[12, 15, "LOC"], [0, 9, "PER"], [0, 8, "PER"]]},
}


def read(*rows, **options):
    Path("a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return read_file("a.jsonl", **options)


def read_file(name, **options):
    with collected_notices() as notices:
        examples = list(SpansReader("tags", **options).read(Path(name)))
    return [" ".join(map("/".join, zip(e.words, e.target, strict=True))) for e in examples], " ".join(notices)


@pytest.mark.parametrize("row", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_tags(row):
    expected = (["Mira/B-PER Oda/I-PER saw/O 维/B-LOC 登/I-LOC ./O"], "")
    assert read(row) == expected
    Path("a.json").write_text(json.dumps([row], indent=2), encoding="utf-8")
    assert read_file("a.json") == expected


def test_label_studios_csv():
    with open("a.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["id", "label", "text"], [1, json.dumps(STUDIO[1:]), TEXT], [2, "", "No"]])
    assert read_file("a.csv")[0] == ["Mira/O Oda/O saw/O 维/B-LOC 登/I-LOC ./O", "No/O"]


def test_a_quote_tells_that_an_emoji_was_counted_twice():
    row = {"text": "😀 Mira!", "label": [{"start": 3, "end": 7, "text": "Mira", "labels": ["PER"]}]}
    assert read(row)[0] == ["😀/O Mira/B-PER !/O"]


@pytest.mark.parametrize(("extra", "unit"), [(0, "characters"), (2, "utf16")])
def test_offsets_count_characters_or_utf16_units(extra, unit):
    text = "🚆🚆 Mira Oda went to Velden"
    row = {"text": text, "label": [[3 + extra, 11 + extra, "PER"], [20 + extra, 26 + extra, "LOC"]]}
    tags, notices = read(row)
    assert tags == ["🚆/O 🚆/O Mira/B-PER Oda/I-PER went/O to/O Velden/B-LOC"]
    assert ("UTF-16" in notices) == (unit == "utf16") and read(row, offsets=unit) == (tags, "")


def test_in_chinese_other_texts_tell_what_the_offsets_count():
    row = {"text": "🚆去维登了吗", "label": [[3, 5, "LOC"]]}
    assert "data.offsets=utf16" in read(row)[1]
    assert "维/B-LOC 登/I-LOC" in read(row, {"text": "维登很远", "label": [[0, 2, "LOC"]]})[0][0]


def test_inclusive_ends_are_noticed_and_can_be_chosen():
    row = {"text": "Mira left", "label": [[0, 3, "PER"]]}
    with pytest.raises(DataError, match=r"data\.ends=inclusive"):
        read(row)
    assert read(row, ends="inclusive") == (["Mira/B-PER left/O"], "")
    tags, notices = read(row, ends="exclusive")
    assert tags == ["Mir/B-PER a/O left/O"] and "inside a word" in notices
    assert read(row, characters=True)[0][0].startswith("M/B-PER i/I-PER r/I-PER a/O  /O l/O")


def test_overlapping_spans_are_named_or_thinned():
    rows = {"text": "No"}, {"text": "Velden Bank", "label": [[0, 6, "LOC"], [0, 11, "ORG"]]}
    with pytest.raises(
        DataError, match=r'line 2: the spans "Velden Bank" \(ORG.*"Velden" \(LOC.*data.overlaps=longest'
    ):
        read(*rows)
    tags, notices = read(*rows, overlaps="longest")
    assert tags == ["No/O", "Velden/B-ORG Bank/I-ORG"] and "1 row, first at line 2" in notices


def test_skipped_rows_and_annotations_are_counted():
    done, nothing = {"result": RESULT}, {"result": []}
    tasks = [(TEXT, []), (TEXT, [done, nothing]), (" ", [nothing]), ("No", [nothing])]
    tags, notices = read(*({"data": {"body": text}, "annotations": found} for text, found in tasks), text="body")
    assert len(tags) == 2 and tags[0].startswith("Mira/B-PER")
    for said in ("annotated, first at line 1", "several, first at line 2", "no text, first at line 3"):
        assert said in notices


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"label": [[0, 99, "PER"]]}, "line 1.*beyond the text"),
        ({"label": [[2, 2, "PER"]]}, "line 1.*data.ends=inclusive"),
        ({"label": [[3, 1, "PER"]]}, "line 1.*holds no text"),
        ({"label": [[-1, 4, "PER"]]}, "line 1.*count characters from 0"),
        ({"label": [{"start": 0, "end": 4}]}, "line 1.*and a label"),
        ({"label": [{"start": 0, "end": 4, "labels": []}]}, "line 1.*and a label"),
        ({"label": {"PER": {"Oda": [[0, 2]]}}}, 'line 1.*should be "Oda", but the text there is "Mir"'),
        ({"label": ["positive"]}, "line 1: expected spans"),
        ({"label": 1}, "line 1: expected spans"),
        ({"label": "good"}, "line 1: expected JSON"),
        ({"marks": LISTS}, "Name theirs with data.label"),
        ({"data": {}, "annotations": 3}, "line 1: expected spans"),
    ],
)
def test_a_bad_span_is_named(row, message):
    with pytest.raises(DataError, match=message):
        read({"text": TEXT} | row)


@given(
    st.lists(st.tuples(st.text("ab维登. \n😀\u0301", min_size=1, max_size=4), st.booleans()), min_size=1, max_size=5)
)
def test_the_tags_mark_exactly_the_spans(parts):
    text, spans = "x", []
    for part, marked in parts:
        spans += [[len(text), len(text + part), "X"]] * bool(marked and part.strip())
        text += part
    Path("a.jsonl").write_text(json.dumps({"text": text, "label": spans}), encoding="utf-8")
    (example,) = SpansReader("tags", ends="exclusive").read(Path("a.jsonl"))
    found = ["".join(example.words[start:end]) for start, end, _ in find_entities(example.target)]
    assert ["".join(x.split()) for x in found] == ["".join(text[start:end].split()) for start, end, _ in spans]
