"""What `predict` and `evaluate` write."""

import csv
import json
from pathlib import Path

import pandas as pd
import pytest

import framework
from framework.inference.scores import Scores
from framework.tasks.classify.task import Classify

LSTM = "model=lstm data=recall data.examples=100"
TABLE = ["data=table", "data.train=a.csv", "data.label=y", "trainer.max_steps=2", "run_dir=run"]


def test_numbers_are_not_rounded_and_stay_numbers(seqlab):
    frame = pd.DataFrame([(f"{n:03}", 1.7e12 + 1000.5 * n, 10**9 + n) for n in range(40)], columns=["id", "x", "y"])
    frame.to_csv("a.csv", index=False)
    seqlab("train", "model=features", "task=regress", "data.numeric=x", *TABLE)
    frame["prediction"] = [result["prediction"] for result in framework.load("run").predict(frame)]
    assert frame["prediction"].nunique() == 40
    assert list(map(float, seqlab("predict", "run", "-i", "a.csv").out.split())) == list(frame["prediction"])
    readers = {
        "p.csv": lambda name: pd.read_csv(name, dtype={"id": str}, float_precision="round_trip").to_dict("records"),
        "p.jsonl": lambda name: list(map(json.loads, Path(name).read_text().splitlines())),
        "p.parquet": lambda name: pd.read_parquet(name).to_dict("records"),
        "p.xlsx": lambda name: pd.read_excel(name, dtype=object).to_dict("records"),
    }
    for name, read in readers.items():
        seqlab("predict", "run", "-i", "a.csv", "-o", name)
        assert read(name) == frame.to_dict("records"), name


def test_a_label_with_a_line_break_takes_one_line_but_is_whole_in_a_table(seqlab):
    Path("a.csv").write_text("text,y\n" + 'good,"a,b\nc"\nbad,"d\ne"\n' * 5)
    seqlab("train", "model=gru", "data.text=text", *TABLE)
    lines = seqlab("predict", "run", "good", "bad", "x").out.splitlines()
    assert len(lines) == 3 and set(lines) <= {"a,b\\nc", "d\\ne"}
    for name in ("p.txt", "p.csv"):
        seqlab("predict", "run", "good", "bad", "x", "-o", name)
    assert Path("p.txt").read_text().splitlines() == lines
    assert list(pd.read_csv("p.csv")["prediction"]) == [line.replace("\\n", "\n") for line in lines]


def test_json_in_a_table_is_a_column_for_each_field(seqlab, trained):
    seqlab("predict", trained(LSTM).dir, "a red", "--json", "-o", "p.csv")
    (expected,) = framework.load(trained(LSTM).dir).predict("a red")
    chances = {f"probabilities.{label}": chance for label, chance in expected["probabilities"].items()}
    (row,) = pd.read_csv("p.csv", float_precision="round_trip").to_dict("records")
    assert row == {"input": "a red", "prediction": expected["prediction"], **chances}


def test_lists_of_labels_and_entities(seqlab, trained, monkeypatch):
    entity = {"text": "米拉", "label": "PER", "start": 0, "end": 2}
    results = [{"prediction": ["a", "b"], "entities": [entity]}, {"prediction": [], "entities": []}]
    run = trained(LSTM).dir
    monkeypatch.setattr(Classify, "predict", lambda *arguments: results)
    assert seqlab("predict", run, "a", "b").out == "a;b\n\n"
    for name in ("p.csv", "p.jsonl"):
        seqlab("predict", run, "a", "b", "-o", name)
    assert json.loads(Path("p.jsonl").read_bytes().splitlines()[0]) == {"input": "a", **results[0]}
    first, second = csv.DictReader(Path("p.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (first["prediction"], json.loads(first["entities"]), second["prediction"]) == ("a;b", [entity], "")


def test_evaluate_json_has_the_table_of_classes(seqlab, trained):
    scores = json.loads(seqlab("evaluate", trained(LSTM).dir, "--json", "--split", "val").out)
    right = sum(row["recall"] * row["support"] for row in scores["by_class"])
    assert right / sum(row["support"] for row in scores["by_class"]) == pytest.approx(scores["val/accuracy"])
    assert list(scores["by_class"][0]) == ["label", "precision", "recall", "f1", "support"]


def test_a_tasks_own_table_of_classes_wins():
    own = [{"label": "PER", "f1": 0.5}]
    assert Scores({}, {"by_class": own, "confusion": {(0, 0): 1}, "labels": ["O"]}, []).by_class == own
