"""`refit=true`: a second run, inside the folder of the first, that learns from the validation rows too.

The first run's model stays beside it. That one gave the validation scores and chose any thresholds, and the second is
scored on the test split alone.
"""

import shutil
from typing import Any

from framework.core.messages import collected_notices, silenced
from framework.io.storage import write_json, writing
from framework.store.run_folder import REFIT, VALIDATED, Run
from framework.training.fit import Fit
from framework.training.job import Job
from framework.training.run_loggers import open_loggers

_JOINED = ("train", "val")
_NEVER = 10**9  # The second run validates only at its end.


def undo_refit(run: Run) -> None:
    """Before a run goes on, the model that its checkpoint belongs to takes its place again."""
    if (run.dir / VALIDATED).is_dir():
        with writing(run.dir):
            shutil.rmtree(run.model_dir, ignore_errors=True)
            (run.dir / VALIDATED).rename(run.model_dir)


def plan_refit(first: Fit, run: Run) -> tuple[Run, dict[str, Any]]:
    """The second run and its config. It makes as many passes over its rows as the chosen model did over its own."""
    job, splits = first.job, first.prepared.splits
    sizes = [
        len(s) if job.task.rows_are_examples else len(job.task.plan(s, None)) for s in map(splits.__getitem__, _JOINED)
    ]
    growth = sum(sizes) / sizes[0]
    limits: dict[str, Any] = dict.fromkeys(("max_epochs", "min_epochs", "min_steps", "val_check_interval"))
    limits |= {"max_steps": max(1, round(run.record["best_step"] * growth)), "check_val_every_n_epoch": _NEVER}
    limits |= {"max_time": {"seconds": seconds} if (seconds := job.budget(1).seconds) else None}
    config: dict[str, Any] = dict(job.config)
    config |= {"refit": False, "logger": False, "patience": None, "run_dir": str(run.dir / REFIT)}
    config["trainer"] = config["trainer"] | ({} if job.solves else limits)
    config["optimizer"] = config["optimizer"] | run.record.get("chosen", {})
    second = Run(run.dir / REFIT)
    if not (second.checkpoint.exists() and second.config["trainer"].get("max_steps") == limits["max_steps"]):
        shutil.rmtree(second.dir, ignore_errors=True)
        Run.create(second.dir, config, {name: run.record[name] for name in ("names", "monitor", "higher", "files")})
    return second, config


def prepare_refit(second: Run, config: dict[str, Any]) -> Fit:
    """What there is to say about the data, the first run has said."""
    with collected_notices(), silenced():
        return Fit(Job(config), second)


def adopt_refit(first: Fit, run: Run, second: Run) -> None:
    """Make the second run's model and test scores those of the whole."""
    before, after = run.metrics, second.metrics
    tested = {name: value for name, value in after.items() if name.startswith("test/")}
    scores = {name: value for name, value in before.items() if name.startswith("val/")} | tested
    costs = {"parameters": after["parameters"], "train_seconds": before["train_seconds"] + after["train_seconds"]}
    with writing(run.dir):
        run.model_dir.rename(run.dir / VALIDATED)
        second.model_dir.rename(run.model_dir)
        write_json(run.dir / "metrics.json", scores | before | costs | {"refit_steps": after["steps"]})
        shutil.rmtree(second.dir)
    if tested:
        with open_loggers(first.job, int(before["steps"]), run, first.loggers) as loggers:
            for logger in loggers:
                logger.log_metrics(tested, int(before["steps"]))
