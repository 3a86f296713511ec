"""A model remembers its rows, whatever becomes of its files."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import framework
from framework import DataError

TABLE = ["model=ngrams", "data=table", "data.train=a.csv", "data.text=text", "data.label=label"]
QUICK = ["trainer.max_steps=2", "trainer.logger=false", "refit=false"]
RELEASE = Path(__file__).parents[1] / "compatibility" / "release_2"


def write(rows, name="a.csv", header="text,label"):
    Path(name).write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")


def noise(count, seed=0):
    """Labels that can only be remembered."""
    rng = random.Random(seed)
    return [" ".join(f"w{rng.randrange(3000)}" for _ in range(6)) + f",{rng.choice('ab')}" for _ in range(count)]


def rows_of(run, split):
    return [f"{e.texts[0]},{e.target}" for e in framework.load(run).task.reader.read_split(split)]


def accuracy(run, rows):
    found = framework.load(run).predict([row[:-2] for row in rows])
    return np.mean([prediction["prediction"] == row[-1] for prediction, row in zip(found, rows, strict=True)])


@pytest.fixture
def run():
    write(noise(300))
    return framework.train([*TABLE, "data.test_share=0.2", "trainer.max_epochs=6", *QUICK[1:], "run_dir=r"])


def test_an_edited_file_is_scored_on_the_rows_that_were_held_out(seqlab, run):
    held, rows = rows_of(run, "test"), noise(300)
    write([*noise(40, seed=1), *reversed([row for row in rows if row != held[0]])])
    right = accuracy(run, held[1:])
    shutil.move("r/model", "moved")
    result = seqlab("evaluate", "moved", "--json", "--errors", "wrong.csv")
    scores = json.loads(result.out)
    assert (scores["test/accuracy"], scores["test/rows"]) == (pytest.approx(right), 59) and right < 0.7
    assert "held out 60 rows" in result.err and "test/seen_rows" not in scores
    assert len(Path("wrong.csv").read_text(encoding="utf-8").splitlines()) - 1 == round(59 * (1 - right))
    assert framework.load("moved").evaluate()["test/accuracy"] == pytest.approx(right)
    seqlab("report", "moved", "--no-baselines")
    assert f"test/accuracy is {right:.4g} (95% interval" in Path("moved/report.html").read_text(encoding="utf-8")
    write(noise(300, seed=2))
    assert "held-out rows cannot be found" in seqlab("evaluate", "moved", status=None).err


def test_rows_that_were_trained_on_are_counted_and_left_out_of_a_second_score(seqlab, run):
    new, old = noise(50, seed=1), [row[:-2].upper() + "!" + row[-2:] for row in rows_of(run, "train")[:30]]
    write(old + new, "b.csv")
    result = seqlab("evaluate", "r", "data.test=b.csv")
    assert "has seen 30 rows" in result.err and f"Without them it is {accuracy(run, new):.4g}" in result.err
    scores = framework.load(run).evaluate("b.csv")
    assert [scores[f"test/{name}"] for name in ("rows", "seen_rows", "unseen_rows")] == [80, 30, 50]
    assert scores["test/accuracy"] == pytest.approx(accuracy(run, old + new))
    assert scores["test/unseen_accuracy"] == pytest.approx(accuracy(run, new))
    assert "None is left" in seqlab("evaluate", "r", "--split", "train").err
    assert framework.train([*TABLE, *QUICK, "data.test=b.csv"]).metrics["test/seen_rows"] > 20


def test_a_chain_of_runs_holds_out_nothing_that_any_has_seen(run):
    seen = set(rows_of(run, "train"))
    write(noise(20, seed=1), "other.csv")
    middle = framework.train(["init=r", *TABLE[1:], "data.train=other.csv", *QUICK])
    write(noise(300)[1:])
    last = framework.train([f"init={middle.dir}", *TABLE[1:], "data.test_share=0.2", *QUICK, "run_dir=last"])
    write(sorted(seen), "seen.csv")
    assert framework.load(last).evaluate("seen.csv")["test/seen_rows"] == len(seen)
    assert not [name for name in last.metrics if "seen" in name] and last.metrics["test/rows"] > 40
    held = last.metrics["test/rows"]
    shutil.rmtree(middle.dir)
    resumed = framework.resume("last", ["trainer.max_steps=4"]).metrics
    assert resumed["test/rows"] == held and "test/seen_rows" not in resumed
    assert framework.load(last).evaluate()["test/loss"] == pytest.approx(resumed["test/loss"])


def test_an_export_keeps_its_hashes_on_this_machine(seqlab, run, monkeypatch):
    pytest.importorskip("onnxscript")
    seqlab("export", "r", "shipped")
    write(noise(300)[1:])
    assert not list(Path("shipped").rglob("*.npz"))
    assert framework.load("shipped").evaluate()["test/accuracy"] == framework.load(run).evaluate()["test/accuracy"]
    monkeypatch.setenv("SEQLAB_CACHE", str(Path("elsewhere").absolute()))
    assert "no record of its training rows" in seqlab("evaluate", "shipped", "data.test=a.csv").err


def test_a_run_of_format_2_is_known_by_its_files(seqlab):
    shutil.copytree(RELEASE / "classify", "old")
    lines = Path(shutil.copy(RELEASE / "labels.csv", ".")).read_text(encoding="utf-8").splitlines()
    model = framework.load("old")
    assert model.evaluate("labels.csv")["test/seen_rows"] >= len(list(model.task.reader.read_split("train")))
    write(lines[2:], "labels.csv", lines[0])
    with pytest.raises(DataError, match="has changed since this model was trained"):
        framework.load("old").evaluate()
    with pytest.raises(DataError, match="no record of the rows"):
        framework.train(["init=old", *TABLE[1:], "data.train=labels.csv", *QUICK])


SENTENCES = [row[:-2] for row in noise(200)]
WALK = np.random.default_rng(0).normal(size=200).cumsum().round(3)
SMALL = "embedding.width=8 encoder.width=8"
OTHER_TASKS = {
    "tags": (
        f"model=lstm task=tag data=table data.text=a data.label=b {SMALL}",
        [f"{s},X Y X Y X X" for s in SENTENCES],
    ),
    "pairs": (
        "model=lstm task=regress data=table data.text=[a,b] data.label=c",
        [f"{s},x,{len(s)}" for s in SENTENCES],
    ),
    "running text": (f"model=lstm task=language_model data=corpus data.max_length=8 {SMALL}", SENTENCES),
    "series": (
        "model=linear data=series data.time=a data.target=b data.horizon=2 data.lookback=4",
        [f"{np.datetime64('2024-01-01') + day},{value}" for day, value in enumerate(WALK)],
    ),
}


@pytest.mark.parametrize("kind", OTHER_TASKS)
def test_every_kind_of_data_is_remembered(kind):
    overrides, rows = OTHER_TASKS[kind]
    header = ",".join("abc"[: rows[0].count(",") + 1])
    write(rows, header=header)
    run = framework.train([*overrides.split(), "data.train=a.csv", "data.test_share=0.2", "data.batch_size=4", *QUICK])
    model = framework.load(run)
    main, everything = model.task.main_metric, model.evaluate("a.csv")
    assert run.metrics[f"test/lower_{main}"] <= run.metrics[f"test/{main}"] <= run.metrics[f"test/upper_{main}"]
    assert 110 <= everything["test/seen_rows"] <= 142 and everything["test/unseen_loss"] != everything["test/loss"]
    write(rows[:-35] if kind in ("series", "running text") else rows[::-1], header=header)
    after = framework.load(run).evaluate(split="val")  # Cut anew, it would hold rows that were trained on.
    assert "val/seen_rows" not in after and after["val/loss"] == pytest.approx(run.metrics["val/loss"], rel=0.02)
