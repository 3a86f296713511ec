"""Targets from a model with no decoder, and BLEU in scripts without spaces."""

from pathlib import Path

import pytest
import torch
from torch.nn import functional as F

import framework
from framework.config.composition import plan
from framework.core.arrays import as_tensors
from framework.data import Example
from framework.tasks import build_task
from framework.tasks.preparation import prepare

WORDS = {"one": "eins", "two": "zwei", "three": "drei", "seventeen": "siebzehn", "a hundred": "hundert"}


def pairs(*overrides):
    Path("pairs.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in WORDS.items()) * 8)
    return ["data=pairs", "data.train=pairs.tsv", "data.val=pairs.tsv", "tokenizer=char", *overrides]


def test_the_loss_is_that_of_the_target_alone():
    task = build_task(plan(pairs("model=transformer_lm", "task.label_smoothing=0")).config)
    prepare(task)
    model, tokenizer, expected = task.build().eval(), task.text.tokenizer, 0
    start, end = tokenizer.special.start, tokenizer.special.end
    for source, target in WORDS.items():
        prompt, answer = [start, *tokenizer.encode(source), end], [*tokenizer.encode(target), end]
        logits = model({"tokens": torch.tensor([prompt + answer[:-1]])})[0, -len(answer) :]
        expected += F.cross_entropy(logits, torch.tensor(answer), reduction="sum")
    rows = [task.encode(Example(texts=(source,), target=target))[0] for source, target in WORDS.items()]
    loss = task.loss(model, as_tensors(task.stack(rows)))
    torch.testing.assert_close(loss.total, expected)
    assert loss.terms == sum(len(target) + 1 for target in WORDS.values())


@pytest.mark.parametrize("name", ["llama", "gpt2"])
def test_a_decoder_only_model_translates_with_a_beam(name):
    # The longest source and target each fill `max_length`, and so together need twice the positions.
    sizes = "encoder.width=32 embedding.width=32 data.max_length=11 data.batch_size=40 trainer.logger=false"
    run = framework.train(
        pairs(f"model={name}", *sizes.split(), "trainer.max_steps=50", "trainer.val_check_interval=50")
    )
    assert run.metrics["val/exact_match"] == 1 and run.metrics["val/chrf"] == 100
    model = framework.load(run.dir)
    together = model.predict([*WORDS, ""], n_best=3)
    assert [result["prediction"] for result in together] == [*WORDS.values(), ""]
    for source, result in zip(WORDS, together, strict=False):
        scores = [hypothesis["score"] for hypothesis in model.predict([source], n_best=3)[0]["hypotheses"]]
        assert [hypothesis["score"] for hypothesis in result["hypotheses"]] == pytest.approx(scores, abs=1e-4)
    assert model.attention("two")[0].keys == ["[START]", *"two", "[END]", *"zwei"]


@pytest.mark.parametrize("overrides", ["model=bert data=dates", "model=llama data=survey task=translate"])
def test_looking_ahead_or_reading_columns_still_needs_a_decoder(overrides):
    with pytest.raises(framework.ConfigError, match="the model has no decoder"):
        plan(overrides.split())


@pytest.mark.parametrize(
    ("reference", "tokenizer"),
    [
        ("これはわたしの本です。", "char"),
        ("東京都知事選挙の結果", "char"),
        ("ฉันชอบกินข้าว", "char"),
        ("ខ្ញុំស្រឡាញ់អ្នក", "char"),
        ("ང་བོད་པ་ཡིན།", "char"),
        ("我喜欢吃米饭。", "zh"),
        ("나는 밥을 먹는 것을 좋아한다.", "13a"),
        ("He said の only once, in passing.", "13a"),
    ],
)
def test_a_perfect_output_has_a_bleu_of_100_in_any_script(reference, tokenizer):
    # This model learned from other text, as one of the first release may have: the references alone decide.
    task = framework.load(Path(__file__).parents[1] / "compatibility/format_1/translate").task
    tally = {"sentences": [([], reference, reference)], "loss": 0.0, "tokens": 1}
    assert task.metrics(tally)["bleu"] == pytest.approx(100)
    assert f"|tok:{tokenizer}|" in task.details(None, tally)["signature"]
