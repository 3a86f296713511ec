"""`export --format ctranslate2`, against the model that it came from."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import framework
from framework import ConfigError, DataError
from framework.store.saved_model import save_weights
from framework.store.weights import snapshot

pytest.importorskip("ctranslate2")

SMALL = "data=dates data.limit=60 embedding.width=16 encoder.width=16 decoder.width=16 trainer.max_steps=1"
QUICK = "trainer.limit_val_batches=1 trainer.limit_test_batches=0 trainer.logger=false run_dir=run"
TEXTS = ["3 May 1999", "", "Thursday, the 21st of November 2024", "猫"]


def shaken(overrides):
    """A model with random weights everywhere, so that each counts."""
    run = framework.train(f"{SMALL} {QUICK} {overrides}".split())
    module = framework.load(run).module
    torch.manual_seed(0)
    for parameter in module.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    save_weights(run.model_dir, snapshot(module))
    return framework.load(run, device="cpu")


@pytest.mark.parametrize(
    "overrides",
    [
        "model=transformer",
        "model=transformer encoder.norm=after decoder.norm=after decoder.layers=1 encoder.activation=gelu",
        "model=transformer embedding.positions=learned embedding.norm_eps=1e-5 task.vocabulary=separate head.tie=false",
        "model=transformer encoder.head_width=6 decoder.head_width=6 mlp=swiglu",
        "model=t5",
        "model=t5 head.scale=true mlp=dense",
    ],
)
def test_it_translates_and_scores_as_the_model_does(seqlab, overrides):
    model = shaken(overrides)
    seqlab("export", "run", "shipped", "--format", "ctranslate2")
    shipped = framework.load("shipped", device="cpu")
    for size in (64, 1):
        assert shipped.predict(TEXTS, beam=1, batch_size=size) == model.predict(TEXTS, beam=1)
    Path("pairs.tsv").write_text("3 May 1999\t1999-05-03\nThe 21st of November 2024\t2024-11-21\n1 Jan 70\t70\n")
    assert shipped.evaluate("pairs.tsv")["test/loss"] == pytest.approx(model.evaluate("pairs.tsv")["test/loss"], 1e-4)


def test_a_trained_model_keeps_its_beam_and_survives_int8(seqlab):
    Path("pairs.tsv").write_text("".join(f"{a} {b}\t{b} {a}\n" for a in "abcdefgh" for b in "abcdefgh"))
    data = "data=pairs data.train=pairs.tsv data.val=pairs.tsv tokenizer=word trainer.max_steps=150 optimizer.lr=0.01"
    sizes = "embedding.width=32 encoder.width=32 decoder.width=32 encoder.layers=1 decoder.layers=1"
    plain = "monitor=val/loss task.label_smoothing=0"  # CTranslate2 shares out what the special tokens would get.
    run = framework.train(f"model=transformer {data} {sizes} {plain} trainer.logger=false run_dir=run".split())
    seqlab("export", "run", "whole", "--format", "ctranslate2")
    texts = ["a b", "h c", "d d"]
    ours, theirs = (framework.load(path, device="cpu").predict(texts, n_best=2) for path in (run, "whole"))
    assert [found["prediction"] for found in theirs] == ["b a", "c h", "d d"]
    for one, other in zip(ours, theirs, strict=True):
        assert other["hypotheses"][0]["score"] == pytest.approx(one["hypotheses"][0]["score"], abs=2e-3)

    assert "in int8" in seqlab("export", "run", "small", "--format", "ctranslate2", "--int8").out
    small, whole = (Path(name, "ctranslate2/model.bin").stat().st_size for name in ("small", "whole"))
    assert small < 0.6 * whole
    assert json.loads(seqlab("evaluate", "small", "--json").out)["val/exact_match"] > 0.9
    needs = Path("small/requirements.txt").read_text()
    assert "ctranslate2" in needs and "onnxruntime" not in needs
    code = "import sys, framework; print(framework.load('small').predict('a b'), 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[{'prediction': 'b a'}] False\n"


def test_what_it_lacks_is_refused(seqlab):
    shaken("model=transformer")
    seqlab("export", "run", "shipped", "--format", "ctranslate2")
    shipped = framework.load("shipped")
    with pytest.raises(ConfigError, match="does not sample"):
        shipped.predict("a", temperature=1.0)
    with pytest.raises(ConfigError, match="vectors"):
        shipped.predict("a", vectors=True)
    Path("shipped/ctranslate2/model.bin").write_bytes(b"damaged")
    with pytest.raises(DataError, match="missing or damaged"):
        framework.load("shipped")


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ("model=seq2seq_attention", "encoder=recurrent"),
        ("model=transformer positions=rotary", "encoder.positions=rotary"),
        ("model=t5 decoder.mixers=[gru]", "mixer=gru"),
        ("model=t5 mixer=attention mixer.window=100", "mixer.window=100"),
        ("model=transformer embedding.width=8", "as wide as"),
        ("model=transformer decoder.norm_eps=0.1", "one norm_eps"),
    ],
)
def test_another_architecture_is_refused_by_its_setting(seqlab, overrides, reason):
    shaken(overrides)
    assert reason in seqlab("export", "run", "shipped", "--format", "ctranslate2", status=2).err
    assert not Path("shipped").exists()


def test_a_classifier_is_refused(seqlab, run_of):
    assert "text into text" in seqlab("export", run_of("classify").dir, "x", "--format", "ctranslate2", status=2).err
