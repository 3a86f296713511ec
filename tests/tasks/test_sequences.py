"""Language models and tagging, through the saved model."""

from pathlib import Path

import numpy as np
import pytest
import torch

import framework
from framework.config.composition import plan
from framework.core.arrays import as_tensors
from framework.tasks import build_task
from framework.tasks.preparation import prepare

ALPHABET = "abcdefghijklmnopqrstuvwxyz\n"


def corpus(*overrides):
    Path("text.txt").write_text(ALPHABET * 60)
    return ["data=corpus", "data.train=text.txt", "data.max_length=8", "data.batch_size=8", *overrides]


@pytest.mark.parametrize("model_name", ["model=gru", "model=transformer_lm encoder.layers=1"])
def test_a_prompt_is_continued_past_the_context_length(model_name):
    run = framework.train(
        corpus(*model_name.split(), "trainer.max_steps=80", "optimizer.lr=0.01", "trainer.logger=false")
    )
    model = framework.load(run.dir)
    results = model.predict([ALPHABET[:7], ALPHABET[:20], ALPHABET], temperature=0, max_tokens=40)
    assert [result["prediction"] for result in results] == [(ALPHABET * 3)[at : at + 40] for at in (7, 20, 0)]
    samples = [model.predict([""], temperature=5.0, seed=seed, max_tokens=20) for seed in (1, 1, 2)]
    assert samples[0] == samples[1] != samples[2]


def test_truncated_backpropagation_carries_the_state_but_not_the_gradient():
    task = build_task(plan(corpus("model=lstm")).config)
    split, chance = prepare(task).splits["train"], np.random.default_rng(0)
    first, second = (as_tensors(task.collate(split, item, chance)) for item in task.plan(split, chance)[:2])
    assert torch.equal(first["following"].view(8, -1)[:, -1], second["tokens"][:, 0])

    model = task.build().eval()
    state = task.loss(model, first).state
    logits = model({"tokens": torch.cat([first["tokens"], second["tokens"]], 1)})[:, 8:].flatten(0, 1)
    unbroken = torch.nn.functional.cross_entropy(logits, second["following"], reduction="sum")
    carried, fresh = ({**second, "fresh": torch.full((8, 1), flag)} for flag in (False, True))
    torch.testing.assert_close(task.loss(model, carried, state).total, unbroken)
    assert task.loss(model, fresh, state).total == task.loss(model, second).total != unbroken
    assert not any(tensor.requires_grad for layer in state for tensor in layer)


@pytest.mark.parametrize("tokenizer", ["word", "char", "bpe", "wordpiece"])
def test_every_word_gets_one_tag_whatever_the_tokenizer(tokenizer):
    tags = {"the": "DET", "unbelievable": "ADJ", "can't": "AUX", "北京大学": "PROPN", "e-mail": "NOUN"}
    sentences = np.random.default_rng(0).choice(list(tags), (60, 4)).tolist()
    lines = ("".join(f"{word}\t{tags[word]}\n" for word in sentence) + "\n" for sentence in sentences)
    Path("tags.txt").write_text("".join(lines), encoding="utf-8")
    settings = f"tokenizer={tokenizer} tokenizer.vocab_size=40 data.max_length=24 encoder.width=16 optimizer.lr=0.03"
    data = "data=conll data.train=tags.txt trainer.max_steps=40 trainer.logger=false"
    run = framework.train(f"model=bidirectional_rnn {data} {settings}".split())
    assert run.metrics["val/accuracy"] == 1
    words = list(tags) * 9  # Far more than fit in one sequence.
    results = framework.load(run.dir).predict([" ".join(words), "", words[:2]])
    assert [result["tags"] for result in results] == [[tags[word] for word in words], [], ["DET", "ADJ"]]
