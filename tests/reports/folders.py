"""Runs' folders, without training."""

import itertools
from pathlib import Path

from framework.io.storage import write_json
from framework.store.run_folder import Run

_numbers = itertools.count()


def make(score, model="lstm", seed=1, test=0.5, typed=(), config=None, folder="runs", more=None, **record):
    monitor = record.get("monitor", "val/accuracy")
    parts = {"task": {"name": "classify"}, "data": {"name": "table", "train": "/d/reviews.csv"}, "seed": seed}
    facts = {"status": "done", "overrides": [f"model={model}", *typed], "names": {"model": model, "data": "table"}}
    facts |= {"monitor": monitor, "higher": monitor == "val/accuracy", "data": "abc"}
    run = Run.create(Path(folder, f"{next(_numbers):04}").absolute(), parts | (config or {}), facts | record)
    if run.status == "done":
        metrics = {monitor: score, monitor.replace("val", "test"): test, "parameters": 1234, "train_seconds": 2.0}
        write_json(run.dir / "metrics.json", metrics | (more or {}))
        write_json(run.dir / "history.json", [{"step": n, monitor: score * n / 3, "train/loss": 1 / n} for n in (1, 3)])
    return run


def seeds(model, *scores, **facts):
    return [make(score, model, seed, **facts) for seed, score in enumerate(scores)]
