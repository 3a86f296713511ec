"""A linear probe against scikit-learn, on the vectors that `predict --vectors` gives."""

import csv
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import framework
from framework.core.errors import ConfigError
from framework.nn.stack import TransformerEncoder

WORDS = "the cat dog sat ran on mat good bad film was".split()
PROBE = "model=linear_probe init=encoder data=table data.train=rows.csv data.text=text trainer.logger=false".split()


@pytest.fixture
def rows(save_bert):
    save_bert("encoder", "BertModel")
    Path("encoder/1_Pooling").mkdir()
    Path("encoder/1_Pooling/config.json").write_text('{"pooling_mode": "mean"}')
    names = enumerate(["Transformer", "Pooling", "Normalize"])
    modules = [{"type": f"sentence_transformers.models.{name}", "path": f"{n}_{name}"} for n, name in names]
    Path("encoder/modules.json").write_text(json.dumps(modules))
    rng, rows = random.Random(0), {}
    while len(rows) < 160:
        words = rng.choices(WORDS, k=rng.randint(2, 5))
        pets = [word for word in ("cat", "dog") if word in words]
        rows[" ".join(words)] = [(pets or ["none"])[0], ";".join(pets), words.count("good") + rng.random(), len(words)]
    with open("rows.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["text", "pet", "pets", "stars", "size"], *([k, *v] for k, v in rows.items())])
    return rows


def standard_vectors(run, rows):
    vectors = np.array([line["vector"] for line in framework.load(run).predict(list(rows), vectors=True)])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-4)  # The checkpoint's own pooling.
    vectors -= vectors.mean(0)
    return vectors / np.sqrt((vectors**2).sum(1).mean())


def encoded(done):
    return sum(map(int, re.findall(r"Encoding (\d+) input", done.err)))


def test_it_is_logistic_regression_on_all_rows(rows):
    run = framework.train([*PROBE, "data.label=pet", "task.temperature_scaling=false"])
    penalty, vectors = run.record["chosen"]["penalty"], standard_vectors(run, rows)
    theirs = LogisticRegression(C=1 / penalty, tol=1e-8, max_iter=5000).fit(vectors, [v[0] for v in rows.values()])
    ours = [list(line["probabilities"].values()) for line in framework.load(run).predict(list(rows))]
    assert np.array(ours) == pytest.approx(theirs.predict_proba(vectors), abs=0.02)


def test_for_a_number_it_is_ridge_regression(rows):
    run = framework.train([*PROBE, "task=regress", "data.label=stars", "optimizer.penalty=0.6"])
    vectors = standard_vectors(run, rows)
    theirs = Ridge(alpha=0.3).fit(vectors, [values[2] for values in rows.values()]).predict(vectors)
    assert [line["prediction"] for line in framework.load(run).predict(list(rows))] == pytest.approx(theirs, abs=5e-3)


def test_random_labels_get_a_strong_penalty_and_modest_probabilities(rows):
    rng = random.Random(1)
    Path("rows.csv").write_text("text,pet\n" + "".join(f"{text},{rng.choice('ab')}\n" for text in rows))
    run = framework.train([*PROBE, "data.label=pet"])
    assert run.record["chosen"]["penalty"] >= 3
    assert np.mean([max(line["probabilities"].values()) for line in framework.load(run).predict(list(rows))]) < 0.62


def test_vectors_are_computed_once_for_all_folds_seeds_and_labels(rows, monkeypatch, seqlab):
    assert encoded(seqlab("train", *PROBE, "data.label=pet", "data.max_length=31")) == 160
    monkeypatch.setattr("framework.training.conclusion._operations", lambda *_: {})
    monkeypatch.setattr(TransformerEncoder, "forward", None)
    other = ["data.labels=pets", "data.folds=3", "data.fold=2", "seed=5", "data.numeric=size", "data.max_length=31"]
    run = framework.train([*PROBE, *other])
    monkeypatch.undo()
    again = framework.load(run).evaluate()  # This runs the encoder.
    assert again["test/loss"] == pytest.approx(run.metrics["test/loss"], rel=1e-3)


def test_other_weights_do_not_find_those_vectors(rows, seqlab):
    framework.train([*PROBE, "data.label=pet"])
    tuned = ["init=encoder", *PROBE[2:], "data.label=pet", "trainer.max_steps=2", "run_dir=tuned"]
    framework.train(tuned)
    assert encoded(seqlab("train", PROBE[0], "init=tuned", *PROBE[2:], "data.label=pet")) == 160


def test_it_is_a_run_like_any_other(rows, seqlab):
    seqlab("train", *PROBE[:-1], "data.label=pet", "run_dir=run")
    seqlab("report", "run")
    seqlab("export", "run", "shipped")
    ours, exported = (json.loads(seqlab("predict", folder, "the cat", "--json").out) for folder in ("run", "shipped"))
    assert exported["probabilities"] == pytest.approx(ours["probabilities"], abs=1e-3)
    assert [token["token"] for token in framework.load("run").explain("the cat")["tokens"]] == ["the", "cat"]


def test_pairs_bring_a_class_together_where_the_frozen_encoder_does_not(rows):
    common = [*PROBE[1:], "data.label=pet", "data.test_share=0.3"]
    frozen = framework.train([PROBE[0], *common])
    tuned = framework.train(
        [
            "model=setfit",
            *common,
            "optimizer.pair_epochs=60",
            "optimizer.pair_lr=3e-3",
            "encoder.dropout=0",
            "encoder.attention_dropout=0",
            "embedding.dropout=0",
        ]
    )
    assert tuned.metrics["test/accuracy"] > frozen.metrics["test/accuracy"] + 0.1
    assert framework.load(tuned).evaluate()["test/loss"] == pytest.approx(tuned.metrics["test/loss"], rel=1e-3)


def test_a_trained_model_of_images_is_probed_with_its_own_pooling(trained):
    source = trained("model=lstm data=shapes data.examples=80 head.pooling=max encoder.width=8")
    run = framework.train(["model=linear_probe", f"init={source.dir}", "data=shapes", "data.examples=80"])
    assert run.config["head"]["pooling"] == "max"
    assert framework.load(run).evaluate()["test/loss"] == pytest.approx(run.metrics["test/loss"], rel=1e-3)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["init=null"], "no encoder of its own"),
        (["trainer.precision=bf16-mixed"], "has no effect"),
        (["optimizer.lr=0.1"], "no such option"),
        (["head.hidden=8"], "no use for head.hidden"),
        (["optimizer.pair_epochs=1"], "not in `freeze`"),
        (["task=tag"], "has no linear probe"),
    ],
)
def test_what_it_would_ignore_is_refused(rows, overrides, cause):
    with pytest.raises(ConfigError, match=cause):
        framework.train([*PROBE, "data.label=pet", *overrides])
