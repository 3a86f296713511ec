"""One run, from its data to its metrics."""

import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from framework.artifacts.model_folder import save_model
from framework.artifacts.run_folder import Run
from framework.artifacts.transfer import inherited_fields, open_source, transfer_weights
from framework.artifacts.weights import count_parameters, load_weights, snapshot
from framework.core.errors import DataError, Stopped
from framework.core.messages import collected_notices, counted, log, notice, say
from framework.core.storage import write_json, writing
from framework.nn import Embedding, set_fast
from framework.nn.blocks import Block
from framework.tasks.evaluation import evaluating, tally_batches
from framework.tasks.preparation import prepare
from framework.tasks.survey import concerns
from framework.training.board import Board
from framework.training.checkpoints import load_checkpoint
from framework.training.conductor import Conductor, Watcher
from framework.training.console import Console
from framework.training.devices import calm_lightning, describe_devices, make_trainer, tuned_cpu
from framework.training.job import Job
from framework.training.module import Data, Learner
from framework.training.processes import is_worker, process_rank
from framework.training.progress import Budget, Progress


@contextmanager
def _quiet_event_writer() -> Iterator[None]:
    """On a full disk TensorBoard's thread prints a traceback, and then hands the same error to the next call."""
    earlier = threading.excepthook

    def hook(failure: threading.ExceptHookArgs) -> None:
        if not (isinstance(failure.exc_value, OSError) and type(failure.thread).__module__.startswith("tensorboard")):
            earlier(failure)

    threading.excepthook = hook
    try:
        yield
    finally:
        threading.excepthook = earlier


class Fit:
    """Making one prepares the data and reads any checkpoint of a `resumed` run; `train` does the rest."""

    def __init__(self, job: Job, resumed: Run | None) -> None:
        self.job, self.task = job, job.task
        with calm_lightning():
            self.trainer = make_trainer(job)
            self.checkpoint: dict[str, Any] | None = None
            if resumed and resumed.checkpoint.exists():
                self.checkpoint = load_checkpoint(resumed.checkpoint)
            if resumed:
                self._notice_changed_data(resumed)
            self.source = open_source(job.settings.init) if job.settings.init and not self.checkpoint else None
            if self.checkpoint:
                self.task.adopt(self.checkpoint["adopted"])
            elif self.source:
                self.task.adopt(inherited_fields(self.source, self.task))
            self.prepared = prepare(self.task)  # Asked for as at the start of the run, so the cache has it.
            if self.checkpoint and json.loads(json.dumps(self.task.state())) != self.checkpoint["fields"]:
                self.task.adopt(self.checkpoint["fields"])  # The weights belong to the vocabulary of that time.
                with collected_notices():
                    self.prepared = prepare(self.task)
            for concern in concerns(self.prepared.surveys):
                notice(concern)

    @property
    def workers_needed(self) -> int:
        """How many processes must be started, if this one cannot train alone."""
        return self.trainer.num_devices if self.trainer.world_size > 1 and not is_worker() else 0

    def _notice_changed_data(self, run: Run) -> None:
        then = run.record.get("files") or {}
        for name, digests in self.task.reader.digests.items():
            if digests == then.get(name, digests):
                continue
            change = f"data.{name}: {getattr(self.task.reader, name)} has changed since this run began"
            if self.checkpoint:
                raise DataError(
                    f"{change}, so it cannot go on. Restore the data, or start a new run from these weights with "
                    f"init={run.dir}."
                )
            notice(f"{change}. The run starts over on the data as it is now.")

    def train(self, run: Run) -> None:
        """Train to the run's limits, then score and save the best model."""
        self.run = run
        with calm_lightning(), tuned_cpu(self.job.settings.threads), writing(self.run.dir), ExitStack() as stack:
            progress = self.checkpoint["progress"] if self.checkpoint else Progress()
            data = Data(self.job, self.prepared, progress, process_rank(), self.trainer.world_size)
            learner = self._learner(data)
            self._announce(learner)
            board = None
            if data.rank == 0 and self.job.options.logger:
                stack.enter_context(_quiet_event_writer())
                board = stack.enter_context(closing(Board(learner, data, self.run)))
            best = self.checkpoint["best_weights"] if self.checkpoint else {}
            if not progress.ended:
                best = self._fit(learner, data, board, best)
            if data.rank == 0:
                self._conclude(learner, data, board, best or snapshot(learner.model))

    def _model(self) -> nn.Module:
        torch.manual_seed(self.job.settings.seed)
        model = set_fast(self.task.build(), self.job.settings.fast)
        if self.checkpoint:
            load_weights(model, self.checkpoint["weights"], self.run.checkpoint)
        elif self.source:
            transfer_weights(self.source, self.task, model)
        else:
            for module in model.modules():
                if isinstance(module, Embedding):
                    module.initialize()
        self.job.freeze(model)
        if self.job.settings.compile:
            blocks = [module for module in model.modules() if isinstance(module, Block)]
            for block in blocks:
                block.compile(dynamic=True)
            if not blocks:
                notice("compile=true changes nothing: this model has no Transformer blocks.")
        return model

    def _learner(self, data: Data) -> Learner:
        progress, planned = data.progress, self.job.settings.planned_steps or self.task.usual_steps
        budget = Budget.plan(self.job.options, len(data.plan(0, 0)), planned)
        limits = [budget.steps, budget.seconds]
        patience = self.job.settings.patience
        if progress.ended == "patience" and not (patience and progress.stale >= patience):
            progress.ended = budget.reached(progress.step, progress.wall_seconds)
        if progress.limits != limits:
            progress.ended = budget.reached(progress.step, progress.wall_seconds)
            if progress.limits and not progress.ended:
                progress.origin, progress.stale = [progress.step, progress.wall_seconds], 0
                notice(f"The limits have changed, so the schedule is planned again from step {progress.step:,}.")
            progress.limits = limits
        if progress.ended and self.checkpoint:
            limit = "patience" if progress.ended == "patience" else f"limit of {progress.ended}"
            notice(f"At step {progress.step:,} this run has reached its {limit}, so it is only scored.")
        if progress.batch >= budget.batches:  # More devices than before make an epoch shorter.
            progress.epoch, progress.batch = progress.epoch + 1, 0
        learner = Learner(self.job, self._model(), progress, budget)
        if self.checkpoint:
            learner.restored = self.checkpoint
            carried = self.checkpoint["carried"]
            if len(carried) == data.processes:
                learner.restored_carried = carried[data.rank]
            elif not progress.ended:
                notice(f"The number of processes was {len(carried)}, so batches will differ from an unbroken run's.")
        return learner

    def _announce(self, learner: Learner) -> None:
        if process_rank():
            return
        names, survey, step = self.run.record["names"], self.prepared.surveys["train"], learner.progress.step
        size = counted(survey["rows"], "example") if "rows" in survey else counted(survey["tokens"], "token")
        verb = f"Resuming, at step {step:,}," if step else "Training"
        say(
            f"{verb} {names['model']} ({count_parameters(learner.model):,} parameters) on {names['data']} ({size}); "
            f"task {self.task.parts['task'].name}; {describe_devices(self.trainer)}"
        )

    def _fit(self, learner: Learner, data: Data, board: Board | None, best: dict[str, Tensor]) -> dict[str, Tensor]:
        with Console(learner) if data.rank == 0 else nullcontext() as console:
            watchers: list[Watcher] = [watcher for watcher in (console, board) if watcher]
            conductor = Conductor(learner, data, self.run, watchers, best)
            self.trainer.callbacks += filter(None, (conductor, console))  # type: ignore[attr-defined]
            with conductor.signals:
                self.trainer.fit(learner, datamodule=data)
        if torch.distributed.is_available() and torch.distributed.is_initialized() and is_worker():
            torch.distributed.destroy_process_group()
        if number := conductor.signal or conductor.signals.received:
            saved = " and saved" * self.job.options.enable_checkpointing
            raise Stopped(f"Stopped{saved} at step {learner.progress.step:,}.", 128 + number)
        if learner.progress.ended == "patience":
            say(f"Stopped early: no better {self.job.monitor} in {counted(learner.progress.stale, 'validation')}.")
        return conductor.best

    def _conclude(self, learner: Learner, data: Data, board: Board | None, best: dict[str, Tensor]) -> None:
        """One process scores the saved model, in full precision and with the task's own search."""
        model, progress = learner.model.to(self.trainer.strategy.root_device), learner.progress
        load_weights(model, best, self.run.checkpoint)
        metrics: dict[str, float] = {}
        details: dict[str, Any] = {}
        for name in ("val", "test"):
            if name in self.prepared.splits and len(plan := data.scoring_plan(name)):
                tally = tally_batches(self.task, model, self.prepared.splits[name], plan)
                if name == "val" and self.task.calibrate(tally):
                    tally = tally_batches(self.task, model, self.prepared.splits[name], plan)
                metrics |= {f"{name}/{metric}": value for metric, value in self.task.metrics(tally).items()}
                with evaluating(model):
                    details = details or self.task.details(model, tally)
        save_model(self.run.model_dir, self.task, best)
        speed = data.processes * progress.tokens / max(progress.train_seconds, 1e-9)
        metrics |= {"parameters": count_parameters(model), "steps": progress.step}
        metrics |= {"train_seconds": progress.train_seconds, "tokens_per_second": speed}
        write_json(self.run.dir / "metrics.json", metrics)
        log.debug(f"Best model at step {progress.best_step:,}: {metrics} {details.get('signature', '')}")
        self.run.update(
            best_step=progress.best_step,
            warnings=concerns(self.prepared.surveys),
            val_examples=self.prepared.surveys["val"].get("rows"),
            **{name: details[name] for name in ("signature", "samples") if name in details},
        )
        if board:
            board.finish(metrics, details)
