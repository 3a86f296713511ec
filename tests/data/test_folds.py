"""Cross-validation, and groups."""

import csv
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold

import framework
from framework import ConfigError, DataError
from framework.data import Example
from framework.data.folds import assign_folds
from framework.data.readers.series import SeriesReader
from framework.data.readers.table import TableReader
from framework.store.run_folder import find_runs
from tests.training.recipes import recipe


def write(rows, header=("text", "label", "Customer")):
    with open("rows.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def splits(fold, folds=4, **options):
    reader = TableReader(
        train="rows.csv", text="text", label="label", folds=folds, fold=fold, group_repeats=True, **options
    )
    return {name: list(reader.split(name)()) for name in ("train", "val", "test") if reader.split(name)}


@given(st.lists(st.integers(5, 40), min_size=2, max_size=5), st.integers(2, 5))
def test_classes_are_spread_as_evenly_as_by_scikit_learn(sizes, count):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    stream = partial(iter, [Example(target=str(label)) for label in labels])
    folds = assign_folds(stream, "label", np.arange(len(labels)), count)
    theirs = [labels[test] for _, test in StratifiedKFold(count).split(labels, labels)]
    for label in range(len(sizes)):
        ours = [np.sum((folds == fold) & (labels == label)) for fold in range(1, count + 1)]
        assert sorted(ours) == sorted(np.sum(test == label) for test in theirs)
    assert np.ptp(np.bincount(folds)[1:]) <= 1


def test_each_row_is_tested_once_and_equal_inputs_and_groups_stay_together():
    write([(f"text {n % 90}", n % 90 % 3, f"c{n // 4}" * (n < 80)) for n in range(100)])
    tested = Counter()
    for fold in range(1, 5):
        found = splits(fold, group="customer")
        tested.update(example.origin for example in found["test"])
        assert sum(map(len, found.values())) == 100 and all(found.values())
        for key in (lambda example: example.texts, lambda example: example.group):
            sides = [set(map(key, examples)) - {None} for examples in found.values()]
            assert sum(map(len, sides)) == len(set.union(*sides)) > 10
    assert list(tested.values()) == [1] * 100


def test_groups_hold_without_folds_too():
    write([(f"text {n}", n % 2, f"c{n // 10}") for n in range(200)])
    sides = [{e.group for e in examples} for examples in splits(None, None, group="Customer", test_share=0.2).values()]
    assert sum(map(len, sides)) == 20 and all(sides)


def test_a_class_of_one_row_stays_in_training():
    write([(f"text {n}", n % 2 if n else "rare", "") for n in range(40)])
    assert all("rare" in {example.target for example in splits(fold)["train"]} for fold in range(1, 5))


@pytest.mark.parametrize(
    ("group", "folds", "message"),
    [("Customer", 4, "fills only 2 of 4"), ("client", 4, "client"), ("Customer", None, "too few")],
)
def test_groups_that_cannot_be_parted_are_refused(group, folds, message):
    write([(f"text {n}", n % 2, f"c{n // 20 * bool(folds)}") for n in range(40)])
    with pytest.raises(DataError, match=message):
        splits(folds and 1, folds, group=group)


def test_a_series_rolls_its_origin():
    write([(day, day % 7) for day in range(240)], ("day", "y"))
    for fold, start in enumerate((120, 160, 200), 1):
        reader = SeriesReader("future", train="rows.csv", time="day", target="y", horizon=5, folds=3, fold=fold)
        periods = [next(reader.split(name)()).value.period() for name in ("train", "val", "test")]
        assert periods == [[0, start - 25], [start - 24, start - 1], [start, start + 39]]


def test_one_command_trains_every_fold_and_compare_joins_them(seqlab):
    overrides = recipe("classify", "data.folds=3", "trainer.max_steps=2", "run_dir=cv")
    result = seqlab("train", *overrides)
    runs = find_runs(Path("cv"))
    assert [run.config["data"]["fold"] for run in runs] == [1, 2, 3] and "test_share are left out" in result.err
    scores = [run.metrics["test/accuracy"] for run in runs]
    # Student's t for two degrees of freedom, and Nadeau and Bengio's variance for three folds.
    margin = 4.302653 * np.std(scores, ddof=1) * (1 / 3 + 1 / 2) ** 0.5
    assert f"{np.mean(scores):.4f} ± {margin:.4f}" in result.out and "majority class" in result.out
    assert framework.load(runs[1]).evaluate()["test/loss"] == pytest.approx(runs[1].metrics["test/loss"])
    assert "$\\pm$" in Path("cv/report_files/ranking.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("task", "more", "message"),
    [
        ("classify", ["data.folds=3"], "data.fold=1"),
        ("classify", ["data.fold=1"], "needs data.folds"),
        ("classify", ["data.folds=3", "data.fold=4"], "only 3"),
        ("classify", ["data.folds=1"], "data.folds"),
        ("language_model", ["data.folds=3"], "running text"),
    ],
)
def test_folds_that_make_no_sense_are_refused(task, more, message):
    with pytest.raises(ConfigError, match=message):
        framework.train(recipe(task, *more))
