"""A student of another model, with unlabelled rows."""

import random
from pathlib import Path

import numpy as np
import pytest

import framework
from framework.core.errors import ConfigError, DataError
from tests.training.recipes import stop_at

WORDS = [f"w{number}" for number in range(40)]
TABLE = "data=table data.text=text trainer.logger=false".split()
TARGETS = {
    "classify": ["data.label=kind"],
    "regress": ["data.label=size", "task=regress"],
    "multilabel": ["data.labels=kinds"],
}


def write(name, words, rows, header="text,kind,size,kinds"):
    rng, lines = random.Random(name), []
    for number in (words[row % len(words)] for row in range(rows)):
        noise = " ".join(rng.choices("abcdefgh", k=4))
        cells = [f"{WORDS[number]} {noise}", "xyz"[number % 3], str(number % 3), ["x", "y", "x;z"][number % 3]]
        lines.append(",".join(cells[: header.count(",") + 1]))
    Path(name).write_text("\n".join([header, *lines]) + "\n", encoding="utf-8")


@pytest.fixture(autouse=True)
def _files():
    """The student's labelled rows have six of the forty words. Only the teacher knows the others."""
    write("all.csv", range(40), 400)
    write("few.csv", range(6), 60)
    write("more.csv", range(40), 400, header="text")


def teacher_for(kind):
    return framework.train([*TABLE, *TARGETS[kind], "data.train=all.csv", "run_dir=teacher"])


def student(kind, *more):
    return [*TABLE, *TARGETS[kind], "data.train=few.csv", "teacher=teacher", *more]


@pytest.mark.parametrize("kind", TARGETS)
def test_a_student_learns_what_only_the_teacher_knows(kind):
    texts = [f"{word} a b c" for word in WORDS[6:]]
    theirs = [line["prediction"] for line in framework.load(teacher_for(kind)).predict(texts)]
    run = framework.train(student(kind, "model=text_cnn", "data.unlabelled=more.csv", "trainer.max_epochs=15"))
    Path("teacher").rename("gone")
    ours = [line["prediction"] for line in framework.load(run).predict(texts)]
    if kind == "regress":
        assert np.corrcoef(ours, theirs)[0, 1] > 0.9
    else:
        assert np.mean([set(a) == set(b) for a, b in zip(ours, theirs, strict=True)]) > 0.9


def test_it_learns_the_probabilities_and_not_only_the_answers():
    Path("all.csv").write_text("text,kind\n" + "".join(f"maybe,{'xxxy'[n % 4]}\nsure,z\n" for n in range(100)))
    Path("few.csv").write_text("text,kind\n" + "".join(f"w{n},{'xyz'[n % 3]}\n" for n in range(12)))
    Path("more.csv").write_text("text\n" + "maybe\n" * 200)
    theirs = framework.load(teacher_for("classify")).predict("maybe")[0]["probabilities"]
    run = framework.train(student("classify", "data.unlabelled=more.csv", "task.temperature_scaling=false"))
    assert 0.1 < theirs["y"] < 0.4
    assert framework.load(run).predict("maybe")[0]["probabilities"] == pytest.approx(theirs, abs=0.08)


def test_held_out_rows_are_not_learned_from_the_unlabelled_file_and_the_teachers_rows_count_as_seen(seqlab):
    teacher_for("classify")
    said = seqlab("train", *student("classify", "model=lstm", "data.unlabelled=few.csv", "trainer.max_steps=1")).err
    assert "left out 60 rows" in said and "(45 examples)" in said
    run = framework.train(student("classify", "data.test=all.csv", "trainer.max_steps=1"))
    assert run.metrics["test/seen_rows"] == 400


def test_a_stopped_student_resumes_unless_its_teacher_has_changed():
    teacher_for("classify")
    stop_at(2, student("classify", "data.unlabelled=more.csv", "trainer.max_steps=4", "run_dir=run"))
    whole = Path("more.csv").read_text()
    Path("more.csv").write_text(whole + "another\n")
    with pytest.raises(DataError, match=r"data\.unlabelled: .* has changed"):
        framework.resume("run")
    Path("more.csv").write_text(whole)
    assert framework.resume("run").status == "done"


def test_a_teacher_with_another_job_is_refused():
    teacher_for("regress")
    with pytest.raises(ConfigError, match="teacher: that model learned from a number"):
        framework.train(student("classify"))
    with pytest.raises(ConfigError, match="nothing labels these rows"):
        framework.train([*TABLE, "data.label=kind", "data.train=few.csv", "data.unlabelled=more.csv"])
