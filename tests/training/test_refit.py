"""Training again with the validation rows, without letting them into a validation score."""

import csv
import json
import random
import signal
from pathlib import Path

import lightning
import pytest

import framework
from framework.core.errors import ConfigError, Stopped
from framework.store.run_folder import find_runs
from framework.training.control import ControlCallback
from tests.training.recipes import EVERY_KIND, recipe

TABLE = "model=text_cnn data=table data.train=train.csv data.test=test.csv data.text=text data.label=label".split()
QUICK = [*TABLE, "trainer.max_epochs=12", "trainer.logger=false", "optimizer.lr=0.02", "refit=true"]


@pytest.fixture(autouse=True)
def rows():
    """Each row has a word of its own and a random label, so only a model that has trained on it knows the answer."""
    rng = random.Random(0)
    rows = [(f"w{'x' * (n % 7)}{n} " * 3, rng.choice("abcd")) for n in range(240)]
    for name, part in (("train.csv", rows[:200]), ("test.csv", rows[200:])):
        with open(name, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *part])
    return rows[:200]


def share_known(folder, rows):
    found = framework.load(folder).predict([text for text, _ in rows])
    return sum(line["prediction"] == label for line, (_, label) in zip(found, rows, strict=True)) / len(rows)


def test_the_model_learns_every_row_and_validation_stays_unseen(rows, seqlab):
    run = framework.train(QUICK)
    assert run.metrics["val/accuracy"] < 0.5 and "val/seen_rows" not in run.metrics
    assert [found.dir for found in find_runs(Path("outputs").absolute())] == [run.dir]
    for split in ("val", "test"):
        again = json.loads(seqlab("evaluate", run.dir, "--split", split, "--json").out)
        assert again[f"{split}/loss"] == pytest.approx(run.metrics[f"{split}/loss"], rel=1e-4)
    assert framework.load(run).evaluate(split="val")["val/loss"] == pytest.approx(run.metrics["val/loss"], rel=1e-4)
    assert framework.load(run).evaluate("train.csv")["test/seen_rows"] == len(rows)
    run.model_dir.rename("alone")
    assert framework.load("alone").evaluate(split="val")["val/seen_rows"] == run.metrics["val/rows"]


def test_a_small_file_is_learned_whole(rows):
    Path("train.csv").write_text("".join(Path("train.csv").read_text("utf-8").splitlines(True)[:121]), "utf-8")
    run = framework.train(QUICK)
    assert share_known(run.dir, rows[:120]) > 0.97 and share_known(run.dir / "validated", rows[:120]) < 0.9
    assert run.metrics["refit_steps"] == round(run.metrics["steps"] * 120 / 90)


def test_a_stop_in_the_second_run_resumes_to_the_same_model(monkeypatch):
    whole, finish = framework.train([*QUICK, "run_dir=whole"]), ControlCallback._finish_step

    def stop_in_refit(self, trainer):
        if self.run.dir.name == "refit" and self.progress.step == 3:
            signal.raise_signal(signal.SIGTERM)
        finish(self, trainer)

    with monkeypatch.context() as patch, pytest.raises(Stopped):  # noqa: PT012
        patch.setattr(ControlCallback, "_finish_step", stop_in_refit)
        framework.train([*QUICK, "run_dir=broken"])
    assert len(find_runs(Path("broken"))) == 1
    resumed = framework.resume("broken")
    assert resumed.metrics["test/loss"] == whole.metrics["test/loss"] and not Path("broken/refit").exists()
    longer = framework.resume("broken", ["trainer.max_epochs=13"])
    assert framework.load(longer).evaluate(split="val")["val/loss"] == pytest.approx(longer.metrics["val/loss"])


def test_held_out_leaves_a_validation_file_alone():
    run = framework.train([*QUICK[:-1], "refit=held_out", "data.val=test.csv"])
    assert "refit_steps" not in run.metrics and "test/loss" in run.metrics


def test_callback_objects_are_not_silently_left_out_of_the_second_run():
    with pytest.raises(ConfigError, match="refit: a second run cannot follow"):
        framework.train(QUICK, callbacks=[lightning.Callback()])


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_every_task_refits(kind):
    run = framework.train(recipe(kind, "trainer.max_steps=4", "refit=true"))
    monitor = run.record["monitor"]
    assert framework.load(run).evaluate(split="val")[monitor] == pytest.approx(run.metrics[monitor], rel=1e-3)
    assert run.metrics["refit_steps"] >= run.record["best_step"]
