"""The folder that `auto` leaves: a run like any other, whose model is the best so far."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from framework.core.errors import Stopped
from framework.core.signals import DeferredSignals
from framework.inference.model import Model
from framework.inference.scores import score
from framework.io.storage import write_json, write_yaml, writing
from framework.store.run_folder import Run
from framework.store.saved_model import MEMBERS, SavedModel, save_task

_ADDED_UP = ("parameters", "train_seconds")


def publish(
    run: Run,
    trials: Sequence[Run],
    shares: Sequence[float],
    test: str | None,
    validate: Callable[[Any], Mapping[str, float]],
) -> None:
    """Make these trials the run's model. The first lends its config and curves, with the `test` file put back.

    `validate` gives the validation metrics, and may calibrate the task that it is given.
    """
    first, saved = trials[0], SavedModel.open(trials[0].dir)
    task = saved.task(saved.config | {"data": saved.config["data"] | {"test": test}})
    metrics = first.metrics | dict(validate(task)) | {name: sum(t.metrics[name] for t in trials) for name in _ADDED_UP}
    new, old = run.dir / ".model.new", run.dir / ".model.old"
    with writing(run.dir), DeferredSignals() as signals:
        shutil.copytree(first.model_dir, new)
        for number, trial in enumerate(trials[1:], 1):
            shutil.copytree(trial.model_dir, new / MEMBERS / str(number))
        save_task(new, task, **({"shares": list(shares)} if len(trials) > 1 else {}))
        if run.model_dir.exists():
            run.model_dir.rename(old)
        new.rename(run.model_dir)
        shutil.rmtree(old, ignore_errors=True)
        places = {"run_dir": str(run.dir), "data": first.config["data"] | {"test": test}}
        write_yaml(run.dir / "config.yaml", first.config | places)
        write_json(run.dir / "history.json", first.history)
        write_json(run.dir / "metrics.json", metrics)
        members = {trial.dir.name: share for trial, share in zip(trials, shares, strict=True)}
        own = {name: value for name, value in run.record.items() if name in ("data", "files")}
        run.update(**first.record | own | {"members": members, "reason": None})
    if signals.received:
        raise Stopped("Stopped.", 128 + signals.received)


def score_test(run: Run) -> None:
    """Add the test metrics, which nothing has looked at before."""
    model = Model(SavedModel.open(run.dir))
    if model.task.reader.has_test:
        write_json(run.dir / "metrics.json", run.metrics | score(model.task, model.module, "test").metrics)
