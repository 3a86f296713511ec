"""Entities, from a user's file to offsets in raw text."""

import json
import random
import shutil
from pathlib import Path

import pytest
import torch

import framework
from framework.core.arrays import as_tensors
from framework.core.errors import ConfigError
from framework.data import Example

RELEASE = Path(__file__).parents[1] / "compatibility/release_1"
NAMES = {"PER": ["Mira Oda", "Tobin", "Ansel van Elm"], "LOC": ["Velden", "Norby", "Port Kasa"]}
SMALL = "model=bidirectional_rnn encoder.width=16 optimizer.lr=0.03"


def note(draw):
    text, spans = "", []
    for part in draw.choice(
        ["PER| flew to |LOC|.", "In |LOC|, we met |PER|.", "PER| flew to |LOC|, and |PER| to |LOC|."]
    ).split("|"):
        name = draw.choice(NAMES.get(part, [part]))
        spans += [[len(text), len(text + name), part]] * (part in NAMES)
        text += name
    return {"text": text, "label": spans}


NOTES = [note(random.Random(seed)) for seed in range(80)]


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    path = tmp_path_factory.mktemp("notes") / "notes.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in NOTES), encoding="utf-8")
    return path


@pytest.fixture
def finder(trained, notes):
    """Its windows are shorter than most sentences."""
    return trained(f"{SMALL} data=spans data.train={notes} head=crf data.max_length=18", steps=40)


@pytest.fixture
def beginner(trained, notes):
    return trained(
        f"{SMALL} data=spans data.train={notes} tokenizer=char embedding=spelled data.max_length=18", steps=4
    )


def spans_of(prediction):
    return [[entity["start"], entity["end"], entity["label"]] for entity in prediction["entities"]]


def test_the_manual_runs_as_written(follow, notes, capsys):
    shutil.copy(notes, ".")
    quick = ["trainer.max_steps=30", "trainer.logger=false", "encoder.width=16", "optimizer.lr=0.03"]
    inspected, _, evaluated, predicted, *_ = follow("docs/entities.md", quick).values()
    assert "scheme: BIO" in inspected and "val/entity_f1" in evaluated and "B-PER" not in evaluated
    assert [entity["text"] for entity in json.loads(predicted)["entities"]] == ["Tobin", "Velden", "Mira Oda", "Norby"]
    assert capsys.readouterr().out == "PER Tobin\nLOC Velden\n"


def test_entity_f1_picks_the_best_model(finder):
    assert (finder.record["monitor"], finder.metrics["val/entity_f1"]) == ("val/entity_f1", 1)


def test_offsets_hold_in_a_text_of_many_windows(finder):
    text, spans = "\t ", []
    for row in NOTES * 3:
        spans += [[len(text) + start, len(text) + end, label] for start, end, label in row["label"]]
        text += row["text"] + " \n"
    long, empty, words = framework.load(finder).predict([text, "", ["Mira", "Oda", "flew", "to", "Norby", "."]])
    assert spans_of(long) == spans
    assert all(text[entity["start"] : entity["end"]] == entity["text"] for entity in long["entities"])
    assert (spans_of(empty), spans_of(words)) == ([], [[0, 8, "PER"], [17, 22, "LOC"]])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("run", ["finder", "beginner"])
def test_scores_equal_seqevals_with_long_sentences_and_unseen_tags(seqlab, request, run):
    metrics, folder = pytest.importorskip("seqeval.metrics"), request.getfixturevalue(run).dir
    words = "Ansel van Elm flew to Port Kasa Bank , and Mira Oda to Norby .".split()
    tags = "B-PER I-PER E-PER O O B-ORG I-ORG I-ORG O O B-PER I-PER O B-LOC O".split()
    sentences = [((words * 4)[first:last], (tags * 4)[first:last]) for first in (0, 3, 10) for last in (12, 15, 60)]
    Path("test.conll").write_text("\n".join("".join(map("{} {}\n".format, *pair)) for pair in sentences))
    scores = json.loads(seqlab("evaluate", folder, "data=conll", "data.test=test.conll", "--json").out)
    true = [tags for _, tags in sentences]
    predicted = [found["tags"] for found in framework.load(folder).predict([words for words, _ in sentences])]
    assert scores["test/accuracy"] == pytest.approx(metrics.accuracy_score(true, predicted))
    for name in ("f1", "precision", "recall"):
        assert scores[f"test/entity_{name}"] == pytest.approx(getattr(metrics, f"{name}_score")(true, predicted))
    report = metrics.classification_report(true, predicted, output_dict=True)
    assert {row["label"]: row["f1"] for row in scores["by_class"]} == pytest.approx(
        {label: report[label]["f1-score"] for label in ("LOC", "ORG", "PER")}
    )


@pytest.mark.parametrize("run", ["finder", "beginner"])
def test_no_impossible_transition_is_predicted(request, run):
    model = framework.load(request.getfixturevalue(run))
    with torch.no_grad():
        model.module.head.output.bias[model.task.labels.find("I-PER")] += 100
    (found,) = model.predict(["to " * 40])
    assert found["tags"] == ["B-PER"] + ["I-PER"] * 39


def test_unknown_words_differ_by_their_spelling(beginner):
    model = framework.load(beginner, device="cpu")
    rows = [model.task.encode(Example(words=(word,), target=("O",)))[0] for word in ("ЖЖ", "ЩЩ")]
    batch = as_tensors(model.task.stack(rows))
    vectors, _ = model.module.embedding(batch)
    assert torch.equal(*batch["tokens"]) and not torch.allclose(*vectors)


def test_frames_and_tables_are_read_by_their_text_column(seqlab, finder, notes):
    frame = pytest.importorskip("pandas").DataFrame(NOTES[:9])
    model, expected = framework.load(finder), [row["label"] for row in NOTES]
    assert list(map(spans_of, model.predict(frame))) == expected[:9]
    assert model.evaluate(frame)["test/entity_f1"] == 1
    lines = seqlab("predict", finder.dir, "--input", notes, "--json").out.splitlines()
    assert [spans_of(json.loads(line)) for line in lines] == expected


def test_parts_of_speech_are_no_entities(seqlab):
    Path("a.conll").write_text("".join(f"Oh INTJ\nthe DET\ncat{number} NOUN\n\n" for number in range(20)))
    settings = [
        *SMALL.split(),
        "data=conll",
        "data.train=a.conll",
        "head=crf",
        "trainer.max_steps=1",
        "trainer.logger=false",
    ]
    run = framework.train(settings)
    assert run.record["monitor"] == "val/accuracy" and "val/entity_f1" not in run.metrics
    assert "entities" not in framework.load(run).predict("Oh the cat1")[0]
    with pytest.raises(ConfigError, match="monitor: there is no entity_f1"):
        framework.train([*settings, "monitor=entity_f1"])


def test_a_crf_is_refused_for_a_task_that_writes(seqlab):
    Path("a.txt").write_text("abc " * 99)
    assert (
        "needs task=tag" in seqlab("train", "model=lstm", "data=corpus", "data.train=a.txt", "head=crf", status=2).err
    )


@pytest.mark.parametrize("sweeper", ["grid", "optuna"])
def test_a_sweep_is_ranked_by_entity_f1(seqlab, notes, no_report, sweeper):
    search = [f"hydra/sweeper={sweeper}", *["hydra.sweeper.n_trials=2"] * (sweeper == "optuna"), "run_dir=sweep"]
    data = ["data=spans", f"data.train={notes}", "trainer.max_steps=1", "trainer.logger=false"]
    said = seqlab("train", "-m", "model=lstm", "head=token,crf", *data, *search)
    assert "ranked by val/entity_f1" in said.out + said.err and "val/accuracy" not in said.err


def test_a_first_release_tagger_cuts_raw_text_into_characters():
    (found,) = framework.load(RELEASE / "characters").predict("王芳去了北京。")
    assert found["prediction"] == "B-PER E-PER O O B-LOC E-LOC O"
    assert spans_of(found) == [[0, 2, "PER"], [4, 6, "LOC"]]


def test_a_first_release_run_keeps_its_monitor_and_its_decoding(seqlab):
    shutil.copytree(RELEASE / "characters", "run")
    shutil.copy(RELEASE / "characters.bmes", ".")
    for steps in (62, 64):
        said = seqlab("resume", "run", f"trainer.max_steps={steps}").err
        assert (
            f"step {steps}/{steps}" in said
            and "val/entity_f1" not in said.partition(f"step {steps}/")[2].splitlines()[0]
        )
    assert framework.load("run").task.scheme.name is None
