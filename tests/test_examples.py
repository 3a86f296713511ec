"""The files in examples/, used as the docs say."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest

import framework
from framework.core import registry
from framework.text import Tokenizer
from framework.text.vocabulary import SPECIAL_NAMES, Special

ROOT = Path(__file__).parents[1]
CELL = ROOT / "examples/minimal_gated_unit.py"
SHOWN = [CELL, ROOT / "examples/running_average.py", ROOT / "examples/configs/model/hybrid.yaml"]


@pytest.mark.parametrize("example", SHOWN, ids=lambda path: path.name)
def test_the_docs_show_the_example_as_it_is(example):
    assert example.read_text() in (ROOT / "docs/extending.md").read_text(encoding="utf-8")


def test_a_users_cell_trains_sweeps_and_loads_again(seqlab, seqlab_process, private_registry):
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


def test_the_page_on_extending_runs_as_written(follow, private_registry):
    page = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    # The files that it shows are loaded by its commands.
    shown = {path.read_text(): "" for path in (ROOT / "examples").glob("*.py")}
    swap = shown | {'"mixer", "average")\n': '"mixer", "average")\n\n\ntest_my_mixer()\n'}
    quick = ["trainer.max_steps=2", "trainer.limit_val_batches=1", "trainer.limit_test_batches=0", "data.limit=40"]
    printed = follow("docs/extending.md", [*quick, "logger=[]"], swap)
    assert "FAILED" not in printed["seqlab check --plugins examples/running_average.py"]
    assert len(printed) == page.count("\nseqlab ")
    assert len((ROOT / "examples/running_average.py").read_text().splitlines()) < 40


def test_a_users_kind_of_input_and_task_learn_and_predict(private_registry):
    quick = {"trainer.max_steps": 60, "logger": [], "plugins": [ROOT / "examples/sound_input.py"]}
    run = framework.train({"model": "gru", "data": "tones", "encoder.width": 16} | quick)
    tones = [np.sin(pitch * np.arange(length)) for pitch, length in ((0.2, 64), (1.0, 50))]
    assert [found["prediction"] for found in framework.load(run).predict(tones)] == ["low", "high"]

    quick |= {"plugins": [ROOT / "examples/count_task.py"], "trainer.max_steps": 300, "embedding.waves": 0}
    model = framework.load(
        framework.train({"model": "features", "task": "count", "data.label": "age", "data.numeric": "visits"} | quick)
    )
    row = {"age": 60, "visits": 1, "country": "Peru", "plan": "free"}
    usual = np.mean([example.target for example in model.task.reader.split("train")()])
    assert model.predict(row)[0]["prediction"] == pytest.approx(usual, rel=0.25)  # The columns say little of the age.


def test_the_padding_id_is_the_tokenizers(private_registry):
    @framework.register("tokenizer", "late_padding")
    class LatePadding(Tokenizer):
        """Its id 0 is the letter a."""

        special, tokens = Special(*range(8, 13)), (*"abcdefgh", *SPECIAL_NAMES)

        def __init__(self, usage):
            pass

        def encode(self, text):
            return [self.tokens.index(letter) for letter in text if letter in self.tokens]

        def decode(self, ids):
            return "".join(self.tokens[i] for i in ids if i < 8)

        fit = restore = lambda *_: None
        state = dict

    words = ["".join(letters) for size in (1, 2, 3) for letters in itertools.product("abcd", repeat=size)]
    frame = pandas.DataFrame({"text": words, "label": words})
    settings = {"task": "translate", "tokenizer": "late_padding", "data.text": "text", "data.label": "label"}
    run = framework.train({"model": "seq2seq_attention", "trainer.max_steps": 60} | settings, train=frame, val=frame)
    model = framework.load(run)
    assert [found["prediction"] for found in model.predict(["a", "aba", "ca"])] == ["a", "aba", "ca"]
    alone, together = (model.predict(texts, vectors=True)[0]["vector"] for texts in (["a"], ["a", "abcd"]))
    assert alone == pytest.approx(together, abs=1e-5)


def test_a_users_component_wins_and_its_model_does_not_open_without_it(private_registry, capsys):
    built_in = registry.lookup("cell", "gru")
    Path("mine.py").write_text(CELL.read_text().replace('"mgu"', '"gru"'))
    run = framework.train(["model=gru", "plugins=[mine.py]", "data.examples=60", "trainer.max_steps=1", "logger=[]"])
    assert "in place of the built-in one" in capsys.readouterr().err
    assert type(framework.load(run).module.encoder.cells[0]).__name__ == "MinimalGatedUnit"
    registry._components["cell"]["gru"] = built_in
    with pytest.raises(framework.ConfigError, match="--plugins"):
        framework.load(run)
