"""Prepared data is found again by its content and options."""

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
