"""Reported metrics, against scikit-learn, sacreBLEU's own command and sums made by hand."""

import json
import math
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import framework
from framework.metrics import confusion


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_class_metrics_equal_scikit_learns(pairs):
    counts, (true, predicted) = Counter(pairs), zip(*pairs, strict=True)
    theirs = metrics.precision_recall_fscore_support(true, predicted, zero_division=0)
    assert np.allclose(np.transpose(list(confusion.by_class(counts).values())), theirs)
    assert confusion.macro_f1(counts) == pytest.approx(theirs[2].mean())
    assert confusion.accuracy(counts) == pytest.approx(metrics.accuracy_score(true, predicted))


def held_out(model, split="test"):
    return list(model.task.reader.split(split)())


def test_classification_metrics_are_those_of_the_predictions(trained):
    run = trained("model=features data.examples=330 task.class_weights=balanced task.label_smoothing=0.1", 10)
    model = framework.load(run.dir)
    results, true = model.predict(held_out(model)), [example.target for example in held_out(model)]
    predicted, chances = [r["prediction"] for r in results], [r["probabilities"]["yes"] for r in results]
    assert run.metrics["test/accuracy"] == pytest.approx(metrics.accuracy_score(true, predicted))
    assert run.metrics["test/f1"] == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    assert run.metrics["test/loss"] == pytest.approx(metrics.log_loss(true, chances), rel=1e-4)


def test_class_weights_move_the_predictions(trained):
    runs = [trained(f"model=features data.examples=330 task.class_weights={{{name}:50}}", 20) for name in ("no", "yes")]
    models = [framework.load(run.dir) for run in runs]
    shares = [np.mean([r["prediction"] == "yes" for r in model.predict(held_out(model))]) for model in models]
    assert shares[0] < 0.2 and shares[1] > 0.8


def test_regression_is_scored_in_the_datas_units_and_learns(trained):
    run = trained("model=features data.examples=330 task=regress data.label=spend", 60)
    model = framework.load(run.dir)
    true = [example.target for example in held_out(model)]
    predicted = [result["prediction"] for result in model.predict(held_out(model))]
    assert run.metrics["test/rmse"] == pytest.approx(metrics.root_mean_squared_error(true, predicted), rel=1e-4)
    assert run.metrics["test/mae"] == pytest.approx(metrics.mean_absolute_error(true, predicted), rel=1e-4)
    assert run.metrics["test/rmse"] < np.std(true) / 2


SIDES = {
    "13a": ("{} red cats, {} dogs.", "There are {} red cats (and {} dogs)!"),
    "zh": ("{} red cats, {} dogs.", "这里有{}只红猫，还有{}只狗。"),
}


@pytest.mark.parametrize("tokenizer", SIDES)
def test_bleu_is_what_the_sacrebleu_command_gives_for_predicts_output(seqlab, tokenizer):
    numbers = np.random.default_rng(0).integers(0, 30, (230, 2)).tolist()
    for suffix, form in zip(("src", "tgt"), SIDES[tokenizer], strict=True):
        for name, rows in (("train", numbers[:200]), ("test", numbers[200:])):
            Path(f"{name}.{suffix}").write_text("".join(form.format(*row) + "\n" for row in rows), encoding="utf-8")
    data = "data=pairs data.train=train data.test=test data.source=src data.target=tgt data.batch_tokens=256"
    run = framework.train(f"{data} trainer.max_steps=40 optimizer.lr=0.01 trainer.logger=false".split())
    seqlab("predict", run.dir, "--input", "test.src", "--output", "output.txt")
    command = f"-m sacrebleu test.tgt -i output.txt -m bleu chrf -w 6 -tok {tokenizer}".split()
    bleu, chrf = json.loads(subprocess.run([sys.executable, *command], capture_output=True, check=True).stdout)
    assert 10 < bleu["score"] < 100
    assert run.metrics["test/bleu"] == pytest.approx(bleu["score"], abs=1e-5)
    assert run.metrics["test/chrf"] == pytest.approx(chrf["score"], abs=1e-5)
    assert bleu["signature"] in run.record["signature"]
    # The spacing is the language's own.
    start = SIDES[tokenizer][1].partition("{")[0]
    assert all(line.startswith(start) for line in Path("output.txt").read_text(encoding="utf-8").splitlines())
    assert (" " in Path("output.txt").read_text(encoding="utf-8")) == (tokenizer == "13a")


@pytest.mark.parametrize(("model_name", "tokenizer"), [("lstm", "char"), ("transformer_lm", "bpe")])
def test_a_language_models_loss_is_the_mean_over_tokens(model_name, tokenizer):
    text = "to be, or not to be:\n  that is the question\n"
    Path("train.txt").write_text(text * 30)
    Path("test.txt").write_text(text)
    data = f"data=corpus data.train=train.txt data.test=test.txt data.batch_size=2 tokenizer={tokenizer}"
    run = framework.train(f"model={model_name} {data} trainer.max_steps=5 trainer.logger=false".split())
    model = framework.load(run.dir, device="cpu")
    ids = torch.tensor([model.task.text.tokenizer.encode(text)])
    with torch.no_grad():
        nats = -model.module({"tokens": ids[:, :-1]}).log_softmax(-1).gather(2, ids[:, 1:, None]).mean().item()
    assert run.metrics["test/loss"] == pytest.approx(nats, rel=1e-4)
    assert run.metrics["test/perplexity"] == pytest.approx(math.exp(nats), rel=1e-3)
    bits = nats * ids.numel() / len(text) / math.log(2)
    assert run.metrics["test/bits_per_character"] == pytest.approx(bits, rel=1e-4)
