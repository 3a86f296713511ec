"""The end of a run: scoring and saving its best model, and saying if training went wrong."""

import time
from typing import Any

import torch
from torch import Tensor

from framework.core.messages import log, notice
from framework.insight.cost import operations_per_token
from framework.io.storage import write_json
from framework.models import SequenceModel
from framework.nn import set_fast
from framework.store.run_folder import Run
from framework.store.saved_model import save_model
from framework.store.weights import count_parameters, load_weights, with_present_names
from framework.tasks import Task
from framework.tasks.backends import evaluating
from framework.tasks.evaluation import joined
from framework.tasks.scoring import measure
from framework.training.datamodule import Data
from framework.training.lora import merged
from framework.training.module import Learner
from framework.training.probe import Probe

# A loss this many times the first batch's has exploded. Outliers can make a sound model's validation loss large.
_EXPLODED = {"train/loss": 50, "val/loss": 1e6}


def conclude(
    learner: Learner, data: Data, run: Run, best: dict[str, Tensor], device: torch.device, probe: Probe | None
) -> tuple[SequenceModel, dict[str, float], dict[str, Any]]:
    """One process scores the saved model, in full precision and with the task's own search."""
    task, progress, prepared = learner.job.task, learner.progress, data.prepared
    warnings = prepared.warnings + _divergence(learner)
    weights = merged(learner.model, with_present_names(learner.model, best))
    model = _plain_model(learner, device)
    load_weights(model, weights, run.checkpoint)
    network = probe.network if probe else model
    metrics: dict[str, float] = {}
    details: dict[str, Any] = {}
    start = time.monotonic()
    for name in ("val", "test"):
        if name in prepared.splits and len(plan := data.scoring_plan(name)):
            tally, measured = measure(task, network, prepared.splits[name], plan)
            unseen = joined([probe.held_out, tally]) if probe and name == "val" else tally
            if name == "val" and not task.reader.trains_on_val and task.calibrate(unseen):
                tally, measured = measure(task, network, prepared.splits[name], plan)
            metrics |= {f"{name}/{metric}": value for metric, value in measured.items()}
            with evaluating(model):
                details = details or task.details(model, tally)
    scoring_seconds = time.monotonic() - start
    save_model(run.model_dir, task, weights)
    speed = data.processes * progress.tokens / max(progress.train_seconds, 1e-9)
    metrics |= {"parameters": count_parameters(model), "steps": progress.step}
    metrics |= {"train_seconds": progress.train_seconds, "tokens_per_second": speed}
    metrics |= _operations(task, model, data)
    write_json(run.dir / "metrics.json", metrics)
    log.debug(f"Best model at step {progress.best_step:,}: {metrics} {details.get('signature', '')}")
    run.update(
        best_step=progress.best_step,
        warnings=warnings,
        scoring_seconds=scoring_seconds,
        val_examples=prepared.surveys["val"].get("rows"),
        **{name: details[name] for name in ("signature", "samples") if name in details},
    )
    return model, metrics, details


def _operations(task: Task, model: SequenceModel, data: Data) -> dict[str, float]:
    """Counted on a validation batch of middling length. A plug-in that cannot be counted still has its scores."""
    plan = data.scoring_plan("val")
    try:
        batch = task.collate(data.prepared.splits["val"], plan[len(plan) // 2], None)
        return {"flops_per_token": operations_per_token(task, model, task.backend(model).place(batch))}
    except Exception:
        log.debug("The operations could not be counted.", exc_info=True)
        return {}


def _plain_model(learner: Learner, device: torch.device) -> SequenceModel:
    """The model as `load` would build it: whole, and without adapters."""
    job = learner.job
    if not (job.lora or job.sharded):
        return learner.model.to(device)
    model = set_fast(job.task.build(), job.settings.fast)
    try:
        return model.to(device)
    except torch.OutOfMemoryError:
        notice("The whole model does not fit one device, so it is scored on the CPU.")
        return model.cpu()


def _divergence(learner: Learner) -> list[str]:
    """A warning if the losses exploded after the best model, and an error if they had by then."""
    progress, usual = learner.progress, max(1.0, abs(learner.progress.first_loss or 1.0))

    def symptom(point: dict[str, float]) -> str:
        names = [name for name, factor in _EXPLODED.items() if point.get(name, 0) > factor * usual]
        return f"{names[0]} has grown to {point[names[0]]:.3g}" if names else ""

    if not progress.history or not (last := symptom(progress.history[-1])):
        return []
    error = learner.diverged(last, progress.step)
    if any(symptom(point) for point in progress.history if point["step"] == progress.best_step):
        raise error
    notice(warning := f"{error} The saved model is that of step {progress.best_step:,}, from before.")
    return [warning]
