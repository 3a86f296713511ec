"""Every model file, on every task and kind of input that it accepts, through every job, with nothing turned off.

By default each model, and each pair of a task and an input, is tried at least once. `make test-matrix` tries every
combination, which takes hours.
"""

import json
import math
import os
import random
import re
import shlex
from collections import Counter
from functools import cache
from itertools import product
from pathlib import Path

import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from framework import ConfigError
from framework.config.catalog import config_files
from framework.config.composition import plan
from framework.core.registry import components

WHOLE_MATRIX = bool(os.environ.get("SEQLAB_TEST_MATRIX"))
MODELS = [name for name in config_files("model") if name not in ("linear_probe", "setfit")]  # They need init=.
TASKS = [name for name, task in components("task").items() if task.__module__.startswith("framework.")]
TEXT = "red cat 小猫 runs"

# For each kind of input, its data and one input. The labels are digits, which serve as classes, numbers and texts.
TABLE = "data=table data.train=rows.csv data.label=label"
SERIES = "data=series data.train=steps.csv data.id=id data.time=day data.target=value"
INPUTS = {
    "text": (f"{TABLE} data.text=text", [TEXT]),
    "two_texts": (f"{TABLE} data.text=[text,second]", ["--input", "new.csv"]),
    "columns": (f"{TABLE} data.numeric=age data.categorical=plan", ["--input", "new.csv"]),
    "text_and_columns": (f"{TABLE} data.text=text data.numeric=age", ["--input", "new.csv"]),
    "image": ("data=image_folder data.train=images data.size=16", ["images/1/0.png"]),
    "series": (f"{SERIES} data.label=label", ["--input", "new_steps.csv"]),
}
# The data of tasks that need another kind of target.
TARGETS = {
    ("tag", "text"): "data=conll data.train=tags.conll",
    ("translate", "text"): "data=pairs data.train=pairs.tsv data.max_length=12",
    ("complete", "text"): "data=pairs data.train=pairs.tsv data.max_length=24",
    ("language_model", "text"): "data=corpus data.train=prose.txt data.max_length=24",
    ("pretrain", "text"): "data=corpus data.train=prose.txt data.max_length=24",
    ("pretrain", "text_and_columns"): f"{INPUTS['text_and_columns'][0]} task.next_sentence=false",
    ("forecast", "series"): f"{SERIES} data.horizon=2 data.lookback=16",
}
CASES = list(product(TASKS, INPUTS))
NARROW = "embedding.width=16 encoder.width=16 encoder.layers=1 encoder.heads=2 encoder.feed_forward=16"
SIZES = {
    "bert_base": NARROW,
    "vit_base": NARROW,
    "transformer_base": f"{NARROW} decoder.width=16 decoder.layers=1 decoder.heads=2 decoder.feed_forward=16",
}


@pytest.fixture(autouse=True)
def _files():
    chance = random.Random(0)
    words = "red green blue cat dog bird runs sleeps 小猫 小狗".split()
    rows = [chance.choices(words, k=chance.randint(3, 6)) for _ in range(30)]
    table = [
        f"{' '.join(row)},{' '.join(row[1:])},{chance.randint(18, 80)},{chance.choice('abc')},{n % 2 + 1}\n"
        for n, row in enumerate(rows)
    ]
    steps = [f"s{n},{day},{chance.random():.2f},{n % 2 + 1}\n" for n in range(12) for day in range(40)]
    files = {
        "rows.csv": ["text,second,age,plan,label\n", *table],
        "new.csv": ["text,second,age,plan\n", f"{TEXT},blue dog,33,a\n"],
        "steps.csv": ["id,day,value,label\n", *steps],
        "new_steps.csv": ["id,day,value,label\n", *steps[:40]],
        "tags.conll": ["".join(f"{w}\t{'B-PET' if w in words[3:6] else 'O'}\n" for w in row) + "\n" for row in rows],
        "pairs.tsv": [f"{' '.join(row)}\t{' '.join(row[:1:-1])}\n" for row in rows],
        "prose.txt": [f"{' '.join(row).capitalize()}.\n" + "\n" * (n % 3 == 2) for n, row in enumerate(rows * 2)],
    }
    for name, lines in files.items():
        Path(name).write_text("".join(lines), encoding="utf-8")
    for label, number in product("12", range(15)):
        Path("images", label).mkdir(parents=True, exist_ok=True)
        Image.frombytes("RGB", (16, 16), chance.randbytes(768)).save(f"images/{label}/{number}.png")


def overrides(model, task, kind):
    data = TARGETS.get((task, kind), INPUTS[kind][0])
    if task == "multilabel":
        data = data.replace(TABLE, TABLE.replace("data.label=", "data.labels="))
    return f"model={model} task={task} {data} {SIZES.get(model, '')} trainer.max_steps=2".split()


@cache
def refusal(model, case):
    """What seqlab raises for a combination before it trains, or None if it accepts it."""
    try:
        plan(overrides(model, *case))
    except Exception as error:
        return error
    return None


@cache
def covering():
    """Few combinations, among which is each model, and each case that `stack`, the model for any task, accepts."""
    chosen = []
    for case in (case for case in CASES if not refusal("stack", case)):
        uses = Counter(model for model, _ in chosen)
        chosen.append((next(m for m in sorted(MODELS, key=uses.__getitem__) if not refusal(m, case)), case))
    for model in sorted(set(MODELS) - {model for model, _ in chosen}):
        uses = Counter(case for _, case in chosen)
        if case := next((case for case in sorted(uses, key=uses.__getitem__) if not refusal(model, case)), None):
            chosen.append((model, case))
    return chosen


def train(seqlab, run, model, task, kind):
    """Train with the logger on, and type what seqlab then advises."""
    done = seqlab("train", *overrides(model, task, kind), f"run_dir={run}")
    advice = [shlex.split(line) for line in re.findall(r"^ +((?:seqlab|tensorboard) .*)", done.err, re.MULTILINE)]
    assert {"predict", "--logdir"} <= {words[1] for words in advice}, done.err
    placeholders = {"some text": TEXT, "IMAGE": "images/1/0.png", "TABLE": INPUTS[kind][1][-1]}
    for program, *words in advice:
        if program == "tensorboard":  # It would serve for ever, so only its reader is run.
            (events,) = {path.parent for path in Path(words[-1]).rglob("events.out.tfevents.*")}
            assert "val/loss" in EventAccumulator(str(events)).Reload().Tags()["scalars"]
        else:
            printed = seqlab(*(placeholders.get(word, word) for word in words)).out
            assert printed or words[0] != "predict"


def use(seqlab, run, task, kind):
    """Take the run through the other jobs."""
    given = ["red [MASK] 小猫 runs"] if task == "pretrain" else INPUTS[kind][1]

    def answers(*command):
        return [json.loads(line) for line in seqlab(*command, "--json").out.splitlines()]

    predictions = answers("predict", run, *given)
    assert predictions and all("prediction" in prediction for prediction in predictions)

    (scores,) = answers("evaluate", run, "--split", "val")
    recorded = json.loads(Path(run, "metrics.json").read_text("utf-8"))
    assert math.isfinite(scores["val/loss"]) and scores["val/loss"] == pytest.approx(recorded["val/loss"], rel=1e-3)

    seqlab("report", run)
    assert "<img" in Path(run, "report.html").read_text("utf-8")

    if task == "pretrain":
        assert "no single prediction to explain" in seqlab("explain", run, *given, status=2).err
    else:
        (explanation,) = answers("explain", run, *given, "--output", f"{run}.png")
        assert explanation["target"] and Image.open(f"{run}.png").width > 100

    seqlab("export", run, f"{run}_export")
    assert [p.keys() for p in answers("predict", f"{run}_export", *given)] == [p.keys() for p in predictions]
    split = "train" if Path(run, "validated").exists() else "val"  # After a refit, those are of another model.
    (ours,), (exported,) = (answers("evaluate", folder, "--split", split) for folder in (run, f"{run}_export"))
    assert exported[f"{split}/loss"] == pytest.approx(ours[f"{split}/loss"], rel=1e-3)


def test_every_task_and_kind_of_input_is_accepted_by_some_model():
    assert {task for _, (task, _) in covering()} == set(TASKS)
    assert {kind for _, (_, kind) in covering()} == set(INPUTS) >= set(components("input"))
    assert {case for _, case in covering()} >= set(TARGETS)


@pytest.mark.parametrize("model", MODELS if WHOLE_MATRIX else ["stack", "resnet"])
def test_a_refusal_is_a_config_error(model):
    errors = {case: error for case in CASES if (error := refusal(model, case))}
    assert errors and {case: error for case, error in errors.items() if not isinstance(error, ConfigError)} == {}


@pytest.mark.parametrize("model", MODELS)
def test_a_model_goes_through_every_job(seqlab, subtests, model):
    cases = CASES if WHOLE_MATRIX else [case for chosen, case in covering() if chosen == model]
    accepted = [case for case in cases if not refusal(model, case)]
    assert accepted
    for task, kind in accepted:
        with subtests.test(task=task, input=kind):
            train(seqlab, f"{task}_{kind}", model, task, kind)
            use(seqlab, f"{task}_{kind}", task, kind)
