"""Prepared data is found again by its content and options."""

import json
import shutil
from pathlib import Path

import pytest

DATA = "data=table data.text=text data.label=label"


@pytest.fixture
def prepares(seqlab, monkeypatch):
    monkeypatch.setenv("SEQLAB_CACHE", "cache")
    Path("a.csv").write_text("text,label\n" + "".join(f"word {n},{n % 2}\n" for n in range(30)))

    def run(overrides=""):
        return "Preparing" in seqlab("describe", *f"model=lstm {DATA} data.train=a.csv {overrides}".split()).err

    assert run()
    return run


def test_another_trial_on_the_same_content_prepares_nothing(prepares):
    Path("elsewhere").mkdir()
    shutil.copy("a.csv", "elsewhere")
    assert not prepares("cell=gru seed=5 optimizer.lr=0.1 data.batch_size=3")
    assert not prepares("data.train=elsewhere/a.csv")


def test_other_content_or_options_are_prepared_anew(prepares):
    assert prepares("tokenizer.min_count=2")
    assert prepares("data.max_length=5")
    Path("a.csv").write_text(Path("a.csv").read_text().replace("word 7", "ward 7"))
    assert prepares()


def test_a_new_run_holds_out_equal_texts_together_and_records_what_it_was_told(seqlab):
    rows = "".join(f"w{n % 40};{n % 40 % 2}\n" for n in range(120))
    Path("a.csv").write_text(f"text;label\n{rows}unlabelled;\n")
    overrides = f"model=lstm {DATA} data.train=a.csv".split()
    assert json.loads(seqlab("inspect", *overrides, "--json").out)["val"]["overlap"] == 0
    assert json.loads(seqlab("inspect", *overrides, "data.group_repeats=false", "--json").out)["val"]["overlap"] > 0
    seqlab("train", *overrides, "trainer.max_steps=1", "trainer.logger=false", "run_dir=run")
    warnings = " ".join(json.loads(Path("run/run.json").read_text())["warnings"])
    assert all(told in warnings for told in ("semicolons", "skipped 1 row", "80 rows repeats", "tokens are unknown"))
