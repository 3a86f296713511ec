"""A task from a file outside the package does all that a built-in one does."""

import json
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

import framework
from framework.serving.app import create_app
from framework.serving.requests import Limits

EXAMPLES = Path(__file__).parents[2] / "examples"
DATA = "data=table data.train=stars.csv data.text=review data.numeric=age data.label=stars".split()


@pytest.fixture(autouse=True)
def _stars(_empty_working_folder, private_registry):
    chance = np.random.default_rng(0)
    rows = (f"{'nice ' * (n % 4)}meal,{chance.integers(20, 9000)},{1 + n % 4}\n" for n in range(200))
    Path("stars.csv").write_text("review,age,stars\n" + "".join(rows))
    Path("new.csv").write_text("review,age\nnice nice nice meal,30\n")


@pytest.mark.parametrize("task", ["ordinal", "count"])
def test_a_plugins_task_is_swept_reported_explained_exported_and_served(seqlab, task):
    plugin = ["--plugins", EXAMPLES / f"{task}_task.py"]
    swept = [
        "model=gru,lstm",
        f"task={task}",
        *DATA,
        "encoder.width=16",
        "trainer.max_steps=80",
        "optimizer.lr=0.02",
        "run_dir=sweep",
    ]
    assert "training mean" in seqlab("train", "-m", *swept, *plugin).out
    run = min(Path("sweep").glob("0*"))
    seqlab("report", run, *plugin)
    assert "val/mae" in (run / "report.html").read_text(encoding="utf-8")
    explained = json.loads(seqlab("explain", run, "--input", "new.csv", "--json", *plugin).out)
    assert explained["prediction"] == pytest.approx(4, abs=0.7) and [c["column"] for c in explained["columns"]] == [
        "age"
    ]
    assert sum(token["weight"] for token in explained["tokens"] if token["token"] == "nice") > 0
    assert "needs its plug-in" in seqlab("export", run, "shipped", *plugin).err
    model, shipped = framework.load(run), framework.load("shipped")
    assert shipped.evaluate() == pytest.approx(model.evaluate(), rel=1e-3)
    client = TestClient(create_app(shipped, Limits()), "http://localhost")
    served = client.post(
        "/predict", json={"inputs": [{"review": "nice nice nice meal", "age": 30}, {"review": "", "age": None}]}
    )
    assert [one["prediction"] for one in served.json()["predictions"]] == [
        pytest.approx(explained["prediction"], rel=1e-4),
        None,
    ]


def test_a_task_that_needs_more_than_a_graph_has_is_refused_and_leaves_nothing(seqlab):
    source = (EXAMPLES / "count_task.py").read_text().replace('"count")', '"deep")')
    Path("deep.py").write_text(source.replace("in model(batch).exp()", "in model.encode(batch).summary.exp()"))
    seqlab("train", "model=gru", "task=deep", *DATA, "trainer.max_steps=2", "run_dir=run", "--plugins", "deep.py")
    assert 'task "deep" cannot be exported' in seqlab("export", "run", "shipped", "--plugins", "deep.py", status=2).err
    assert not Path("shipped").exists()
