"""The files in examples/, used as the docs say."""

import json
import shutil
from pathlib import Path

import pytest

import framework
from framework.core import registry

ROOT = Path(__file__).parents[1]
CELL = ROOT / "examples/minimal_gated_unit.py"


@pytest.mark.parametrize("example", [CELL, ROOT / "examples/configs/model/hybrid.yaml"], ids=lambda path: path.name)
def test_the_docs_show_the_example_as_it_is(example):
    assert example.read_text() in (ROOT / "docs/extending.md").read_text(encoding="utf-8")


def test_a_users_cell_trains_sweeps_and_loads_again(seqlab, seqlab_process, monkeypatch):
    monkeypatch.setitem(registry._components, "cell", registry.components("cell"))
    shutil.copy(CELL, "my_cell.py")
    quick = "data.examples=400 data.distance=2 trainer.max_steps=80 optimizer.lr=0.01 trainer.logger=false".split()
    seqlab(
        "train", "-m", "model=lstm", "cell=mgu,gru", "cell.gate_bias=-0.5", "plugins=[my_cell.py]", "run_dir=s", *quick
    )
    trials = json.loads(seqlab("compare", "s", "--json").out)
    assert len(trials) == 2 and all(trial["metrics"]["val/accuracy"] > 0.9 for trial in trials)
    (ours,) = (trial["dir"] for trial in trials if "cell=mgu" in trial["overrides"])
    assert "gate_bias" in seqlab("list", "cell", "--plugins", "my_cell.py").out

    # Only a new process has never heard of the cell.
    assert "--plugins" in seqlab_process("predict", ours, "a b c red d e", status=2).err
    assert seqlab_process("predict", ours, "a b c red d e", "--plugins", "my_cell.py").out == "red\n"


def test_a_plugin_that_fails_is_reported_with_its_line(seqlab):
    Path("broken.py").write_text("x = 1\nundefined\n")
    assert "broken.py, line 2: NameError" in seqlab("train", "plugins=[broken.py]", status=2).err


def test_a_users_hybrid_trains():
    overrides = ["model=hybrid", "data.examples=100", "trainer.max_steps=2", "trainer.logger=false"]
    module = framework.load(framework.train(overrides, config_dir=ROOT / "examples/configs").dir).module
    kinds = [type(part).__name__ for part in (module.encoder, module.decoder.cells[0], module.decoder.attention.score)]
    assert kinds == ["TransformerEncoder", "GRUCell", "Additive"]
