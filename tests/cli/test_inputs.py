"""`predict` on the files and streams that users have."""

import csv
import gzip
import io
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

import framework
from framework.data.fields.source import Reading, Source

TEXTS = ["很好吃 good", "", "太慢了\x85bad\rbad"]


@pytest.fixture(scope="module")
def models(seqlab, tmp_path_factory):
    """Models of one text, a pair, columns without a header, and images. Their answers need only differ."""
    folder = tmp_path_factory.mktemp("models")
    rows = "".join(f"{text},other,{n},{n % 2}\n" for n, text in enumerate(["很好吃 good", "太慢了 bad"] * 6))
    (folder / "a.csv").write_bytes(rows.encode())
    table = ["data=table", f"data.train={folder / 'a.csv'}", "data.columns=[text,second,age,label]", "data.label=label"]
    kinds = {
        "text": ["model=gru", *table, "data.text=text"],
        "pair": ["model=gru", *table, "data.text=[text,second]"],
        "columns": ["model=gru", *table, "data.text=text", "data.numeric=age"],
        "image": ["model=gru", "data=shapes", "data.examples=12"],
    }
    for name, overrides in kinds.items():
        seqlab("train", *overrides, "trainer.max_steps=1", f"run_dir={folder / name}")
    return SimpleNamespace(**{name: folder / name for name in kinds})


def chances(predictions):
    return [chance for prediction in predictions for chance in prediction["probabilities"].values()]


@pytest.fixture
def agrees(seqlab):
    """Assert that the command gives what the Python interface gives for plain values."""

    def check(model, values, *arguments, stdin=b""):
        result = seqlab("predict", model, "--json", *arguments, stdin=stdin)
        expected = chances(framework.load(model).predict(values))
        assert chances(map(json.loads, result.out.splitlines())) == pytest.approx(expected, abs=1e-6)
        return result.err

    return check


@pytest.mark.parametrize(("flag", "text"), [("--quoted", "good"), ("--no-quoted", '"good"')])
def test_quoting_can_be_settled(seqlab, models, flag, text):
    Path("a.tsv").write_text('text\tid\n"good"\t1\nbad\t2\n', encoding="utf-8")
    seqlab("predict", models.text, "--input", "a.tsv", flag, "--json", "--output", "out.jsonl")
    assert json.loads(Path("out.jsonl").read_text(encoding="utf-8").splitlines()[0])["row"]["text"] == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_lines_from_a_file_and_from_standard_input(models, agrees, encoding):
    Path("输入 [1].txt").write_bytes(content := "\r\n".join(TEXTS).encode(encoding))
    agrees(models.text, TEXTS, "--input", "输入 [1].txt")
    agrees(models.text, TEXTS, stdin=content)


def test_other_sources_of_texts(models, agrees):
    agrees(models.text, ["good", "bad"], stdin=b"good\rbad\r")
    agrees(models.text, ["good", "bad"], "--input", "-", stdin=gzip.compress(b"good\nbad\n"))
    agrees(models.text, ["太慢了"], "--encoding", "big5", stdin="太慢了\n".encode("big5"))
    agrees(models.text, [], stdin=b"")
    Path("texts").mkdir()
    for name, text in {"1.txt": "good\ngood", "2.txt": "bad", ".DS_Store": "x"}.items():
        Path("texts", name).write_bytes(text.encode())
    agrees(models.text, ["good good", "bad"], "--input", "texts")


def test_standard_input_is_answered_before_it_ends(monkeypatch, tmp_path):
    source = io.BytesIO(b"a line\n" * 200_000 + "café au lait\n".encode("cp1252"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
    lines = Source([], None, Reading(), tmp_path / "spool").lines()
    assert next(lines) == "a line" and source.tell() < 500_000
    assert list(lines) == ["a line"] * 199_999 + ["café au lait"]


def test_tables(models, agrees):
    Path("a.csv").write_bytes('Export\r\nid;Text;body\r\n1;"很好吃\r\ngood";bad\r\n2;;good\r\n'.encode("gbk"))
    assert "gb18030" in agrees(models.text, ["很好吃 good", ""], "--input", "a.csv")
    agrees(models.text, ["bad", "good"], "--input", "a.csv", "--text", "body")


@pytest.mark.parametrize(
    "content", ["age;text\n1,5;good\n", "good,x,1.5,0\n", "good,x,1.5\n", '{"text":"good","age":1.5}']
)
def test_columns_with_or_without_a_header_or_a_label(models, agrees, content):
    agrees(models.columns, [{"text": "good", "age": 1.5}], stdin=content)


@pytest.mark.parametrize("content", ["second,text\nbad,good\n", "good\tbad\n"])
def test_pairs(models, agrees, content):
    agrees(models.pair, [("good", "bad")], stdin=content)


def test_images(models, agrees):
    Path("pictures").mkdir()
    paths = ["pictures/a b.PNG", "pictures/图.jpg"]
    Image.new("RGBA", (30, 20), "red").save(paths[0])
    Image.new("L", (5, 9), 90).save(paths[1])
    Path("pictures/notes.txt").touch()
    assert "Skipped 1 file" in agrees(models.image, paths, "--input", "pictures")
    agrees(models.image, paths, stdin="\r\n".join(paths))


def test_an_output_table_keeps_the_columns(models, seqlab):
    Path("a.csv").write_bytes(',prediction,text\n007,old,"很好吃, ""good"""\n008,old,=1+1\n'.encode())
    seqlab("predict", models.text, "--input", "a.csv", "--output", "b.csv")
    first, second = seqlab("predict", models.text, '很好吃, "good"', "=1+1").out.split()
    with open("b.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert [row[:4] for row in rows] == [
        ["", "prediction", "text", "prediction_"],
        ["007", "old", '很好吃, "good"', first],
        ["008", "old", "'=1+1", second],
    ]
    assert (rows[0][4:], rows[2][4:]) == (["notices"], ["The model knows no token of this text."])


@pytest.mark.parametrize("name", ["b.xlsx", "b.parquet", "b.jsonl", "b.tsv"])
def test_an_output_table_can_be_read_again(models, seqlab, agrees, name):
    pytest.importorskip({"b.xlsx": "openpyxl", "b.parquet": "pyarrow"}.get(name, "json"))
    seqlab("predict", models.columns, "--output", name, stdin='text,age\n"""good""\nbad",2\n')
    agrees(models.columns, [{"text": '"good" bad', "age": 2}], "--input", name)


@pytest.mark.parametrize(
    ("model", "arguments", "stdin", "message"),
    [
        ("text", ["--input", "absent.txt"], "", "--input: there is no absent.txt"),
        ("text", ["a", "--input", "old.csv"], "", "not both"),
        ("text", ["--encoding", "utf-8"], b"a\n\xff\n", "Error: standard input, line 2"),
        ("columns", ["good"], "", "reads a table with text, age"),
        ("columns", [], "text,age\ngood,1\nbad,old\n", 'Error: standard input, line 3: "old" in column "age"'),
        ("image", ["old.csv"], "", "old.csv is damaged"),
    ],
)
def test_bad_input_leaves_the_output_alone(models, seqlab, model, arguments, stdin, message):
    for name in ("old.csv", "out.csv"):
        Path(name).write_bytes(b"old")
    result = seqlab("predict", getattr(models, model), *arguments, "--output", "out.csv", stdin=stdin, status=2)
    assert message in result.err and Path("out.csv").read_bytes() == b"old"
