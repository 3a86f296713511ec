"""Stored runs, sweeps and exports of format 2. Commit 8373cb7 wrote the files in `release_2/`."""

import json
import shutil
from pathlib import Path

import pytest

import framework
from framework.config.composition import Request, plan_composed
from framework.store.migrations import earlier_configs, migrate_run_config
from framework.store.run_folder import Run
from tests.compatibility.test_first_release import assert_same

RELEASE = Path(__file__).parent / "release_2"
EXPECTED = json.loads((RELEASE / "expected.json").read_text(encoding="utf-8"))
MODELS = EXPECTED["models"]


@pytest.fixture(autouse=True)
def _stored(_empty_working_folder, private_registry):
    shutil.copytree(RELEASE, ".", dirs_exist_ok=True)


def assert_same_point(folder, expected):
    last = json.loads(Path(folder, "history.json").read_text())[-1]
    assert_same(last, {key: value for key, value in expected.items() if key != "seconds"})


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_or_export_predicts_and_scores_as_it_did(name):
    case, model = MODELS[name], framework.load(name, plugins="count_task.py", device="cpu")
    if name == "export_int8":  # Its rounding depends on the processor, and on the rows that share a batch.
        found = [prediction["probabilities"] for prediction in model.predict(case["inputs"])]
        assert found == [pytest.approx(then["probabilities"], abs=0.01) for then in case["predictions"]]
        return
    assert_same(model.predict(case["inputs"], **case["options"]), case["predictions"])
    scores = model.evaluate()
    assert {key: scores[key] for key in case["metrics"]} == pytest.approx(case["metrics"], rel=1e-3)


@pytest.mark.parametrize("name", [name for name, case in MODELS.items() if "resumed" in case])
def test_a_stored_run_is_extended_as_it_would_have_been(seqlab, name):
    seqlab("resume", name, "trainer.max_steps=12", "--plugins", "count_task.py")
    assert_same_point(name, MODELS[name]["resumed"])


def test_a_stopped_run_ends_as_it_would_have(seqlab):
    seqlab("resume", "stopped")
    assert_same_point("stopped", EXPECTED["stopped"])


def test_a_stored_grid_is_compared_and_extended(seqlab, no_report):
    seqlab("resume", "sweep", "trainer.max_steps=5")
    assert [trial["metrics"]["steps"] for trial in json.loads(seqlab("compare", "sweep", "--json").out)] == [5] * 4


def test_a_stored_search_goes_on(seqlab, no_report):
    seqlab("resume", "search", "hydra.sweeper.n_trials=3")
    assert [trial["status"] for trial in json.loads(seqlab("compare", "search", "--json").out)] == ["done"] * 3


@pytest.mark.parametrize("name", ["auto", "entities"])
def test_a_stored_run_gets_its_report(seqlab, name):
    seqlab("report", name, "--no-baselines")
    assert "The worst mistakes" in Path(name, "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("model", ["llama", "transformer_lm", "lstm"])
def test_trials_added_to_a_stored_sweep_get_the_defaults_of_its_time(seqlab, no_report, model):
    search = {"overrides": ["data=python_docs", f"model={model}", "seed=1", "trainer.max_steps=1"], "size": 1}
    search |= {"config_name": "config", "config_dirs": [], "started_in": "."}
    Path("old").mkdir()
    Path("old/sweep.json").write_text(json.dumps({"format_version": 2, "sweeper": "grid", "search": search}))
    seqlab("resume", "old", "trainer.limit_val_batches=1", "trainer.limit_test_batches=0")
    config = Run(next(Path("old").glob("*/run.json")).parent).config
    assert (config["optimizer"]["name"], config["trainer"]["precision"]) == ("adamw", "32-true")
    assert config["optimizer"]["lr"] == (6e-3 if model == "llama" else 3e-3)


@pytest.mark.parametrize("file", sorted(earlier_configs(2).glob("*/*.yaml")), ids=lambda file: file.stem)
def test_every_file_of_that_time_still_composes(file):
    config = Request([f"{file.parent.name}={file.stem}"], earlier=earlier_configs(2)).compose()
    planned = plan_composed(config, config.hydra)
    assert planned.config["optimizer"]["name"] != "muon" and not planned.unused


def test_automatic_precision_on_a_cpu_stays_float32():
    record = {"format_version": 2, "hardware": "CPU, 2 processes"}
    assert migrate_run_config({"trainer": {"precision": "auto"}}, record)["trainer"]["precision"] == "32-true"
