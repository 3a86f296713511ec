import json
from types import SimpleNamespace

import pytest


@pytest.fixture
def tiny():
    """Data that trains in a moment."""
    return ["data=recall", "data.examples=60", "data.distance=2", "trainer.max_steps=2", "trainer.logger=false"]


@pytest.fixture
def listed(seqlab):
    """What `compare --json` says of the runs in a folder."""
    return lambda folder: json.loads(seqlab("compare", folder, "--json").out)


@pytest.fixture
def mock_training(monkeypatch, no_report, tiny):
    """Trials get their metrics from `score(config)` instead of from training. `order` lists those that ran."""
    from framework import runs
    from framework.io.storage import write_json

    training = SimpleNamespace(order=[], score=lambda config: 0.5)

    def train(fit, run):
        run.update(status="running", reason=None, data="same")
        training.order.append(run.dir.name)
        metrics = {run.record["monitor"]: training.score(fit), "parameters": 1, "train_seconds": 1.0}
        write_json(run.dir / "metrics.json", metrics)

    monkeypatch.setattr(runs, "_prepare", lambda config, resumed: config)
    monkeypatch.setattr(runs, "_train", train)
    return training
