"""Tiny runs of every task, and what it means for two runs to have come out the same."""

import random
from pathlib import Path
from unittest import mock

import pytest
import torch

import framework
from framework.core.errors import Stopped
from framework.store.run_folder import Run

QUICK = ["trainer.accelerator=cpu", "trainer.logger=false", "patience=null"]

_NARROW = "embedding.width=8 encoder.width=8"
_RECIPES = {
    "classify": f"model=lstm data=table data.train=labels.csv data.text=text data.label=label {_NARROW}",
    "regress": "model=features data=survey data.examples=75 task=regress data.label=spend encoder.width=8",
    "images": "model=resnet data=shapes data.examples=75 data.crop=2 embedding.width=4 embedding.stages=2",
    "tag": f"model=gru data=conll data.train=tags.conll tokenizer=word {_NARROW}",
    "translate": f"model=transformer data=pairs data.train=pairs.tsv tokenizer=word {_NARROW} decoder.width=8 "
    "encoder.layers=1 decoder.layers=1 task.beam=1",
    "language_model": f"model=stacked_rnn data=corpus data.train=prose.txt data.max_length=24 {_NARROW}",
    "pretrain": f"model=bert data=corpus task=pretrain data.train=prose.txt tokenizer.vocab_size=60 {_NARROW} "
    "encoder.layers=1 data.max_length=24",
}
TASKS = list(_RECIPES)
_RECIPES |= {
    "multilabel": f"model=text_cnn data=table data.train=labels.csv data.text=text data.labels=animals {_NARROW}",
    "entities": f"model=gru data=conll data.train=entities.conll head=crf tokenizer=word {_NARROW}",
    "forecast": "model=gru data=sales data.steps=120 encoder.width=8",
    "complete": "model=llama data=pairs data.train=pairs.tsv tokenizer=word encoder.layers=1 task.beam=1",
    "text_and_columns": "model=lstm data=survey data.examples=75 data.text=comment encoder.width=8",
}
EVERY_KIND = list(_RECIPES)


def write_data():
    """The recipes' files, in the working folder. Of 75 rows, 11 validate and 15 test."""
    chance = random.Random(0)
    words = "red green blue black white cat dog bird fish horse runs sleeps".split()
    rows = [chance.choices(words, k=chance.randint(2, 6)) for _ in range(75)]
    files = {
        "labels.csv": "text,label,animals\n"
        + "".join(f"{' '.join(row)},{'cat' in row},{';'.join(w for w in words[5:8] if w in row)}\n" for row in rows),
        "entities.conll": "".join(
            "".join(f"{word}\t{'B-PET' if word in words[5:8] else 'O'}\n" for word in row) + "\n" for row in rows
        ),
        "pairs.tsv": "".join(f"{' '.join(row)}\t{' '.join(row[::-1])}\n" for row in rows),
        "tags.conll": "".join("".join(f"{word}\tT{len(word)}\n" for word in row) + "\n" for row in rows),
        "prose.txt": "".join(f"{' '.join(row).capitalize()}.\n" + "\n" * (n % 5 == 4) for n, row in enumerate(rows)),
    }
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")


def recipe(task, *more):
    """The overrides for a run with about seven batches in an epoch."""
    if not Path("labels.csv").exists():
        write_data()
    sizes = ["data.batch_size=7", "data.val_share=0.15", "data.test_share=0.2"]
    overrides = [*_RECIPES[task].split(), *sizes, *QUICK, *more]
    return list({override.partition("=")[0]: override for override in overrides}.values())


def uncalibrated(task):
    """With these overrides, a saved model's loss is that of its curve."""
    return ["task.temperature_scaling=false"] * (task in ("classify", "images", "text_and_columns"))


def stop_at(step, overrides, **arguments):
    """Train in this process, as if SIGTERM came during that step."""
    from framework.training.control import ControlCallback

    synchronize = ControlCallback._synchronize

    def stopping(self):
        self.signals.received = 15 * (self.progress.step == step)
        return synchronize(self)

    with mock.patch.object(ControlCallback, "_synchronize", stopping), pytest.raises(Stopped):
        framework.train(overrides, **arguments)


def checkpoint(folder):
    return torch.load(Run(Path(folder)).checkpoint, weights_only=True)


def without_times(numbers):
    return {name: value for name, value in numbers.items() if "second" not in name}


def assert_same_outcome(folder, other):
    """The last weights, the optimizer, the saved model, the curves and the metrics, bit for bit."""
    ours, theirs = Run(Path(folder)), Run(Path(other))
    for part in ("weights", "optimizer"):
        torch.testing.assert_close(checkpoint(folder)[part], checkpoint(other)[part], rtol=0, atol=0)
    assert (ours.model_dir / "model.safetensors").read_bytes() == (theirs.model_dir / "model.safetensors").read_bytes()
    assert [*map(without_times, ours.history)] == [*map(without_times, theirs.history)]
    assert without_times(ours.metrics) == without_times(theirs.metrics)
    assert ours.status == theirs.status == "done"
