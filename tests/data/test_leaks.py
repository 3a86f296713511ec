import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework.data.leaks import column_concerns, plain_text
from framework.data.readers.table import TableReader


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Great phone!", "great  phone"),
        ("很好,很快。", "很好 很快"),
        ("\uff21\uff22\uff23\uff11\uff12\uff01", "abc12"),
        ("don't e-mail", "Dont email..."),
        ("It costs 3.5.", "it costs 3.5"),
        ("a\u200bb", "ab"),
    ],
)
def test_spellings_of_one_text_are_joined(one, other):
    assert plain_text(one) == plain_text(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("3.5", "35"),
        ("-1", "1"),
        ("零下-1度", "零下1度"),
        (".5", "5"),
        ("1 23", "12 3"),
        ("???", "!!!"),
        ("😀", "😡"),
        ("C#", "C"),
    ],
)
def test_what_really_differs_stays_apart(one, other):
    assert plain_text(one) != plain_text(other)


def table(targets="label", **columns):
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    numeric = [name for name, cells in columns.items() if name not in "ty" and not isinstance(cells[0], str)]
    named = {"text": "t" if "t" in columns else None, "labels" if targets == "labels" else "label": "y"}
    categorical = [name for name in columns if name not in ("t", "y", *numeric)]
    return lambda **more: TableReader(
        targets, train="a.jsonl", numeric=numeric, categorical=categorical, **named, **more
    )


@given(st.integers(0, 99), st.sampled_from([int, str]), st.sampled_from([{"test_share": 0.2}, {"folds": 3, "fold": 2}]))
def test_rows_that_differ_in_spelling_or_an_id_stay_on_one_side(seed, kind_of_id, held):
    rng = random.Random(seed)
    numbers = [rng.randrange(60) for _ in range(150)]
    texts = [rng.choice(["text {}", "Text  {}!", "TEXT,{}"]).format(number) for number in numbers]
    ids = list(map(kind_of_id, rng.sample(range(10**8), 150)))
    reader = table(t=texts, n=ids, y=[n % 2 for n in numbers])(group_repeats=True, **held)
    sides = [{plain_text(e.texts[0]) for e in reader.read_split(name)} for name in ("train", "val", "test")]
    assert all(sides) and sum(map(len, sides)) == len(set(numbers))


def test_a_stored_rule_parts_spellings_as_it_did():
    make = table(t=[f"{'aA'[n % 2]} {n // 2}" for n in range(100)], y=[n // 2 % 2 for n in range(100)])
    exact, by_rows, new = (make(group_repeats=rule, val_share=0.2) for rule in ("exact", False, True))
    assert list(exact.read_split("val")) == list(by_rows.read_split("val")) != list(new.read_split("val"))
    assert exact.identity() == by_rows.identity() != new.identity()


def concerns(targets="label", **columns):
    reader = table(targets, **columns)()
    return list(column_concerns(reader.undivided, reader.target_kind, reader.input_columns, reader.features))


RNG = random.Random(0)
CLASSES = [RNG.randrange(3) for _ in range(120)]
INCOMES = RNG.sample(range(20_000, 90_000), 120)
CITIES = [RNG.choice("abcd") for _ in CLASSES]


@pytest.mark.parametrize(
    ("targets", "y", "leak"),
    [
        ("label", sorted(CLASSES), list(range(120))),
        ("label", CLASSES, CLASSES),
        ("label", CLASSES, [(7, 2, 5)[c] for c in CLASSES]),
        ("label", CLASSES, [f"{'xyz'[c]}{n % 2}" for n, c in enumerate(CLASSES)]),
        ("labels", [["abc"[c], "de"[n % 2]] for n, c in enumerate(CLASSES)], [int(c == 1) for c in CLASSES]),
        ("number", [income / 7 for income in reversed(INCOMES)], [-income / 1000 for income in reversed(INCOMES)]),
        ("number", CLASSES, ["xyz"[c] for c in CLASSES]),
    ],
)
def test_a_column_that_gives_the_label_away_is_named(targets, y, leak):
    (found,) = concerns(targets, income=INCOMES, city=CITIES, leak=leak, y=y)
    assert '"leak"' in found and "gives the label away" in found


@pytest.mark.parametrize("ids", [{"n": list(range(120))}, {"key": [f"k{n}" for n in INCOMES]}, {"user_id": INCOMES}])
def test_an_id_is_named(ids):
    (found,) = concerns(city=CITIES, y=CLASSES, **ids)
    assert f'"{next(iter(ids))}" looks like an id' in found


@given(st.integers(0, 999), st.integers(5, 200), st.sampled_from(["label", "number"]))
def test_useful_columns_of_a_sorted_file_raise_no_alarm(seed, rows, targets):
    rng = random.Random(seed)
    y = sorted(rng.randrange(2) for _ in range(rows))
    columns = {"income": rng.sample(range(20_000, 90_000), rows), "score": [c + rng.gauss(0, 1) for c in y]}
    assert not concerns(targets, y=y, city=[rng.choice("ab") for _ in y], same=[1] * rows, **columns)


def test_inspect_and_train_name_the_column(seqlab):
    table(n=list(range(120)), y=sorted(CLASSES))
    data = ["model=features", "data=table", "data.train=a.jsonl", "data.numeric=n", "data.label=y"]
    assert '"n" is an id, and the rows are sorted' in seqlab("inspect", *data).err
    before, _ = seqlab("train", *data, "trainer.max_steps=1", "trainer.logger=false").err.split("Training features")
    assert '"n" is an id' in before
