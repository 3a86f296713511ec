"""What a user with a few hundred labelled rows gets by default."""

import csv
import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

import framework
from framework.core.errors import ConfigError
from framework.core.inputs import TextInput
from framework.nn import set_fast
from framework.nn.embeddings.tf_idf import TfIdfEmbedding
from framework.nn.encoders import BagEncoder
from framework.serving.app import create_app
from framework.serving.requests import Limits
from framework.text.ngrams import NgramTokenizer

TABLE = "data=table data.train=train.csv data.text=text data.label=label trainer.logger=false".split()


def made_up(rows, seed, noise=0.0):
    """Each of twelve classes has three stems, which come with any ending. Most whole words are therefore new."""
    rng, stems = random.Random(seed), random.Random(0)
    own = [["".join(stems.choices("bdfgklmnprst" + "aeiou" * 2, k=5)) for _ in range(3)] for _ in range(12)]
    found = []
    for label in (row % 12 for row in range(rows)):
        words = [
            rng.choice(own[label]) + "".join(rng.choices("xyzw", k=3)),
            *rng.choices(["my", "the", "is", "a"], k=4),
        ]
        found.append((" ".join(rng.sample(words, 5)), f"c{rng.randrange(12) if rng.random() < noise else label}"))
    return found


def write(name, rows):
    with open(name, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])


@pytest.mark.parametrize("rows", [48, 240])
def test_the_default_matches_tf_idf_of_words_and_characters(rows, seqlab):
    train, test = made_up(rows, 1), made_up(600, 2)
    write("train.csv", train), write("test.csv", test)
    features = make_union(TfidfVectorizer(ngram_range=(1, 2)), TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)))
    script = make_pipeline(features, LogisticRegression(C=30)).fit(*zip(*train, strict=True))
    said = seqlab("train", *TABLE, "data.test=test.csv", "run_dir=run").err
    ours = json.loads(Path("run/metrics.json").read_text())["test/accuracy"]
    assert ours >= script.score(*zip(*test, strict=True)) - 0.02 > 0.5
    assert "TF-IDF, linear" in said and "majority class" in said


def test_the_weights_of_words_are_scikit_learns():
    texts = ["the cat sat", "the dog", "a cat ran far", "the end"]
    tokenizer = NgramTokenizer(min_count=1, order=1)
    tokenizer.fit(texts)
    embedding = TfIdfEmbedding(TextInput(tokenizer.tokens, 9, idf=tokenizer.idf), False, width=len(tokenizer.tokens))
    embedding.eval().table.data.copy_(torch.eye(len(tokenizer.tokens)))
    theirs = TfidfVectorizer(token_pattern=r"\w+").fit(texts)
    ours = BagEncoder(1)(*embedding({"tokens": torch.tensor([[*tokenizer.encode(texts[2]), 0]])})).summary[0]
    columns = [tokenizer.tokens.index(word) for word in theirs.get_feature_names_out()]
    assert ours[columns].tolist() == pytest.approx(theirs.transform(texts[2:3]).toarray()[0], abs=1e-6)


@given(st.lists(st.text("ab 好#", max_size=12), min_size=1, max_size=5), st.text("abc 好#", max_size=12))
def test_the_fast_path_of_tf_idf_equals_its_definition(texts, other):
    tokenizer = NgramTokenizer(min_count=1, characters=[2, 3])
    tokenizer.fit(texts)
    text = TextInput(tokenizer.tokens, 99, idf=tokenizer.idf, parts=tokenizer.parts)
    embedding, found = TfIdfEmbedding(text, False, width=3, init_std=1.0).eval(), []
    for fast in (True, False):
        vectors, _ = set_fast(embedding, fast)({"tokens": torch.tensor([[2, *tokenizer.encode(other), 0]])})
        found.append([vectors, *torch.autograd.grad(vectors.square().sum(), embedding.table)])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """Three labels in ten are drawn at random."""
    folder = tmp_path_factory.mktemp("noisy")
    write(folder / "train.csv", made_up(900, 1, 0.3)), write(folder / "test.csv", made_up(1200, 2, 0.3))
    files = [f"data.train={folder}/train.csv", f"data.test={folder}/test.csv", f"run_dir={folder}/run"]
    return framework.train([*TABLE, *files])


def test_probabilities_are_as_high_as_the_answers_are_right(noisy):
    texts, labels = zip(*made_up(1200, 2, 0.3), strict=True)
    lines = framework.load(noisy).predict(texts)
    right = np.mean([line["prediction"] == label for line, label in zip(lines, labels, strict=True)])
    assert np.mean([max(line["probabilities"].values()) for line in lines]) == pytest.approx(right, abs=0.08)


def test_a_model_abstains_by_every_route(noisy, seqlab):
    texts = [made_up(1, 2)[0][0], "the is my"]
    model = framework.load(noisy)
    plain = model.predict(texts)
    level = np.mean([max(line["probabilities"].values()) for line in plain])
    expected = [plain[0], plain[1] | {"prediction": None}]
    assert model.predict(texts, min_probability=level) == expected
    printed = seqlab("predict", noisy.dir, *texts, "--min-probability", level, "--json").out
    assert [json.loads(line) for line in printed.splitlines()] == expected
    assert seqlab("predict", noisy.dir, *texts, "--min-probability", level).out == "c0\n\n"
    seqlab("export", noisy.dir, "shipped")
    assert [line["prediction"] for line in framework.load("shipped").predict(texts, min_probability=level)] == [
        "c0",
        None,
    ]
    strict = TestClient(create_app(model, Limits(), min_probability=level), "http://localhost")
    for options, answer in (({}, None), ({"min_probability": 0}, plain[1]["prediction"])):
        assert (
            strict.post("/predict", json={"inputs": texts} | options).json()["predictions"][1]["prediction"] == answer
        )
    assert "No answer" in strict.post("/answer", json={"entries": {"text": texts[1]}}).json()["html"]
    assert "from 0 to 1" in seqlab("predict", noisy.dir, "a", "--min-probability", "50", status=2).err


def test_a_model_without_probabilities_cannot_abstain(run_of):
    with pytest.raises(ConfigError, match="min_probability: this model does not predict labels"):
        framework.load(run_of("translate")).predict("cat", min_probability=0.5)


def test_the_report_lists_labels_that_are_truly_wrong(noisy, seqlab):
    seqlab("report", noisy.dir, "--output", "page.html")
    for table, rows in (("labels", made_up(1200, 2, 0.3)), ("training_labels", made_up(900, 1, 0.3))):
        with open(f"page_files/doubtful_{table}.csv", encoding="utf-8-sig", newline="") as file:
            listed = [(row["input"], row["likelier label"]) for row in csv.DictReader(file)]
        truth = {text: f"c{row % 12}" for row, (text, _) in enumerate(rows)}
        assert len(listed) == 30 and sum(truth[text] == label for text, label in listed) >= 28
    assert Path("page_files/abstention.png").exists()


def test_images_have_a_baseline_that_looks_at_them(seqlab):
    said = seqlab("train", "data=digits", "trainer.max_steps=1", "trainer.logger=false").err
    (line,) = (line for line in said.splitlines() if "pixels, linear" in line)
    assert float(line.split()[-1]) > 0.9


@pytest.mark.parametrize(
    ("rows", "typed", "steps"),
    [(80, [], 10), (640, [], 32), (80, ["data.batch_size=32"], 3), (80, ["trainer.max_steps=99"], 3)],
)
def test_few_rows_get_small_batches(rows, typed, steps):
    data = ["data=keyword", f"data.limit={rows}", "trainer.max_epochs=1", "trainer.logger=false"]
    assert framework.train(["model=gru", "encoder.width=4", *data, *typed]).metrics["steps"] == steps
