"""A stored config is followed only to files whose content its run has on record."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

import framework

DATA = "model=lstm data=table data.train=a.csv data.text=text data.label=label embedding.width=2 encoder.width=2"
QUICK = [*DATA.split(), "trainer.max_steps=1", "trainer.logger=false"]
FILES = {
    "data.train": "text,label\n" + "".join(f"secret{n % 5} x{n},{n % 2}\n" for n in range(20)),
    "embedding.vectors": "secret 0.1 0.2\nword 0.3 0.4\n",
    "tokenizer.stop_words": "secret\n",
}


@pytest.fixture(autouse=True)
def _data(_empty_working_folder):
    Path("a.csv").write_text("text,label\n" + "".join(f"word{n % 5} x{n},{n % 2}\n" for n in range(20)))


def unstart(folder, key=None, value=None, **facts):
    """Make a run pending, and have its config name another file."""
    shutil.rmtree(Path(folder, "checkpoints"))
    record, config = Path(folder, "run.json"), Path(folder, "config.yaml")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"status": "pending"} | facts))
    if key:
        settings, (group, _, name) = yaml.safe_load(config.read_text()), key.rpartition(".")
        (settings[group] if group else settings)[name] = str(Path(value).absolute())
        config.write_text(yaml.safe_dump(settings))


@pytest.mark.parametrize("key", [*FILES, "init"])
def test_a_file_that_is_not_on_record_must_be_typed(seqlab, key):
    framework.train([*QUICK, "tokenizer=word", "run_dir=theirs"])
    if key == "init":
        shutil.copytree("theirs", mine := "mine")
    else:
        Path(mine := "mine.csv").write_text(FILES[key])
    unstart("theirs", key, mine)
    refused = seqlab("resume", "theirs", status=None)
    assert refused.status and f"add {key}={Path(mine).absolute()}" in refused.err and "secret" not in refused.err
    seqlab("resume", "theirs", f"{key}={mine}")
    unstart("theirs")
    seqlab("resume", "theirs")  # Now it is on record.


@pytest.mark.parametrize("files", [None, {}, {"train": []}])
def test_a_record_without_hashes_vouches_for_nothing(seqlab, files):
    framework.train([*QUICK, "run_dir=theirs"]).update(files=files)
    assert "no record of it" in seqlab("resume", "theirs", "trainer.max_steps=2", status=None).err


def test_a_pending_trial_is_held_to_its_sweep(seqlab, no_report):
    seqlab("train", "-m", *QUICK, "seed=1,2", "run_dir=sweep")
    first, second = sorted(path.parent for path in Path("sweep").glob("*/run.json"))
    unstart(first, files=None)  # As an earlier release left it.
    seqlab("resume", "sweep")
    Path("mine.csv").write_text(FILES["data.train"])
    unstart(second, "data.train", "mine.csv")
    assert "no record of it" in seqlab("resume", "sweep", status=None).err


def test_a_stored_search_proposes_no_trial_on_other_files(seqlab, no_report):
    search = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=1", "optimizer.lr=interval(0.01,0.1)"]
    seqlab("train", "-m", *QUICK, *search, "run_dir=sweep")
    Path("mine.csv").write_text(FILES["data.train"])
    record = Path("sweep/sweep.json")
    record.write_text(record.read_text().replace("a.csv", "mine.csv"))
    assert "no record of it" in seqlab("resume", "sweep", "hydra.sweeper.n_trials=2", status=None).err
    assert len(list(Path("sweep").glob("*/run.json"))) == 1
