"""An export predicts what its model does, with no torch."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import framework
from framework import ConfigError
from framework.config.catalog import config_files
from framework.config.composition import plan
from framework.export import export_model
from framework.store.saved_model import SavedModel
from tests.conftest import ROOT
from tests.training.recipes import EVERY_KIND

QUICK = ["trainer.max_steps=2", "trainer.limit_val_batches=1", "trainer.limit_test_batches=0", "trainer.logger=false"]


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_same(list(ours.values()), list(theirs.values()))
    elif isinstance(theirs, list):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    else:
        assert ours == (pytest.approx(theirs, rel=1e-3, abs=1e-4) if isinstance(theirs, float) else theirs)


def export_and_compare(run, **options):
    """On inputs of different lengths, in a batch and alone."""
    assert export_model(SavedModel.open(run.dir), Path("shipped")).difference < 1e-3
    model, shipped = framework.load(run, device="cpu"), framework.load("shipped")
    if model.task.targets in ("stream", "sentences"):
        inputs = ["the [MASK] is red", "a", "one two [MASK] four five six"]
    else:
        inputs = [case for example in model.task.reader.split("val")() for case in model.task.cases(example)][:5]
    options = ({"max_tokens": 6, "temperature": 0} if model.task.search else {}) | options
    expected = model.predict(inputs, **options)
    for size in (64, 1):
        assert_same(shipped.predict(inputs, batch_size=size, **options), expected)
    return model, shipped


@pytest.mark.parametrize("name", sorted(config_files("model").keys() - {"linear_probe", "setfit"}))  # They need init=.
def test_every_model_file(name):
    """Each on a small share of its own data. The deep ones repeat one layer, so they are cut to two."""
    own = plan([f"model={name}"]).config
    data = {"vit": "data=shapes", "resnet": "data=shapes", "bert": "data=python_docs task=pretrain"}
    small = [*data.get(name.removesuffix("_base"), "").split(), "data.limit=60"]
    stacks = [key for key in ("encoder", "decoder") if own.get(key, {}).get("layers", 0) > 2]
    small += [f"{key}.layers={1 if name.endswith('_base') else 2}" for key in stacks]
    export_and_compare(framework.train([f"model={name}", *small, *QUICK, "data.batch_size=4", "run_dir=run"]))


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_every_task(seqlab, run_of, kind):
    run = run_of(kind)
    export_and_compare(run, **{"beam": 3, "n_best": 2} if kind in ("translate", "complete") else {})
    scores = json.loads(seqlab("evaluate", "shipped", "--json").out)
    assert scores["test/loss"] == pytest.approx(run.metrics["test/loss"], rel=1e-3)


def operators(path):
    return {node.op_type for node in onnx.load(path).graph.node}


@pytest.mark.parametrize(("cell", "operator"), [("lstm", "LSTM"), ("gru", "GRU"), ("mgu", "Scan")])
def test_a_cell_is_a_real_loop_and_needs_no_plugin_afterwards(private_registry, seqlab_process, cell, operator):
    plugin = f"plugins=[{ROOT / 'examples/minimal_gated_unit.py'}]"
    run = framework.train([plugin, "model=bidirectional_rnn", f"cell={cell}", "data.examples=60", *QUICK])
    model, _ = export_and_compare(run, vectors=True)
    assert operator in operators("shipped/model.onnx")
    if cell == "mgu":
        assert seqlab_process("predict", "shipped", "a b").out.strip() == model.predict("a b")[0]["prediction"]


PLUGIN = """
from framework import register
from framework.nn.encoders import FeedForwardEncoder

@register("encoder", "{name}")
class Odd(FeedForwardEncoder):
    def forward(self, x, mask, state=None):
        return super().forward({inputs}, mask)
"""


@pytest.mark.parametrize(
    ("name", "inputs"), [("numpy", "x * x.detach().numpy().std()"), ("sized", "x * int(x.size(1))")]
)
def test_what_cannot_be_exported_is_refused_by_name_and_leaves_nothing(private_registry, name, inputs):
    Path(f"{name}_encoder.py").write_text(PLUGIN.format(name=name, inputs=inputs))
    run = framework.train([f"plugins=[{name}_encoder.py]", "model=lstm", f"encoder={name}", "data.examples=60", *QUICK])
    before = set(Path().iterdir())
    with pytest.raises(ConfigError, match=f'encoder "{name}" cannot be exported'):
        export_model(SavedModel.open(run.dir), Path("shipped"))
    assert set(Path().iterdir()) == before


def test_int8_is_smaller_and_reports_its_change(seqlab, trained):
    run = trained("model=lstm data=keyword data.examples=1500", 250)
    seqlab("export", run.dir, "whole")
    assert "val/accuracy" in seqlab("export", run.dir, "small", "--int8").out
    assert Path("small/model.onnx").stat().st_size < 0.4 * Path("whole/model.onnx").stat().st_size
    assert framework.load("small").evaluate(split="val")["val/loss"] == pytest.approx(run.metrics["val/loss"], abs=0.05)
    assert "overwrites nothing" in seqlab("export", run.dir, "small", status=2).err
    for command in ("explain", "gates", "attention"):
        assert "Name the run" in seqlab(command, "small", "a b", status=2).err


# Hides every installed package but those that the export's requirements.txt brings.
LIGHT = """
import importlib.metadata as metadata, json, sys
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
wanted, have = [line for line in open("shipped/requirements.txt") if line[0] != "#"], {"seqlab"}
while wanted:
    needed = Requirement(wanted.pop().strip())
    name, applies = canonicalize_name(needed.name), not needed.marker or needed.marker.evaluate({"extra": ""})
    if applies and name not in have:
        have.add(name)
        wanted += metadata.requires(name) or []
assert not have & {"torch", "lightning", "hydra-core"}
owned = metadata.packages_distributions().items()
absent = {module for module, owners in owned if not have & set(map(canonicalize_name, owners))}
from importlib.machinery import PathFinder
class Installed(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in absent else super().find_spec(name, path, target)
sys.meta_path[sys.meta_path.index(PathFinder)] = Installed
from framework.cli import main
import framework.serving.app, uvicorn
sys.exit(max(main(arguments) for arguments in json.loads(sys.argv[1])))
"""


@pytest.mark.parametrize("kind", ["classify", "entities", "images", "regress", "forecast", "translate", "pretrain"])
def test_an_export_runs_with_its_own_requirements_alone(seqlab, run_of, kind):
    seqlab("export", run_of(kind).dir, "shipped")
    commands = [["evaluate", "shipped"]]
    if "tokenizer" in run_of(kind).config:
        commands.append(["predict", "shipped", "red [MASK] 小猫"])
    done = subprocess.run([sys.executable, "-c", LIGHT, json.dumps(commands)], capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and "test/loss" in done.stdout, done.stderr
    if kind == "classify":
        done = subprocess.run([sys.executable, "-c", LIGHT, '[["train"]]'], capture_output=True, encoding="utf-8")
        assert "can only run exports" in done.stderr


def test_the_graph_can_be_called_as_the_manual_says(seqlab, run_of):
    import onnxruntime

    seqlab("export", run_of("classify").dir, "shipped")
    words = json.loads(Path("shipped/tokenizer.json").read_text("utf-8"))["tokens"]
    tokens = np.array([[2, 5 + words.index("red"), 5 + words.index("cat"), 3, 0]])
    (logits,) = onnxruntime.InferenceSession("shipped/model.onnx").run(["logits"], {"tokens": tokens})[0]
    names = json.loads(Path("shipped/labels.json").read_text("utf-8"))["names"]
    expected = framework.load(run_of("classify")).predict("red cat")[0]["probabilities"]
    assert dict(zip(names, np.exp(logits) / np.exp(logits).sum(), strict=True)) == pytest.approx(expected, abs=1e-5)


def test_texts_of_very_different_lengths_keep_their_order_and_an_edited_config_is_checked(seqlab, run_of):
    seqlab("export", run_of("classify").dir, "shipped")
    texts = ["red cat " * (7 * n % 40) for n in range(40)]
    assert_same(framework.load("shipped").predict(texts), framework.load(run_of("classify")).predict(texts))
    config = Path("shipped/config.yaml")
    config.write_text(config.read_text("utf-8").replace("max_length: 256", "max_length: long"), "utf-8")
    assert "data.max_length" in seqlab("predict", "shipped", "a", status=2).err


@pytest.mark.parametrize("model", ["bidirectional_rnn", "transformer_encoder"])
def test_int8_gives_a_row_the_same_answer_in_any_batch(seqlab, trained, model):
    seqlab("export", trained(f"model={model} data=recall data.examples=200", 20).dir, "small", "--int8")
    small, texts = framework.load("small"), [f"red {'a b ' * (n % 9)}c" for n in range(40)]
    assert small.predict(texts, batch_size=1) == small.predict(texts, batch_size=64)
    rows = list(small.task.reader.read_split("test"))
    losses = [-np.log(found["probabilities"][row.target]) for row, found in zip(rows, small.predict(rows), strict=True)]
    assert small.evaluate()["test/loss"] == pytest.approx(np.mean(losses), rel=1e-6)


def test_an_export_carries_no_path_and_still_finds_its_data_here(seqlab, monkeypatch):
    home = Path("private_home").absolute()
    home.mkdir()
    (home / "stop.txt").write_text("the")
    (home / "rows.csv").write_text("text,label\n" + "".join(f"the row {n},{n % 2}\n" for n in range(40)))
    data = ["data=table", f"data.train={home}/rows.csv", "data.text=text", "data.label=label"]
    run = framework.train(["model=ngrams", *data, f"tokenizer.stop_words={home}/stop.txt", *QUICK])
    seqlab("export", run.dir, "shipped")
    assert [path for path in Path("shipped").rglob("*.*") if b"private_home" in path.read_bytes()] == []
    scores = framework.load("shipped").evaluate()
    assert scores["val/seen_rows"] == scores["val/rows"] == run.metrics["val/rows"]  # The refit has learned them.
    monkeypatch.setenv("SEQLAB_CACHE", "another_machine")
    assert "rows.csv" in seqlab("evaluate", "shipped", status=2).err
    seqlab("predict", "shipped", "the row")


def test_a_failed_export_leaves_no_folder_that_it_made(seqlab, run_of):
    seqlab("export", run_of("classify").dir, "new/deep/shipped", "--format", "ctranslate2", status=2)
    assert list(Path().iterdir()) == []
