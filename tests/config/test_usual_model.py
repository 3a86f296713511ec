"""The model of a run that names none."""

from pathlib import Path

import pytest

import framework
from framework.config.composition import plan

TABLE = "data=table data.train=rows.csv"


@pytest.mark.parametrize(
    ("typed", "model"),
    [
        ("", "seq2seq_attention"),
        (f"{TABLE} data.text=text data.label=label optimizer.lr=0.1", "ngrams"),
        (f"{TABLE} data.text=text data.labels=label", "ngrams"),
        (f"{TABLE} data.numeric=age data.label=label task=regress", "features"),
        (f"{TABLE} data.image=file data.label=label", "resnet"),
        ("data=digits", "resnet"),
        ("data=conll data.train=tags.conll", "bilstm_crf"),
        ("data=python_docs", "llama"),
        ("data=python_docs task=pretrain", "bert"),
        ("data=sales", "linear"),
        ("data=recall", "gru"),
        ("data=digits cell=gru", "seq2seq_attention"),
        ("data=digits model=seq2seq_attention", "seq2seq_attention"),
    ],
)
def test_it_follows_the_task_and_the_input(typed, model):
    planned = plan(typed.split())
    assert planned.names["model"] == model and planned.overrides == typed.split()
    if not any(key in typed for key in ("model=", "cell=")) and typed:
        assert planned.config == plan([*typed.split(), f"model={model}"]).config


def test_each_trial_of_a_sweep_gets_its_own(no_report):
    sweep = framework.sweep({"data": ["shapes", "survey"], "data.examples": 60, "trainer.max_steps": 1})
    assert [trial.record["names"]["model"] for trial in sweep.trials] == ["resnet", "features"]
    assert len(framework.resume(sweep, {"seed": [2]}).trials) == 4 and Path(sweep.dir).is_dir()
