"""The made-up tasks test what they say: without the order of the words, only chance is left."""

import random
from collections import Counter

import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import framework
from framework.config.composition import plan
from framework.store.migrations import migrate_config
from framework.tasks import build_task

BLIND = "model=transformer_encoder embedding.positions=none embedding.width=32 encoder.width=32 encoder.layers=1"
QUICK = "trainer.max_steps=150 trainer.logger=false data.examples=2000 data.test_share=0.4 optimizer.lr=5e-3"


def rows(overrides, split="train"):
    return list(build_task(plan(overrides.split()).config).reader.read_split(split))


@pytest.mark.parametrize(("data", "expected"), [("recall", 0.25), ("keyword", 1.0)])
def test_counts_of_words_and_pairs_find_a_keyword_and_nothing_in_recall(data, expected):
    train, test = ([(e.texts[0], e.target) for e in rows(f"data={data}", split)] for split in ("train", "test"))
    bag = make_pipeline(CountVectorizer(token_pattern=r"\w+", ngram_range=(1, 2)), LogisticRegression(max_iter=300))
    assert bag.fit(*zip(*train, strict=True)).score(*zip(*test, strict=True)) == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize("distance", [0, 7])
def test_the_label_of_recall_stands_at_its_distance(distance):
    for example in rows(f"data=recall data.examples=50 data.distance={distance}"):
        assert example.texts[0].split()[-1 - distance] == example.target


@pytest.mark.parametrize(
    ("data", "metric", "chance"),
    [
        ("recall", "accuracy", 0.25),
        ("parity", "accuracy", 0.5),
        ("associations data.pairs=8", "accuracy", 0.125),
        ("copy decoder=transformer decoder.width=32 decoder.layers=1 task.beam=1", "exact_match", 0.0),
    ],
)
def test_a_model_that_is_blind_to_order_scores_at_chance(data, metric, chance):
    run = framework.train(f"{BLIND} {QUICK} data={data}".split())
    assert run.metrics[f"test/{metric}"] == pytest.approx(chance, abs=0.05)


def test_only_the_questions_of_associations_are_scored():
    data = "data=associations data.pairs=4 data.examples=300"
    run = framework.train(f"model=gru encoder.width=8 {data} trainer.max_steps=30 trainer.logger=false".split())
    test, model = rows(data, "test"), framework.load(run)
    answers = model.predict([example.words for example in test])
    right = Counter(a["tags"][n] == e.target[n] for a, e in zip(answers, test, strict=True) for n in range(-4, 0))
    assert run.metrics["test/accuracy"] == pytest.approx(right[True] / right.total())
    assert model.task.baselines(model.task.reader)["each word's commonest tag"]["test/accuracy"] < 0.2


def test_a_stored_run_keeps_the_rows_that_it_had():
    config = plan(["data=recall", "data.examples=9"]).config
    del config["data"]["distractors"]
    rng, expected = random.Random(0), []
    for _ in range(9):  # As formats 1 and 2 drew them.
        colour, before = rng.choice(["red", "green", "blue", "yellow"]), rng.randint(3, 8)
        letters = rng.choices("abcdefghijklmnop", k=before + 10)
        expected.append(" ".join([*letters[:before], colour, *letters[before:]]))
    assert [e.texts[0] for e in build_task(migrate_config(config, 2)).reader.generate()] == expected
