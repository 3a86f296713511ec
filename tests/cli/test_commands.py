"""The commands, as users type them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

import framework
from framework.cli import COMMANDS

LSTM = "model=lstm data=recall data.examples=100"
TRANSLATOR = "model=seq2seq_attention data=dates data.examples=100"
ROOT = Path(__file__).parents[2]


def modules_after(*commands):
    """What a new process has imported once it has run these command lines."""
    program = f"""
import contextlib, sys
from framework.cli import main
for arguments in {commands!r}:
    with contextlib.suppress(SystemExit):
        assert main(arguments) == 0
print(*sys.modules, file=sys.stderr)"""
    return set(
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stderr.split()
    )


def test_help_imports_no_torch():
    modules = modules_after(["--help"], *([name, "--help"] for name in COMMANDS))
    assert "framework.cli.train" in modules and not modules & {"torch", "hydra", "numpy"}


def test_predict_imports_neither_hydra_nor_lightning(trained):
    modules = modules_after(["predict", str(trained(LSTM).dir), "a red b"])
    assert "torch" in modules and not modules & {"hydra", "omegaconf", "lightning", "torchmetrics", "matplotlib"}


def test_an_unknown_command_gets_a_suggestion(seqlab):
    assert '"train"' in seqlab("trian", status=2).err


def test_train_writes_a_run_folder_and_says_what_to_type_next(seqlab):
    result = seqlab("train", *TRANSLATOR.split(), "trainer.max_steps=2")
    (folder,) = Path("outputs").iterdir()
    metrics = json.loads((folder / "metrics.json").read_text())
    assert {"val/bleu", "test/bleu", "parameters", "steps", "train_seconds", "tokens_per_second"} <= metrics.keys()
    assert yaml.safe_load((folder / "config.yaml").read_text())["decoder"]["cell"]["forget_bias"] == 1.0
    assert all(any(folder.glob(name)) for name in ("model/model.safetensors", "checkpoints/*", "events.*", "*.log"))
    assert "prediction" in result.out and "test/bleu" in result.out
    assert f"seqlab predict {folder}" in result.err


@pytest.mark.parametrize(
    ("cell", "count"), [("simple", 2080), ("lstm", 8320), ("peephole", 8416), ("coupled", 6240), ("gru", 6272)]
)
def test_describe_counts_a_cells_parameters(seqlab, cell, count):
    shown = seqlab("describe", *LSTM.split(), f"cell={cell}", "embedding.width=32", "encoder.width=32").out
    (line,) = (line for line in shown.splitlines() if "32 to 32" in line)
    assert line.endswith(f" {count:,}")


def test_list_shows_models_and_options(seqlab):
    assert all(word in seqlab("list").out for word in ("bidirectional_rnn", "peephole", "multi30k", "label_smoothing"))
    assert "state width of one direction" in seqlab("list", "encoder", "recurrent").out
    assert '"encoder"' in seqlab("list", "encoderr", status=2).err


def test_the_reference_page_is_fresh(seqlab_process):
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert seqlab_process("list", "--markdown").out == page, "run `make reference`"


def test_evaluate_repeats_the_runs_own_metrics(seqlab, trained):
    run = trained(TRANSLATOR)
    for split, flags in (("test", []), ("val", ["--split", "val"])):
        expected = {name: value for name, value in run.metrics.items() if name.startswith(split)}
        assert json.loads(seqlab("evaluate", run.dir, "--json", *flags).out) == pytest.approx(expected, rel=1e-4)


def test_evaluate_scores_another_file_by_class_and_by_length(seqlab, trained):
    run, texts = trained(LSTM), ["a red", "b c blue", "d e f green", "g h i j red", "k l m n o red"]
    Path("其他.tsv").write_text("text\tlabel\n" + "".join(f"{text}\t{text.split()[-1]}\n" for text in texts))
    right = [
        text.endswith(r["prediction"]) for text, r in zip(texts, framework.load(run.dir).predict(texts), strict=True)
    ]
    scores = json.loads(seqlab("evaluate", run.dir, "data.test=其他.tsv", "--json", "--by-length").out)
    assert scores["test/accuracy"] == pytest.approx(np.mean(right))
    assert [(group["longest"], group["accuracy"]) for group in scores["by_length"]] == list(enumerate(right, 2))
    assert "precision" in seqlab("evaluate", run.dir, "data.test=其他.tsv").out
    assert "encoder.width" in seqlab("evaluate", run.dir, "encoder.width=3", status=2).err


@pytest.mark.parametrize("overrides", [LSTM, TRANSLATOR])
def test_every_line_gets_exactly_one_line(seqlab, trained, overrides):
    lines = ["3 May 2001", "", "ᚠᚢᚦ", "a " * 3000, "${oc.env:HOME}", "a\u2028b\x85c", "   "]
    run = trained(overrides)
    result = seqlab("predict", run.dir, stdin="\n".join(lines))
    assert result.out.split("\n") == [*(r["prediction"] or "" for r in framework.load(run.dir).predict(lines)), ""]
    assert ("Input 4: The model read only the first" in result.err) == (overrides == TRANSLATOR)
    assert seqlab("predict", run.dir, *lines, "--batch-size", "2").out == result.out


def test_json_has_probabilities_hypotheses_and_vectors(seqlab, trained):
    label = json.loads(seqlab("predict", trained(LSTM).dir, "a red", "--json", "--vectors").out)
    assert sum(label["probabilities"].values()) == pytest.approx(1, abs=1e-5) and len(label["vector"]) == 128
    assert label["prediction"] == max(label["probabilities"], key=label["probabilities"].get)
    found = json.loads(seqlab("predict", trained(TRANSLATOR).dir, "3 May 2001", "--json", "--n-best", "3").out)
    scores = [hypothesis["score"] for hypothesis in found["hypotheses"]]
    assert len({hypothesis["text"] for hypothesis in found["hypotheses"]}) == 3 and scores == sorted(scores)[::-1]
    assert found["prediction"] == found["hypotheses"][0]["text"]


def test_a_wrong_search_option_is_explained(seqlab, trained):
    assert "beam" in seqlab("predict", trained(TRANSLATOR).dir, "a", "--beam", "0", status=2).err
    assert "top_p" in seqlab("predict", trained(TRANSLATOR).dir, "a", "--top-p", "2", status=2).err
    assert "There is no nowhere" in seqlab("predict", "nowhere", "a", status=2).err


ATTENDING = {
    TRANSLATOR: {"cross"},
    f"{TRANSLATOR} decoder.query=previous score=additive": {"cross"},
    "model=attention_only data.examples=100": {"encoder", "decoder", "cross"},
    f"{LSTM} encoder=self_attention_rnn head.pooling=attention": {"encoder", "pooling"},
}


@pytest.mark.parametrize(("overrides", "parts"), ATTENDING.items())
def test_attention_weights_are_labelled_and_sum_to_one(trained, overrides, parts):
    maps = framework.load(trained(overrides).dir).attention("1 May")
    assert {found.part for found in maps} == parts
    for found in maps:
        assert found.weights.shape[1:] == (len(found.queries), len(found.keys))
        assert np.allclose(found.weights.sum(-1), 1, atol=1e-5)


def test_attention_draws_a_text_and_an_image(seqlab, trained):
    seqlab("attention", trained(TRANSLATOR).dir, "2020年1月2日 $x^$", "--output", "text.png")
    Image.new("RGB", (30, 20), "red").save("input.png")
    vit = trained("model=vit data.examples=100").dir
    seqlab("attention", vit, "input.png", "--layer", "2", "--head", "mean", "--output", "image.png")
    assert all(np.asarray(Image.open(name)).std() > 10 for name in ("text.png", "image.png"))
    assert "from 1 to 4" in seqlab("attention", vit, "input.png", "--layer", "9", status=2).err
    assert "no attention" in seqlab("attention", trained(LSTM).dir, "a", status=2).err


def test_attention_hints_at_a_font_where_none_has_chinese(seqlab, trained, monkeypatch):
    monkeypatch.setattr("framework.pictures.canvas.chinese_font", lambda: None)
    assert "font" in seqlab("attention", trained(TRANSLATOR).dir, "2020年1月2日").err
