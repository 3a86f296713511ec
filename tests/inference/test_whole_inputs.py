"""All of a long input counts, an empty one gets no label, and what a model cannot use is said, by every route."""

import csv
import json
import random
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

import framework
from framework.serving.app import create_app
from framework.serving.requests import Limits
from framework.text.windows import split_evenly

GOOD, BAD, PLAIN = "great lovely fresh".split(), "awful cold stale".split(), "the soup fish was and table".split()


def review(words, chance):
    return " ".join(chance.sample([*chance.choices(words, k=2), *chance.choices(PLAIN, k=4)], 6)) + "."


@pytest.fixture(scope="module")
def reviews(tmp_path_factory):
    chance, path = random.Random(0), tmp_path_factory.mktemp("reviews") / "reviews.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["review", "town", "label", "stars", "topics"])
        for number in range(400):
            text, town = review(GOOD if number % 2 else BAD, chance), chance.choice(["North", "South"])
            topics = ";".join(word for word in ("soup", "fish") if word in text)
            writer.writerow([text, town, "good" if number % 2 else "bad", 1 + 4 * (number % 2), topics])
    return path


@pytest.fixture(scope="module")
def train(trained, reviews):
    return lambda more: trained(f"model=text_cnn data=table data.train={reviews} data.text=review {more}", 150)


def mostly_bad():
    chance = random.Random(1)
    return " ".join(review(GOOD if number < 40 else BAD, chance) for number in range(310))


def test_all_of_a_long_text_counts_by_every_route(seqlab, train):
    run, text = train("data.label=label"), mostly_bad()
    model = framework.load(run)
    (whole,), (start,) = model.predict(text), model.predict(text[:1000])
    assert (whole["prediction"], start["prediction"]) == ("bad", "good") and "notices" not in whole
    assert seqlab("predict", run.dir, text).out == "bad\n"
    seqlab("export", run.dir, "shipped")
    server = TestClient(create_app(framework.load("shipped"), Limits()), "http://localhost")
    (served,) = server.post("/predict", json={"inputs": [text]}).json()["predictions"]
    assert served["probabilities"] == pytest.approx(whole["probabilities"], abs=1e-5)
    Path("long.csv").write_text(f"review,label\n{text},bad\ngreat soup.,good\n{text},good\n")
    expected = -np.log([*whole["probabilities"].values(), model.predict("great soup.")[0]["probabilities"]["good"]])
    for scored in (model, framework.load("shipped")):
        scores = scored.evaluate("long.csv")
        assert (scores["test/accuracy"], scores["test/loss"]) == pytest.approx((2 / 3, expected.mean()), rel=1e-3)
    assert [token["token"] for token in model.explain(text[:2000])["tokens"]].count(".") == text[:2000].count(".")


def test_a_number_is_that_of_the_whole_text_and_a_label_may_stand_anywhere(train):
    assert framework.load(train("task=regress data.label=stars")).predict(mostly_bad())[0]["prediction"] < 2.5
    topics = framework.load(train("data.labels=topics"))
    filler = "the table was cold. " * 300
    assert [found["prediction"] for found in topics.predict([filler, filler + "the fish was cold."])] == [[], ["fish"]]


def test_an_end_that_was_asked_for_is_read_alone_and_says_so(seqlab, train):
    run = train("data.label=label data.keep=head")
    (found,) = framework.load(run).predict(mostly_bad())
    assert found["prediction"] == "good" and found["notices"] == ["The model read only the first 254 of 2,170 tokens."]
    assert "Input 2: The model read only" in seqlab("predict", run.dir, "great", mostly_bad()).err


def test_an_empty_input_gets_no_answer(seqlab, train):
    run = train("data.label=label")
    found = framework.load(run).predict(["", " \t\u200b", "great soup"])
    assert [one["prediction"] for one in found] == [None, None, "good"]
    assert "empty" in found[0]["notices"][0] and found[0]["probabilities"] == {"bad": 0.5, "good": 0.5}
    assert seqlab("predict", run.dir, stdin="great soup\n\nawful\n").out == "good\n\nbad\n"
    assert framework.load(train("task=regress data.label=stars")).predict("")[0]["prediction"] is None
    assert framework.load(train("data.labels=topics")).predict("")[0]["prediction"] == []


def test_a_category_is_found_in_any_case_and_an_unknown_one_is_named(seqlab, train):
    run = train("data.label=label data.categorical=town")
    Path("new.csv").write_text(
        "review,town\nsoup,North\nsoup, NORTH\nsoup,Ｎorth\nsoup,East\nsoup,\n鱼很好,North\n", "utf-8"
    )
    lines = [json.loads(line) for line in seqlab("predict", run.dir, "--input", "new.csv", "--json").out.splitlines()]
    chances = [line["probabilities"]["good"] for line in lines]
    assert chances[1:3] == pytest.approx([chances[0]] * 2) and chances[3] != pytest.approx(chances[0])
    assert ["notices" in line for line in lines] == [False, False, False, True, False, True]
    assert "'East' of \"town\"" in lines[3]["notices"][0] and "knows no token" in lines[5]["notices"][0]
    seqlab("predict", run.dir, "--input", "new.csv", "--output", "out.csv")
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        assert [row["notices"] for row in csv.DictReader(file)] == [" ".join(x.get("notices", ())) for x in lines]


def test_a_translator_and_a_language_model_say_what_they_did_not_read(trained, run_of):
    assert "read only the first" in framework.load(run_of("translate")).predict("red cat " * 200)[0]["notices"][0]
    model = framework.load(
        trained("model=transformer_lm encoder.layers=1 data=python_docs data.limit=60 data.max_length=24")
    )
    short, long = model.predict(["the", "the list " * 30], max_tokens=2)
    assert "notices" not in short and "read only the last 24" in long["notices"][0]


@pytest.mark.parametrize(
    ("pattern", "names", "gap"),
    [
        (
            "{} flew to {}{}.",
            (["Kel", "Dr. Oda", "Ansa Brel"], ["Norby", "Port Ash"], ["", " again", " last week"]),
            " ",
        ),
        ("{}去了{}{}。", (["王明", "李小红", "赵刚"], ["北京", "上海市"], ["", "开会", "看朋友"]), ""),
    ],
)
def test_a_tagger_of_sentences_finds_the_same_entities_in_a_paragraph(pattern, names, gap):
    chance, rows = random.Random(0), []
    for number in range(120):
        who, where, rest = map(chance.choice, names)
        text = pattern.format(who, where, f"{rest}{gap}{number}")
        rows.append(
            {"text": text, "label": [[0, len(who), "PER"], [text.index(where), text.index(where) + len(where), "LOC"]]}
        )
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    overrides = "model=bidirectional_rnn head=crf data=spans data.train=rows.jsonl encoder.width=16"
    overrides += " trainer.max_steps=80 optimizer.lr=0.02"
    model, texts = framework.load(framework.train(overrides.split())), [row["text"] for row in rows[:20]]
    alone = [(e["text"], e["label"]) for found in model.predict(texts) for e in found["entities"]]
    together = model.predict(gap.join(texts))[0]["entities"]
    assert len(alone) == 40 and [(entity["text"], entity["label"]) for entity in together] == alone
    spans = [[entity["start"], entity["end"], entity["label"]] for entity in together]
    Path("whole.jsonl").write_text(json.dumps({"text": gap.join(texts), "label": spans}) + "\n")
    assert model.evaluate("whole.jsonl")["test/entity_f1"] == 1


def test_a_series_longer_than_training_had_counts_whole():
    chance = np.random.default_rng(0)
    rows = [f"s{n},{n % 2 + chance.normal(0, 0.1):.3f},{n % 2}\n" for n in range(60) for _ in range(8)]
    Path("levels.csv").write_text("id,level,label\n" + "".join(rows))
    data = "task=classify data=series data.train=levels.csv data.id=id data.target=level data.label=label"
    model = framework.load(framework.train(f"model=gru {data} trainer.max_steps=60".split()))
    series = {"id": ["a"] * 80, "level": [1.0] * 70 + [0.0] * 10}
    assert model.predict(series)[0]["prediction"] == "1" and len(model.explain(series)["steps"]) == 80


@given(st.text(st.sampled_from("ab 。.,\n好"), max_size=300), st.integers(2, 12))
def test_pieces_lose_nothing_but_spaces(text, count):
    pieces = split_evenly(text, count)
    assert "".join("".join(pieces).split()) == "".join(text.split()) and len(pieces) <= count


@pytest.fixture(scope="module")
def task(train):
    return framework.load(train("data.label=label data.max_length=16")).task


@given(st.lists(st.lists(st.sampled_from([*GOOD, "好", "x" * 15, "?"]), max_size=90), min_size=1, max_size=2))
def test_windows_fit_and_hold_every_token(task, texts):
    example = task.converter.example(tuple(map(" ".join, texts)))
    windows = task.windows(example)
    assert sum(share for _, share in windows) == pytest.approx(1) and not any(task.text.left_out(w) for w, _ in windows)
    for side, text in enumerate(example.texts):
        assert {word for window, _ in windows for word in window.texts[side].split()} == set(text.split())
