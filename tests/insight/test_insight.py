"""`seqlab explain`, `gates`, `gradients` and `describe --diagram`."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import framework
from framework.insight.gates import trace_cells
from framework.insight.gradients import gradient_by_distance
from tests.conftest import ROOT
from tests.training.recipes import EVERY_KIND

RECALL = "data=keyword data.examples=1500"


def validation(model, count=1):
    return list(model.task.reader.split("val")())[:count]


def batch_of(model, text):
    return model.task.batch_for(model.module, [model.task.encode_inputs(model.example(text))])


def log_odds(prediction):
    return float(np.log((p := max(prediction["probabilities"].values())) / (1 - p)))


@pytest.mark.parametrize("model", ["gru", "text_cnn"])
def test_on_recall_the_deciding_token_weighs_most(seqlab, trained, model):
    run = trained(f"model={model} {RECALL}", 250)
    assert run.metrics["val/accuracy"] > 0.95
    for example in validation(framework.load(run), 5):
        found = json.loads(seqlab("explain", run.dir, example.texts[0], "--json").out)
        assert [part["token"] for part in found["tokens"]] == example.texts[0].split()
        assert max(found["tokens"], key=lambda part: part["weight"])["token"] == example.target == found["prediction"]


def test_the_weights_add_up_to_the_change_from_a_blank_input(run_of):
    model = framework.load(run_of("regress"))
    (example,) = validation(model)
    found, blank = model.explain(example), model.task.fields["columns"].blank()
    assert blank.numbers[0] == np.median([row.numbers[0] for row in model.task.reader.split("train")()])
    change = found["prediction"] - model.predict([blank])[0]["prediction"]
    assert sum(part["weight"] for part in found["columns"]) == pytest.approx(change, rel=1e-3)

    model = framework.load(run_of("images"))
    found = model.explain(*validation(model))
    logits = model.module({"image": torch.zeros_like(batch_of(model, *validation(model))["image"])})[0]
    index = model.task.labels.names.index(found["prediction"])
    before = log_odds({"probabilities": {"": (logits / model.task.temperature.value).softmax(0)[index].item()}})
    assert np.sum(found["pixels"]) == pytest.approx(log_odds(found) - before, rel=0.1, abs=2e-3)


def test_a_bidirectional_models_token_weights_add_up_too(trained):
    model = framework.load(trained(f"model=bidirectional_rnn {RECALL}"), device="cpu")
    (example,) = validation(model)
    found, module = model.explain(example), model.module.eval()
    tokens = batch_of(model, example)["tokens"]
    blank = tokens.clone()
    blank[:, 1:-1] = model.task.text.pad
    encoding = module.encoder(module.embedding({"tokens": blank})[0], torch.ones_like(tokens, dtype=torch.bool))
    before = module.head(encoding, None)[0].softmax(0)[model.task.labels.names.index(found["prediction"])]
    change = log_odds(found) - before.logit().item()
    assert sum(part["weight"] for part in found["tokens"]) == pytest.approx(change, rel=0.1, abs=2e-3)


PARTS = {"regress": ["columns"], "images": ["pixels"], "forecast": ["steps"], "text_and_columns": ["tokens", "columns"]}


@pytest.mark.parametrize("kind", [kind for kind in EVERY_KIND if kind != "pretrain"])
def test_every_kind_of_model_is_explained_and_drawn(run_of, kind):
    from framework.pictures.canvas import render
    from framework.pictures.explanation import explanation_figure

    model = framework.load(run_of(kind))
    item = "red cat" if kind == "language_model" else next(iter(model.task.cases(*validation(model))))
    found = model.explain(item)
    for name in PARTS.get(kind, ["tokens"]):
        weights = np.array(found[name] if name == "pixels" else [part["weight"] for part in found[name]])
        assert np.isfinite(weights).all() and weights.any()
    assert render(explanation_figure(found), "png").startswith(b"\x89PNG")


def test_the_command_prints_draws_and_refuses(seqlab, run_of):
    run = run_of("classify").dir
    out = seqlab("explain", run, "red cat", "--target", "True", "-o", "why.svg").out
    assert 'log-odds of "True"' in out and "\ncat " in out and Path("why.svg").exists()
    assert "True" in seqlab("explain", run, "red", "--target", "Treu", status=2).err
    assert 'word 2, "cat"' in seqlab("explain", run_of("tag").dir, "red cat", "--target", "2").out
    assert "from 1 to 2" in seqlab("explain", run_of("tag").dir, "red cat", "--target", "3", status=2).err
    Image.new("L", (20, 20), 200).save("grey.png")
    assert "heaviest" in seqlab("explain", run_of("images").dir, "grey.png", "-o", "why.png").out


def test_an_lstms_gates_are_those_of_its_equations(run_of):
    model = framework.load(run_of("classify"))
    batch, cell = batch_of(model, "red cat runs"), model.module.encoder.cells[0]
    (trace,) = trace_cells(model.module, batch)
    with torch.no_grad():
        x, before = model.module.embedding(batch)[0][0], torch.from_numpy(trace.state["output h"]).roll(1, 0)
        before[0] = 0
        i, f, _, o = (
            (x @ cell.input.weight.T + cell.input.bias + before @ cell.recurrent.weight.T).sigmoid().chunk(4, 1)
        )
    for name, expected in {"input gate": i, "forget gate": f, "output gate": o}.items():
        np.testing.assert_allclose(trace.gates[name], expected, atol=1e-6)
    np.testing.assert_allclose(trace.state["output h"], o.numpy() * np.tanh(trace.state["memory c"]), atol=1e-6)
    assert "step" not in vars(cell)


def test_a_backward_cell_is_shown_in_the_order_of_the_text(trained):
    model = framework.load(trained(f"model=bidirectional_rnn cell=coupled {RECALL}"), device="cpu")
    batch = batch_of(model, *validation(model))
    _, backward = trace_cells(model.module, batch)
    assert list(backward.gates) == ["forget gate", "output gate"]
    with torch.no_grad():
        np.testing.assert_allclose(backward.state["output h"], model.module.encode(batch).states[0, :, 128:], atol=1e-5)


def test_a_users_cell_shows_its_gates_with_no_code(seqlab, private_registry, run_of):
    plugin = ROOT / "examples/minimal_gated_unit.py"
    framework.train([f"plugins=[{plugin}]", "model=lstm", "cell=mgu", "trainer.max_steps=1", "run_dir=run"])
    assert "mean gate 1" in seqlab("gates", "run", "a b c", "--plugins", plugin).out and Path("gates.png").exists()
    assert "no recurrent cell" in seqlab("gates", run_of("multilabel").dir, "a", status=2).err


def test_the_gradient_of_a_linear_recurrence_falls_by_its_gain(trained):
    model = framework.load(trained(f"model=simple_rnn {RECALL}"), device="cpu")
    cell = model.module.encoder.cells[0]
    with torch.no_grad():
        cell.recurrent.weight.copy_(0.5 * torch.eye(cell.width))
        cell.input.bias.zero_()
        model.module.embedding.table.zero_()  # At zero, tanh has a slope of one.
    norms = gradient_by_distance(model.module, batch_of(model, *validation(model)))
    np.testing.assert_allclose(norms[1:] / norms[:-1], 0.5, rtol=1e-4)


def test_several_runs_share_one_figure(seqlab, run_of):
    runs = [run_of(kind).dir for kind in ("classify", "language_model", "forecast", "translate", "images", "pretrain")]
    curves = json.loads(seqlab("gradients", *runs, "--json").out)
    assert list(curves) == list(map(str, runs)) and all(norms[0] > 0 for norms in curves.values())
    assert "3 back" in seqlab("gradients", runs[0], "--text", "red cat runs", "-o", "g.svg").out


def test_a_diagram_has_shapes_and_counts(seqlab):
    out = seqlab("describe", "model=seq2seq_attention", "data.examples=60", "--diagram", "model.svg").out
    drawn = Path("model.svg").read_text(encoding="utf-8")
    assert out.split("Total: ")[1].strip() in drawn and "target_embedding" in drawn and ", 256)" in drawn
