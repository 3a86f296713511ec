import json

import pytest

from framework.core.errors import DataError
from framework.core.messages import collected_notices
from framework.data.readers.fasttext import FastTextReader
from framework.data.readers.table import TableReader

WANTED = [("billing", "log in"), (), ("log in",), ("bug", "billing")]


def written(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return str(folder / name)


def targets(reader, split="train"):
    return [example.target for example in reader.split(split)()]


def lists(folder, cells, name="a.tsv"):
    return written(folder, name, "text\ttags\n" + "".join(f"text {i}\t{cell}\n" for i, cell in enumerate(cells)))


def table(path, **options):
    return TableReader("labels", **{"train": path, "val": path, "text": "text", "labels": "tags"} | options)


@pytest.mark.parametrize(
    "spell",
    [
        ";".join,
        ", ".join,
        "|".join,
        "、".join,
        json.dumps,
        lambda x: str(list(x)),
        lambda x: str(list(x)).replace(",", ""),
    ],
)
def test_a_column_of_lists(tmp_path, spell):
    assert targets(table(lists(tmp_path, map(spell, WANTED)))) == WANTED


TICKETS = [("billing",), ("billing", "log in"), (), ("log in",), ("bug", "billing"), ("N/A",), ("bug", "log in")]
NAMES = ["bug", "billing", "log in", "N/A"]


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: "{" + ",".join(f'"{label}"' if " " in label else label for label in x) + "}",
        lambda x: "{" + str(list(x))[1:-1] + "}" if x else "set()",
        str,
        lambda x: json.dumps({"choices": x}) if len(x) > 1 else "".join(x),
        lambda x: json.dumps({name: float(name in x) for name in NAMES}),
        lambda x: str({name: name in x for name in NAMES}),
        lambda x: json.dumps([{"id": 1, "name": label} for label in x]),
    ],
)
def test_as_databases_and_annotation_tools_write_them(tmp_path, spell):
    assert targets(table(lists(tmp_path, map(spell, TICKETS)))) == TICKETS


@pytest.mark.parametrize("separator", ["#", "/", " / ", "+", " & ", "::"])
def test_an_unusual_separator_is_announced_and_splits_no_label(tmp_path, separator):
    wanted = [*TICKETS, ("C#",), ("I/O",), ("R&D",), ("bug", "I/O"), ("bug",), ("log in", "bug", "billing")]
    with collected_notices() as notices:
        assert targets(table(lists(tmp_path, map(separator.join, wanted)))) == wanted
    assert "data.label_separator" in "".join(notices)


def test_a_mark_inside_labels_is_no_separator(tmp_path):
    cells = ["N/A", "C#", "TCP/IP", "hardware/printer", "hardware/laptop", "billing"]
    assert targets(table(lists(tmp_path, cells))) == [(cell,) for cell in cells]


@pytest.mark.parametrize("spell", ["[{}, {}, {}]", "[{} {} {}]", "[{}. {}. {}.]", "{},{},{}", "{{{},{},{}}}", "{}{}{}"])
def test_lists_of_zeros_and_ones_name_their_labels_by_position(tmp_path, spell):
    path = lists(tmp_path, [spell.format(*bits) for bits in ("100", "011", "000")])
    assert targets(table(path, label_map={"2": "login"})) == [("0",), ("1", "login"), ()]


def test_lists_of_the_labels_zero_and_one_stay_so(tmp_path):
    assert targets(table(lists(tmp_path, ["[0]", "[0, 1]", "[1]"]))) == [("0",), ("0", "1"), ("1",)]
    with pytest.raises(DataError, match="line 4: expected 3 zeros and ones"):
        targets(table(lists(tmp_path, ["[1, 0, 0]", "[0, 1, 0]", "[0, 1]"])))


def test_lists_in_json_lines_and_parquet(tmp_path):
    rows = [{"text": "a", "tags": list(labels)} for labels in WANTED]
    assert targets(table(written(tmp_path, "a.jsonl", "\n".join(map(json.dumps, rows))))) == WANTED
    pytest.importorskip("polars").DataFrame(rows).write_parquet(tmp_path / "a.parquet")
    assert targets(table(str(tmp_path / "a.parquet"))) == WANTED


def test_the_training_data_settles_the_separator(tmp_path):
    train = lists(tmp_path, ["a;b", "x, y;a", "b;x, y", "a", "b"])
    reader = table(train, val=lists(tmp_path, ["x, y"], "val.tsv"))
    with collected_notices() as notices:
        assert targets(reader, "val") == [("x, y",)]
    assert "data.label_separator" in "".join(notices)
    assert targets(table(train, label_separator=","))[1] == ("x", "y;a")


def test_columns_of_zeros_and_ones(tmp_path):
    path = written(tmp_path, "a.csv", "text,a,b\nx,1,1.0\ny,0,\nz,False,TRUE\n")
    assert targets(table(path, labels=["a", "b"])) == [("a", "b"), (), ("b",)]
    assert targets(table(path, labels=["a", "b"], label_map={"a": "b"})) == [("b",), (), ("b",)]
    with pytest.raises(DataError, match='line 2: "2" in column "a" is neither 0 nor 1'):
        targets(table(written(tmp_path, "b.csv", "text,a\nx,2\n"), labels=["a"]))


def test_every_label_is_trained_on(tmp_path):
    reader = table(lists(tmp_path, [f"all;rare{i}" if i < 30 else "all" for i in range(100)]), val=None, val_share=0.5)
    assert targets(reader, "val") == [("all",)] * 50


def test_fasttext_lines(tmp_path):
    path = written(tmp_path, "a.txt", "__label__1 , good, really\n\nbad\t__label__2\nno label\n")
    with collected_notices() as notices:
        rows = [(e.texts, e.target) for e in FastTextReader(train=path, val=path).split("train")()]
    assert rows == [(("good, really",), "1"), (("bad",), "2")]
    assert "skipped 1 line with no label, first line 4" in "".join(notices)
    path = written(tmp_path, "b.txt", "__label__a __label__b both\nnone\n")
    assert targets(FastTextReader("labels", train=path, val=path)) == [("a", "b"), ()]
    with pytest.raises(DataError, match=r"line 1 has 2 labels.*task=multilabel"):
        targets(FastTextReader(train=path, val=path))
