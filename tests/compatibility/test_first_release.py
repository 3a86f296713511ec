"""Programs, plug-ins and stored runs of the first release. Its own code wrote the files in `release_1/`."""

import json
import shutil
from pathlib import Path

import pytest

import framework

RELEASE = Path(__file__).parent / "release_1"
EXPECTED = json.loads((RELEASE / "expected.json").read_text(encoding="utf-8"))
PLUGINS = RELEASE / "plugins.py"


def assert_same(found, expected):
    if isinstance(expected, dict):
        for key, value in expected.items():  # A prediction may gain fields.
            assert_same(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        assert found == (pytest.approx(expected, abs=2e-4) if isinstance(expected, float) else expected)


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_predicts_as_it_did(name, fast, private_registry):
    case, model = EXPECTED[name], framework.load(RELEASE / name, plugins=PLUGINS, device="cpu", fast=fast)
    assert_same(model.predict(case["inputs"], **case["options"]), case["predictions"])


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if "resumed" in case])
def test_a_stored_run_goes_on_as_it_would_have(seqlab, name, private_registry):
    shutil.copytree(RELEASE, ".", dirs_exist_ok=True)
    expected = {key: value for key, value in EXPECTED[name]["resumed"].items() if key != "seconds"}
    seqlab("resume", name, f"trainer.max_steps={expected['step']}", "trainer.accelerator=cpu", "--plugins", PLUGINS)
    assert_same(json.loads(Path(name, "history.json").read_text())[-1], expected)


def test_a_stored_sweep_is_compared_and_extended(seqlab):
    shutil.copytree(RELEASE / "sweep", "sweep")
    seqlab("resume", "sweep", "trainer.max_steps=6")
    assert [trial["metrics"]["steps"] for trial in json.loads(seqlab("compare", "sweep", "--json").out)] == [6, 6]


def test_a_stored_model_can_be_fine_tuned(seqlab):
    quick = ["data=recall", "data.examples=100", "trainer.max_steps=1", "trainer.logger=false"]
    assert "Loaded: embedding, encoder" in seqlab("train", f"init={RELEASE / 'frozen'}", *quick).err
