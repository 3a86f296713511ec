import random
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework.data import Example, Reader
from framework.data.readers.corpus import CorpusReader
from framework.data.readers.table import TableReader
from framework.data.replay import Replay


def divide(examples, targets="label", val=0.2, test=0.1, limit=None, group_repeats=True):
    parts = Reader(targets, limit=limit, group_repeats=group_repeats).divide(lambda: iter(examples), val, test)
    return {name: list(stream()) for name, stream in parts.items()}


def labelled(sizes):
    return [Example((f"{label} {n}",), target=label) for label, size in sizes.items() for n in range(size)]


def texts(examples):
    return [example.texts[0] for example in examples]


@given(st.dictionaries(st.sampled_from("abcd"), st.integers(1, 80), min_size=2))
def test_sorted_labels_are_split_in_proportion(sizes):
    parts = divide(labelled(sizes))
    assert sorted(texts(e for part in parts.values() for e in part)) == sorted(texts(labelled(sizes)))
    assert {example.target for example in parts["train"]} == set(sizes)
    held = Counter(example.target for example in parts["val"] + parts["test"])
    assert all(abs(held[label] - 0.3 * size) < 2.5 for label, size in sizes.items())


def test_the_rows_do_not_depend_on_any_seed():
    found = []
    for seed in (1, 2):
        random.seed(seed)
        np.random.seed(seed)
        found.append(texts(divide(labelled({"a": 50, "b": 50}))["val"]))
    assert found[0] == found[1] and max(int(text[2:]) for text in found[0]) > 25 > min(int(t[2:]) for t in found[0])


def test_a_limit_samples_the_training_rows_alone():
    examples = labelled({"a": 300, "b": 100})
    full, large, small = (divide(examples, limit=limit) for limit in (None, 80, 40))
    assert texts(full["val"]) == texts(small["val"]) and set(texts(small["train"])) < set(texts(large["train"]))
    assert len(small["train"]) == 40 and abs(sum(e.target == "b" for e in small["train"]) - 10) <= 1


@given(st.lists(st.integers(0, 30), min_size=10, max_size=120))
def test_all_translations_of_a_source_stay_on_one_side(sources):
    examples = [Example((f"s {source}" + " " * (n % 2),), target=str(n)) for n, source in enumerate(sources)]
    sides = [{text.strip() for text in texts(part)} for part in divide(examples, "text").values()]
    assert sum(map(len, sides)) == len(set(sources)) and sides[0]


def test_decomposed_accents_change_no_split():
    def held_out(form, targets):
        examples = [Example((unicodedata.normalize(form, f"é{n}"),), origin=str(n)) for n in range(60)]
        for number, example in enumerate(examples):
            example.target = unicodedata.normalize(form, "éöà"[number % 3])
        return [example.origin for example in divide(examples, targets)["val"]]

    assert all(held_out("NFC", targets) == held_out("NFD", targets) for targets in ("label", "text"))


def test_a_slow_source_is_read_once_for_any_number_of_passes():
    examples, passes = labelled({"a": 400, "b": 200}), []
    stream = Replay(lambda: passes.append(1) or iter(examples))
    assert list(zip(stream(), stream(), strict=True)) == list(zip(examples, examples, strict=True)) and passes == [1]


def test_a_corpus_holds_out_its_tail():
    Path("a.txt").write_bytes((text := "".join(f"line {n:04}\n" for n in range(1000))).encode())
    reader = CorpusReader("stream", train="a.txt", test_share=0.2)
    assert ["".join(texts(reader.split(name)())) for name in ("train", "val", "test")] == [
        text[:7000],
        text[7000:8000],
        text[8000:],
    ]
    assert "".join(texts(CorpusReader("stream", train="a.txt", limit=3).split("train")())) == text[:30]


def test_pretraining_keeps_documents_whole():
    Path("a.txt").write_bytes("".join(f"One {n}.\nTwo {n}.\n\n" for n in range(23)).encode())
    reader = CorpusReader("sentences", train="a.txt")
    train, val = ({example.document for example in reader.split(name)()} for name in ("train", "val"))
    assert max(train) < min(val) and len(train | val) == 23


def image_file(value, row):
    (path := Path(f"{row}.png")).write_bytes(bytes([value]))
    return Example(image=path)


INPUTS = {
    "text": lambda value, row: Example((f"text {value}" + " " * (row % 2),)),
    "columns": lambda value, row: Example(numbers=(value, float("nan")), categories=("a", None)),
    "pixels": lambda value, row: Example(image=np.full((2, 2), value, np.uint8)),
    "image file": image_file,
    "a plug-in's": lambda value, row: Example(value=[value, 0.5]),
}


@pytest.mark.parametrize("targets", ["label", "number"])
@pytest.mark.parametrize("kind", INPUTS)
def test_equal_inputs_stay_on_one_side(kind, targets):
    examples = [INPUTS[kind](row % 50, row) for row in range(150)]
    for row, example in enumerate(examples):
        example.target, example.document = "ab"[row % 7 % 2], row % 50
    parts = divide(examples, targets)
    assert sum(len({example.document for example in part}) for part in parts.values()) == 50
    assert [len(part) for part in parts.values()] == [105, 30, 15]


@given(st.dictionaries(st.sampled_from("abcd"), st.integers(1, 40), min_size=2), st.sampled_from(["label", "text"]))
def test_data_without_repeats_is_split_as_by_rows(sizes, targets):
    assert divide(labelled(sizes), targets) == divide(labelled(sizes), targets, group_repeats=None)


def test_repeated_rows_are_still_split_in_proportion_to_their_labels():
    parts = divide(labelled({"a": 10, "b": 20}) * 5, val=0.1, test=0)
    assert Counter(example.target for example in parts["val"]) == {"a": 5, "b": 10}


def test_a_very_common_input_is_trained_on():
    for size in range(40, 60):
        assert "ok" not in texts(divide(labelled({"a": size}) + [Example(("ok",), target="a")] * 50)["val"])


def test_with_one_input_for_each_class_there_is_still_a_validation_split():
    assert len(divide(labelled({"a": 1, "b": 1}) * 20)["val"]) == 8


@pytest.mark.parametrize("inputs", [60, 20])
def test_runs_are_comparable_exactly_if_they_hold_out_the_same_rows(inputs):
    Path("a.csv").write_text("t,y\n" + "".join(f"{n % inputs},{n % 2}\n" for n in range(60)))
    stored, new = (TableReader(train="a.csv", text="t", label="y", group_repeats=on) for on in (None, True))
    same_identity = stored.identity() == new.identity()
    assert same_identity == (list(stored.split("val")()) == list(new.split("val")())) == (inputs == 60)
