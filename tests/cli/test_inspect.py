import json
import unicodedata
from pathlib import Path

import pytest

TABLE = ["model=lstm", "data=table", "data.text=text", "data.label=label"]
TRAIN = [("très bon film", "pos")] * 6 + [("a very long and very dull film", "neg")] * 4


def write(name, rows, delimiter=",", encoding="utf-8"):
    Path(name).write_bytes("".join(delimiter.join(row) + "\n" for row in [("text", "label"), *rows]).encode(encoding))


def test_the_figures_are_those_of_a_hand_count(seqlab):
    write("train.csv", TRAIN)
    write("val.csv", [("très bon film", "pos"), ("two new film", "neg")])
    arguments = ["inspect", *TABLE, "data.train=train.csv", "data.val=val.csv", "data.max_length=6"]
    result = seqlab(*arguments, "--json")
    train, val = json.loads(result.out).values()
    assert (train["rows"], train["labels"], train["cut"]) == (10, {"pos": 6, "neg": 4}, 4)
    assert train["lengths"] == [5, 5, 9, 9] and train["samples"][0]["tokens"] == [
        "[START]",
        "très",
        "bon",
        "film",
        "[END]",
    ]
    assert (val["tokens"], val["unknown"], val["overlap"]) == (10, 2, 1)
    for concern in ("Cut 4 train rows (40.0%)", "train.csv, line 8", "20% of the val tokens", "50% of the val inputs"):
        assert concern in result.err
    shown = seqlab(*arguments)
    assert "6 (60.0%)" in shown.out and "5 / 5 / 9 / 9" in shown.out and '"très bon film"' in shown.out
    assert "Preparing" not in shown.err and "Cut 4 train rows" in shown.err


def test_an_odd_file_gives_what_the_clean_one_gives(seqlab):
    rows = [(f"café {n} 很好吃", "01"[n % 2]) for n in range(20)]
    write("clean.csv", rows)
    odd = "评论 [1]=~.CSV"
    write(odd, [(unicodedata.normalize("NFD", text), f" {label}") for text, label in rows], ";", "utf-16")
    clean, other = (json.loads(seqlab("inspect", *TABLE, f"data.train={n}", "--json").out) for n in ("clean.csv", odd))
    for split in (*clean.values(), *other.values()):
        split["samples"] = [sample["tokens"] for sample in split["samples"]]
    assert clean == other


@pytest.mark.parametrize(("option", "delimiter"), [(";", ";"), ("\\t", "\t"), ("|", "|")])
def test_the_options_that_messages_name_can_be_typed(seqlab, option, delimiter):
    write("a.txt", [("1,234", "pos"), ("2,345", "neg")] * 5, delimiter)
    settings = [f"data.delimiter={option}", "data.decimal=,", "data.quoted=false", "data.encoding=utf-8"]
    result = seqlab("inspect", *TABLE, "data.train=a.txt", "data.numeric=text", *settings)
    assert "1,234 | 1.234" in result.out


@pytest.mark.parametrize(
    ("labels", "warning"),
    [
        (["a"] * 39 + ["b"], "The labels are unbalanced"),
        (["pos", "Pos", "neg", "neg"] * 10, "'Pos' and 'pos' are separate classes"),
        ([str(n / 4) for n in range(40)], "use task=regress"),
        (["billing;login", "bug"] * 20, "data.labels"),
        (['"a, b"', "a"] * 20, "data.labels"),
    ],
)
def test_warnings_about_labels(seqlab, labels, warning):
    write("a.csv", [(f"text {n}", label) for n, label in enumerate(labels)])
    assert warning in seqlab("inspect", *TABLE, "data.train=a.csv", "data.val=a.csv").err


@pytest.mark.parametrize(
    ("rows", "override", "message"),
    [
        ([("a", "pos")] * 5, "seed=1", "only one class"),
        ([("a", "good"), ("b", "bad")] * 5, "data.test=train.csv", "train.csv, line 2: the label 'pos' never occurs"),
        (TRAIN, "data.numeric=text", 'line 2: "très bon film" in column "text" is no number'),
        (TRAIN, "data.encoding=utf-9", 'no encoding "utf-9"'),
        (TRAIN, "data.test=absent.csv", "data.test: there is no "),
    ],
)
def test_bad_data_gets_one_message(seqlab, rows, override, message):
    write("train.csv", TRAIN)
    write("a.csv", rows)
    result = seqlab("inspect", *TABLE, "data.train=a.csv", override, status=2)
    assert message in result.err and result.err.count("Error:") == 1 and not result.out


@pytest.mark.parametrize(
    ("overrides", "shown"),
    [
        ("model=vit data=shapes data.examples=20", "16 by 16 pixels"),
        ("model=features data=survey data.examples=20", "numeric and"),
        ("model=seq2seq data=dates data.examples=20", "target"),
        ("model=transformer_lm data=python_docs", "tokens"),
    ],
)
def test_every_kind_of_data(seqlab, overrides, shown):
    assert shown in seqlab("inspect", *overrides.split()).out


@pytest.mark.parametrize("more", ["seed=1", "data.val=b.csv"])
def test_an_id_as_the_label_is_called_one(seqlab, more):
    write("a.csv", [(f"text {n}", f"id{n}") for n in range(50)])
    write("b.csv", [("text", "id99")])
    assert "looks like an id" in seqlab("inspect", *TABLE, "data.train=a.csv", more, status=2).err


def test_advice_names_only_monitors_that_the_task_has(seqlab):
    Path("a.conll").write_text("".join(f"w{n} O\n" * 20 + "x X\n\n" for n in range(10)))
    tagging = ["inspect", "model=lstm", "data=conll", "data.train=a.conll", "data.val=a.conll"]
    advice = seqlab(*tagging).err
    assert "unbalanced" in advice and "monitor=f1" not in advice and "class_weights" not in advice
    assert "swapped" in seqlab(*tagging, "data.word=1", "data.tag=0").err
    write("a.csv", [(f"text {n}" * (n != 7), "ab"[n < 2]) for n in range(40)])
    advice = seqlab("inspect", *TABLE, "data.train=a.csv", "data.val=a.csv").err
    assert "monitor=f1 and task.class_weights=balanced" in advice and "empty in 1 train row" in advice


@pytest.mark.parametrize(
    ("overrides", "told"),
    [
        ("data.test=a.csv data.test_share=0.2", "data.test_share has no effect: data.test is given"),
        ("data.val=a.csv data.val_share=0.2", "data.val_share has no effect"),
        ("data.batch_tokens=99 data.batch_size=2", "data.batch_size has no effect"),
        ("data.decimal=.", "data.decimal has no effect"),
        ("data.label_map={pso:neg}", 'no row has the label "pso"'),
        ("data.val=b.csv data.label_map={good:pos}", None),
    ],
)
def test_an_option_without_effect_is_told(seqlab, overrides, told):
    write("a.csv", [(f"text {n}", ["pos", "neg"][n % 2]) for n in range(20)])
    write("b.csv", [("text", "good")])
    said = seqlab("inspect", *TABLE, "data.train=a.csv", *overrides.split()).err
    assert told in said if told else "no effect" not in said


def test_an_encoder_of_sequences_on_columns_names_the_reader_of_series(seqlab):
    columns = ["data=survey", "data.examples=20", "data.text=null"]
    assert "data=series" in seqlab("inspect", "model=lstm", *columns).err
    assert "data=series" not in seqlab("inspect", "model=features", *columns).err


def test_the_page_on_data(follow):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [("review", "label"), *((f"film {n}", "ab"[n % 2]) for n in range(20))]:
        book.active.append(row)
    book.save("reviews.xlsx")
    (shown,) = follow("docs/data.md").values()
    assert "7 (46.7%)" in shown  # A quarter of the twenty rows is held out.
