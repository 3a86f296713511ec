"""Off the CPU, batches come in a few shapes, and that changes no result."""

import copy
import random
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from framework.config.composition import plan
from framework.core.arrays import as_tensors
from framework.data.buckets import bucket
from framework.decoding import Search
from framework.nn import set_fast
from framework.tasks import build_task
from framework.tasks.backends import TorchBackend, evaluating
from framework.tasks.evaluation import tally_batches
from framework.tasks.preparation import prepare

NARROW = "embedding.width=8 encoder.width=8"
TABLE = f"data=table data.train=rows.csv data.text=text tokenizer=word {NARROW}"
PAIRS = f"data=pairs data.train=pairs.tsv tokenizer=word {NARROW} encoder.layers=1"
TAGS = f"model=gru data=conll data.train=tags.conll tokenizer=word {NARROW}"
PROSE = f"data=corpus data.train=prose.txt {NARROW} encoder.layers=1"
TEXT_TASKS = {
    "classify": f"model=lstm {TABLE} data.label=label data.numeric=size",
    "long_texts": f"model=gru {TABLE} data.label=label data.max_length=30",
    "regress": f"model=text_cnn {TABLE} task=regress data.label=size",
    "multilabel": f"model=gru {TABLE} data.labels=words",
    "tag": TAGS,
    "entities": f"{TAGS} head=crf",
    "translate": f"model=transformer {PAIRS} decoder.width=8 decoder.layers=1",
    "complete": f"model=llama {PAIRS}",
    "pretrain": f"model=bert task=pretrain {PROSE} tokenizer.vocab_size=80",
}
RECIPES = {
    **{name: f"{recipe} data.batch_size=4" for name, recipe in TEXT_TASKS.items()},
    **{f"{name} by tokens": f"{recipe} data.batch_tokens=330" for name, recipe in TEXT_TASKS.items()},
    "series": "model=gru task=classify data=series data.train=waves.csv data.id=id data.label=label "
    "data.target=level data.batch_size=4 encoder.width=8",
    "language_model": f"model=gru {PROSE} data.max_length=20",
    "forecast": "model=gru data=sales data.steps=120 encoder.width=8",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Files whose rows have from 1 to 44 words."""
    folder, chance = tmp_path_factory.mktemp("ragged"), random.Random(0)
    words = "red green blue black white cat dog bird fish horse runs sleeps".split()
    rows = [chance.choices(words, k=chance.randint(1, 44)) for _ in range(400)]
    files = {
        "rows.csv": "text,label,size,words\n"
        + "".join(f"{' '.join(r)},{len(r[0]) > 3},{chance.random()},{';'.join(sorted({*r[:4]}))}\n" for r in rows),
        "pairs.tsv": "".join(f"{' '.join(r)}\t{' '.join(r[chance.randint(0, len(r) // 4) :])}\n" for r in rows),
        "tags.conll": "".join("".join(f"{w}\t{'B-PET' if w == 'cat' else 'O'}\n" for w in r) + "\n" for r in rows),
        "prose.txt": "".join(f"{' '.join(r).capitalize()}.\n" + "\n" * (n % 5 == 4) for n, r in enumerate(rows)),
        "waves.csv": "id,label,level\n"
        + "".join(f"{n},{'ab'[n % 2]},{chance.random()}\n" for n, r in enumerate(rows) for _ in range(len(r) + 1)),
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(scope="module", params=RECIPES)
def prepared(request, folder):
    overrides = RECIPES[request.param].replace("data.train=", f"data.train={folder.as_posix()}/").split()
    task = build_task(plan(overrides).config)
    return task, prepare(task).splits


def shapes(batches):
    return {tuple(values.shape for values in batch.values()) for batch in batches}


def test_training_meets_few_shapes(prepared):
    (task, splits), batches = prepared, []
    for rng in map(np.random.default_rng, range(4)):
        batches += [task.collate(splits["train"], item, rng) for item in task.plan(splits["train"], rng)]
    before, after = len(shapes(batches)), len(shapes(map(task.in_few_shapes, batches)))
    assert after <= 2 or after <= min(16, before * 2 / 3), (before, after)


def test_padding_changes_no_loss_or_gradient(prepared):
    (task, splits), rng = prepared, np.random.default_rng(0)
    model = set_fast(task.build(), False).eval()  # The CPU's fast paths never meet such a batch.

    def results(batch):
        loss = task.loss(model, as_tensors(batch))
        gradients = torch.autograd.grad(loss.total / loss.terms, [*model.parameters()], materialize_grads=True)
        return loss.total.detach(), int(loss.terms), int(loss.tokens), gradients

    for item in task.plan(splits["train"], rng)[:4]:
        batch = task.collate(splits["train"], item, rng)
        torch.testing.assert_close(results(task.in_few_shapes(batch)), results(batch), rtol=1e-4, atol=1e-5)


def test_padding_changes_no_metric_or_prediction(prepared, monkeypatch):
    task, splits = prepared
    torch.manual_seed(0)
    model, search = task.build(), task.search and Search(beam=2, max_tokens=3)
    examples = [case for example in [*task.reader.split("val")()][:5] for case in task.cases(example)][:5]
    monkeypatch.setattr(task, "search", search)

    def results():
        metrics = task.metrics(tally_batches(task, model, splits["val"], task.plan(splits["val"], None)))
        with evaluating(model):
            found = leaves([metrics, task.predict(model, copy.deepcopy(examples), search, range(len(examples)))])
        return [leaf for leaf in found if isinstance(leaf, float)], [x for x in found if not isinstance(x, float)]

    (numbers, others), backend = results(), TorchBackend(task, model)
    backend.needs_few_shapes = True
    monkeypatch.setattr(task, "backend", lambda _: backend)
    assert results() == (pytest.approx(numbers, rel=1e-4, abs=1e-6), others)


def leaves(value):
    if isinstance(value, dict | list):
        return [leaf for part in (value.values() if isinstance(value, dict) else value) for leaf in leaves(part)]
    return [value]


def test_a_plugins_task_gets_no_filler(folder):
    overrides = [*TABLE.split(), "model=gru", "task=count", "data.label=size", "data.batch_tokens=330"]
    plugin = Path(__file__).parents[2] / "examples" / "count_task.py"
    task = build_task(plan([*overrides, f"data.train={folder / 'rows.csv'}", f"plugins=[{plugin}]"]).config)
    rows = prepare(task).splits["train"]
    batch = task.in_few_shapes(task.stack([rows[number] for number in range(5)]))
    assert batch["tokens"].shape in {(5, 16), (5, 24), (5, 32), (5, 48)} and len(batch["count"]) == 5


@given(st.integers(1, 10**6))
def test_a_bucket_holds_its_size_and_at_most_half_as_much_again(size):
    assert size <= bucket(size) <= 1.5 * size and bucket(bucket(size)) == bucket(size)
