"""Pre-training: sentences, documents, masks and filling them in."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import framework
from framework.core.arrays import as_tensors
from framework.core.errors import DataError
from framework.data import Example
from framework.tasks import build_task
from framework.tasks.preparation import prepare
from framework.tasks.pretrain.task import FOLLOWS

DOCUMENTS, SENTENCES = 40, 6
FILLER = "one two three four five six seven eight nine ten"


def document(number):
    """Each sentence names its document and its place in it."""
    return " ".join(f"Doc{number} part{place} {FILLER}." for place in range(SENTENCES))


def prepared(text=None, data=(), **options):
    if text is not None:
        Path("prose.txt").write_text(text, encoding="utf-8")
    task = build_task(
        {
            "task": {"name": "pretrain", **options},
            "data": {"name": "corpus", "train": "prose.txt", "val": "prose.txt", **dict(data)},
            "tokenizer": {"name": "word"},
            "embedding": {"name": "learned", "width": 8, "positions": "learned", "segments": True},
            "encoder": {"name": "transformer", "width": 8, "layers": 1, "heads": 2},
            "head": {"name": "token"},
            "sentence_head": {"name": "pooled"},
        }
    )
    return task, prepare(task).splits["train"]


@pytest.fixture
def corpus():
    return prepared("\n\n".join(map(document, range(DOCUMENTS))))


def epoch(task, split, chance):
    return [as_tensors(task.collate(split, item, chance)) for item in task.plan(split, chance)]


def unmasked(batch):
    return batch["tokens"].flatten().index_put([batch["chosen"]], batch["hidden"]).view_as(batch["tokens"])


def pairs(task, split, chance):
    """Each row of an epoch as the model's two segments, each (document, place), and whether it says they follow."""
    for batch in epoch(task, split, chance):
        for ids, segments, relation in zip(unmasked(batch), batch["segments"], batch["relation"], strict=True):
            sides = []
            for side in (ids[segments == 0][1:], ids[segments == 1]):
                name, place = (task.text.tokenizer.tokens[i] for i in side[:2])
                sides.append((int(name.removeprefix("doc")), int(place.removeprefix("part"))))
            yield *sides, bool(relation == FOLLOWS)


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (
            'Dr. Lee paid 3.5 dollars. Did J. Smith? "Yes!" It was\nwrapped here. The end',
            ["dr.leepaid3.5dollars.", "didj.smith?", '"yes!"', "itwaswrappedhere.", "theend"],
        ),
        (
            "今天下雨了。他问：“你去吗？”我不去！价格是3.5元",
            ["今天下雨了。", "他问：“你去吗？”", "我不去！", "价格是3.5元"],
        ),
        ("It began in 2011 . The game sold well . 很好。", ["itbeganin2011.", "thegamesoldwell.", "很好。"]),
    ],
    ids=["English", "Chinese", "spaced"],
)
def test_a_row_is_a_sentence(text, sentences):
    task, split = prepared(text)
    tokens = task.text.tokenizer.tokens
    assert ["".join(tokens[i] for i in split.get("tokens", row)) for row in range(len(split))] == sentences


@pytest.mark.parametrize("documents", ["blank_line", "heading", "file", "table"])
def test_pairs_respect_documents(documents):
    texts = list(map(document, range(DOCUMENTS)))
    if documents == "file":
        Path("prose").mkdir()
        for number, text in enumerate(texts):
            Path(f"prose/{number:02}.txt").write_text(text.replace(". ", ".\n\n"))
        task, split = prepared(data={"train": "prose", "val": "prose", "documents": "file"})
    elif documents == "heading":
        articles = ("\n = Title = \n\n" + text.replace(". ", ".\n\n = = Part = = \n\n") + "\n" for text in texts)
        task, split = prepared("".join(articles), {"documents": "heading"})
    elif documents == "table":
        Path("rows.csv").write_text("\n".join(["text", *texts]))
        task, split = prepared(data={"name": "table", "train": "rows.csv", "val": "rows.csv", "text": "text"})
    else:
        task, split = prepared("\n\n".join(texts))
    found = list(pairs(task, split, np.random.default_rng(0)))
    assert sorted(first for first, _, _ in found) == [(d, p) for d in range(DOCUMENTS) for p in range(SENTENCES - 1)]
    for first, second, follows in found:
        assert second == (first[0], first[1] + 1) if follows else second[0] != first[0]
        assert second[1] > 0  # An opening sentence would give the answer away.
    assert 0.4 < np.mean([follows for _, _, follows in found]) < 0.6


def test_one_document_finds_its_strangers_within():
    task, split = prepared(document(0))
    found = [pair for seed in range(10) for pair in pairs(task, split, np.random.default_rng(seed))]
    assert all(follows == (second[1] == first[1] + 1) for first, second, follows in found)
    assert {follows for _, _, follows in found} == {True, False}


def test_single_sentences_need_next_sentence_off():
    task, split = prepared("One here.\n\nTwo here.\n\nThree here.")
    with pytest.raises(DataError, match=r"task\.next_sentence=false"):
        task.plan(split, None)
    task, split = prepared(next_sentence=False)
    assert sum(len(batch["tokens"]) for batch in epoch(task, split, None)) == 3


def test_a_long_sentence_is_divided_and_nothing_is_lost():
    task, split = prepared(" ".join([FILLER] * 5), {"max_length": 13})
    assert split.lengths("tokens").tolist() == [5] * 10
    assert {batch["tokens"].size(1) for batch in epoch(task, split, None)} == {13}


def test_the_shares_are_berts(corpus):
    task, split = corpus
    special, counts = task.text.tokenizer.special, Counter()
    for batch in (batch for seed in range(12) for batch in epoch(task, split, np.random.default_rng(seed))):
        shown = batch["tokens"].flatten()[batch["chosen"]]
        counts["words"] += int((~torch.isin(unmasked(batch), torch.tensor(special))).sum())
        counts["chosen"] += len(shown)
        counts["masked"] += int((shown == special.mask).sum())
        counts["kept"] += int((shown == batch["hidden"]).sum())
    assert counts["chosen"] / counts["words"] == pytest.approx(0.15, abs=0.003)
    assert counts["masked"] / counts["chosen"] == pytest.approx(0.8, abs=0.015)
    assert counts["kept"] / counts["chosen"] == pytest.approx(0.1, abs=0.015)
    assert 1 - (counts["masked"] + counts["kept"]) / counts["chosen"] == pytest.approx(0.1, abs=0.015)


def test_only_words_are_chosen_or_put_in(corpus):
    task, _ = corpus
    special = task.text.tokenizer.special
    sentence = st.lists(st.integers(len(special), len(task.text.tokenizer.tokens) - 1), min_size=1, max_size=30)

    @given(sentence, sentence, st.integers(0, 1000))
    def check(first, second, seed):
        ids = task.text.frame([first, second])["tokens"]
        shown, hidden = task.mask(ids, np.random.default_rng(seed))
        chosen = hidden >= 0
        assert chosen.any() and np.array_equal(np.where(chosen, hidden, shown), ids)
        assert not set(hidden[chosen]) & set(special) and set(shown[chosen]) & set(special) <= {special.mask}

    check()


def test_masks_are_fresh_in_training_and_fixed_in_validation():
    def masks(task, split, chance):
        found = {}
        for item in task.plan(split, chance):
            rows = as_tensors(task.collate(split, item, chance))["tokens"].tolist()
            found |= {first: [i for i in row if i] for first, row in zip(item[:, 0].tolist(), rows, strict=True)}
        return found

    text = "\n\n".join(map(document, range(DOCUMENTS)))
    task, split = prepared(text, next_sentence=False)
    one, two = (masks(task, split, np.random.default_rng(seed)) for seed in (1, 2))
    assert np.mean([one[row] == two[row] for row in one]) < 0.1
    assert masks(*prepared(data={"batch_size": 7}), None) == masks(*prepared(data={"batch_size": 32}), None)


def test_the_loss_is_over_the_chosen_places_and_the_pairs(corpus):
    task, split = corpus
    model, batch = task.build().eval(), epoch(task, split, None)[0]
    words = model(batch).log_softmax(-1).flatten(0, 1)
    relations = model.sentence_head(model.encode(batch)).log_softmax(-1)
    mlm = -words[batch["chosen"], batch["hidden"]].mean().item()
    nsp = -relations[torch.arange(len(relations)), batch["relation"]].mean().item()
    assert task.loss(model, batch).total.item() == pytest.approx(mlm + nsp, rel=1e-5)
    metrics = task.metrics(task.tally(model, batch, False))
    assert (metrics["mlm_loss"], metrics["loss"]) == pytest.approx((mlm, mlm + nsp), rel=1e-5)


def test_every_mask_of_a_long_text_or_pair_is_filled(corpus):
    task, _ = prepared(data={"max_length": 8})
    examples = [Example(texts=texts) for texts in [("one [MASK] " * 9,), ("",), ("[MASK] two", "[MASK] " * 7)]]
    predictions = task.predict(task.build().eval(), examples, None, range(3))
    assert [len(prediction["candidates"]) for prediction in predictions] == [9, 0, 8]
    assert not any("[" in prediction["prediction"] for prediction in predictions)


def test_training_learns_to_fill_masks_from_fresh_ones(seqlab, monkeypatch):
    from framework.tasks.pretrain.task import Pretrain

    seen, loss = [], Pretrain.loss

    def noting(self, model, batch, state=None):
        if model.training:
            seen.append(tuple(batch["chosen"].tolist()))
        return loss(self, model, batch, state)

    monkeypatch.setattr(Pretrain, "loss", noting)
    Path("prose.txt").write_text("Red fish swim far. Red fish swim far. Red fish swim far.\n\n" * 20)
    sizes = "embedding.width=16 encoder.width=16 encoder.layers=1 optimizer.lr=1e-2 data.batch_size=64"
    limits = "trainer.max_epochs=60 trainer.check_val_every_n_epoch=30 trainer.logger=false trainer.accelerator=cpu"
    run = framework.train(
        f"model=bert data=corpus data.train=prose.txt task=pretrain tokenizer=word {sizes} {limits} "
        "trainer.enable_checkpointing=false".split()
    )
    assert len(seen) == len(set(seen)) == 60  # One batch of the same sentences in each epoch.
    assert run.metrics["val/mlm_loss"] < math.log(5) / 2  # Half of what the words' frequencies alone give.
    assert seqlab("predict", run.dir, "Red [MASK] swim [MASK].").out == "Red fish swim far.\n"
