"""One run, from its data to its metrics."""

import json
import math
from contextlib import ExitStack, nullcontext
from typing import Any

import torch
from lightning.pytorch.callbacks import Callback, ModelCheckpoint, WeightAveraging
from lightning.pytorch.loggers import Logger, TensorBoardLogger
from lightning.pytorch.loggers.logger import DummyLogger
from torch import Tensor

from framework.core.errors import ConfigError, DataError, Stopped
from framework.core.messages import collected_notices, counted, notice, say
from framework.data.record import RowRecord
from framework.insight.cost import operations
from framework.io.storage import writing
from framework.models import SequenceModel
from framework.nn.tf32 import tf32
from framework.store.migrations import migrate_fields
from framework.store.run_folder import Run
from framework.store.saved_model import SavedModel
from framework.store.weights import count_parameters
from framework.tasks.preparation import prepare
from framework.tasks.survey import concerns
from framework.training.board import Board, quiet_event_writer
from framework.training.building import starting_model
from framework.training.callbacks import build_callback
from framework.training.checkpoints import load_checkpoint
from framework.training.conclusion import conclude
from framework.training.console import Console
from framework.training.control import ControlCallback, Observer
from framework.training.cpu import tuned_cpu
from framework.training.curves import Curves
from framework.training.datamodule import Data
from framework.training.devices import describe_devices
from framework.training.distillation import engage_teacher
from framework.training.job import Job
from framework.training.module import Learner
from framework.training.precision import LEAST_OPERATIONS, automatic_precision
from framework.training.probe import Probe
from framework.training.processes import is_worker, launched_by_cluster, process_rank
from framework.training.progress import Budget, Progress
from framework.training.run_loggers import open_loggers
from framework.training.settings import Settings
from framework.training.sharding import gathered_weights
from framework.training.trainer import lightning_scope, make_trainer
from framework.training.transfer import inherit_rows, inherited_fields, open_source

INHERITED = "inherited.npz"  # The rows that the source of `init=` had seen. A resumed run no longer opens it.
_ROWS_TO_SELECT = 100  # On fewer validation rows, the last model does better than the one that they would pick.
_ENDINGS = {"patience": "has reached its patience", "callback": "was stopped by a callback"}


class Fit:
    """Making one prepares the data and reads any checkpoint of a `resumed` run; `train` does the rest."""

    def __init__(self, job: Job, resumed: Run | None) -> None:
        self.job, self.task = job, job.task
        self.loggers: list[Logger] = []  # A program's own, beside those of the config.
        self.callbacks: list[Callback] = []
        if resumed:
            job.monitor, job.higher = resumed.record["monitor"], resumed.record["higher"]
        else:
            job.monitor, job.higher = self.task.monitored_on_data(job.settings.monitor)
        if launched_by_cluster():
            self._without_refit("the processes were started by torchrun or Slurm")
        with lightning_scope():
            self.trainer = make_trainer(job)
            self._add_callbacks([build_callback(part, job.monitor, self.task.reports) for part in job.callbacks])
            self.checkpoint: dict[str, Any] | None = None
            if resumed and resumed.checkpoint.exists():
                self.checkpoint = load_checkpoint(resumed.checkpoint)
            if resumed:
                self._notice_changed_data(resumed)
            self.source = open_source(job.settings.init) if job.settings.init and not self.checkpoint else None
            if resumed and resumed.whole is not resumed:
                self.task.reader.trains_on_val, job.selects = True, False
                self.task.adopt(SavedModel.open(resumed.whole.dir).task().target_state())
            if self.checkpoint:
                self.checkpoint["fields"] = migrate_fields(self.checkpoint["fields"], self.task.fields)
                self.task.adopt(self.checkpoint["adopted"])
                if resumed and (resumed.dir / INHERITED).is_file():
                    rows = RowRecord.load(resumed.dir / INHERITED)
                    self.task.reader.inherit(rows.seen, rows.ids)
            elif self.source:
                self.task.adopt(inherited_fields(self.source, self.task))
                inherit_rows(self.source, self.task)
            engage_teacher(job.settings.teacher, self.task)
            self.prepared = prepare(self.task)  # Asked for as at the start of the run, so the cache has it.
            if self.checkpoint and json.loads(json.dumps(self.task.state())) != self.checkpoint["fields"]:
                self.task.adopt(self.checkpoint["fields"])  # The weights belong to the vocabulary of that time.
                with collected_notices():
                    self.prepared = prepare(self.task)
            for concern in concerns(self.prepared.surveys):
                notice(concern)
            self._distrust_few_rows()

    def _without_refit(self, reason: str) -> None:
        """A refit that was asked for by name is refused, and one that is only a model's default is left out."""
        if self.job.refits and self.job.settings.refit is True:
            raise ConfigError(f"refit: a second run cannot follow this one, because {reason}.")
        if self.job.refits:
            notice(f"The model is not trained again with the validation rows, because {reason}.")
        self.job.refits = False

    def _distrust_few_rows(self) -> None:
        """The best of many noisy scores flatters, and picks by luck. What the user has set is honoured."""
        settings, reader, rows = self.job.settings, self.task.reader, self.prepared.surveys["val"].get("rows")
        is_set = reader.val_share or settings.monitor or settings.patience not in (None, Settings.patience)
        is_set = is_set or self.job.solves
        if reader.train and self.task.rows_are_examples and rows and rows < _ROWS_TO_SELECT and not is_set:
            self.job.selects = False
            notice(
                f"With {counted(rows, 'validation row')}, the last model is kept, and training does not stop early. "
                "For a surer score, cross-validate with data.folds=5."
            )

    @property
    def workers_needed(self) -> int:
        """How many processes must be started, if this one cannot train alone."""
        return self.trainer.num_devices if self.trainer.world_size > 1 and not is_worker() else 0

    def attach(self, callbacks: list[Callback], loggers: list[Logger]) -> None:
        """Add a program's own Lightning objects."""
        if (callbacks or loggers) and self.workers_needed:
            raise ConfigError(
                "callbacks and logger: objects cannot reach the other processes of this run. Register their classes "
                "in a plug-in, and name them in the config."
            )
        if callbacks and self.job.solves:
            raise ConfigError("callbacks: a linear probe has no loop to call them from. Choose optimizer=adamw.")
        if callbacks:
            self._without_refit("callbacks are given as objects, and not by their names")
        self._add_callbacks(callbacks)
        self.loggers += loggers

    def _add_callbacks(self, callbacks: list[Callback]) -> None:
        for callback in callbacks:
            if not isinstance(callback, Callback):
                raise ConfigError(f"callbacks: {callback!r} is no lightning.Callback.")
            if self.job.sharded and isinstance(callback, WeightAveraging):
                raise ConfigError("callbacks: Lightning cannot average the weights of a sharded model.")
        self.callbacks += callbacks

    def _notice_changed_data(self, run: Run) -> None:
        then = run.record.get("files") or {}
        for name, digests in self.task.reader.digests.items():
            if digests == then.get(name, digests):
                continue
            change = f"data.{name}: {self.task.reader.sources[name]} has changed since this run began"
            if self.checkpoint:
                raise DataError(
                    f"{change}, so it cannot go on. Restore the data, or start a new run from these weights with "
                    f"init={run.dir}."
                )
            notice(f"{change}. The run starts over on the data as it is now.")

    def train(self, run: Run) -> None:
        """Train to the run's limits, then score and save the best model."""
        self.run = run
        with (
            lightning_scope(),
            tuned_cpu(self.job.settings.threads),
            tf32(False),
            torch.random.fork_rng(devices=[]),
            writing(self.run.dir),
            ExitStack() as stack,
        ):
            progress = self.checkpoint["progress"] if self.checkpoint else Progress()
            data = Data(self.job, self.prepared, process_rank(), self.trainer.world_size)
            learner = self._learner(data, progress)
            self._spare_small_steps(learner.model, data)
            self._announce(learner)
            loggers, curves, board = [], None, None
            if data.rank == 0:
                stack.enter_context(quiet_event_writer())
                loggers = stack.enter_context(open_loggers(self.job, progress.step, run, self.loggers))
                curves = Curves(learner, loggers, data.processes)
                if events := [logger for logger in loggers if isinstance(logger, TensorBoardLogger)]:
                    board = Board(learner, data, run, events[0].experiment)
            best = self.checkpoint["best_weights"] if self.checkpoint else {}
            observers: list[Observer] = [observer for observer in (curves, board) if observer]
            device = self.trainer.strategy.root_device
            probe = Probe(learner, data, device) if self.job.solves else None
            if probe:
                probe.fit(run, observers)
            elif not progress.ended:
                best = self._fit(learner, data, observers, loggers, best)
            if curves:
                best = best or gathered_weights(learner.model)
                model, metrics, details = conclude(learner, data, run, best, device, probe)
                curves.finish(metrics)
                if board:
                    board.finish(metrics)
                if board and not run.only_tunes:  # Pictures take longer than a short trial.
                    board.describe(model, details)

    def _learner(self, data: Data, progress: Progress) -> Learner:
        budget = self.job.budget(len(data.plan(0, 0)))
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
            ending = _ENDINGS.get(progress.ended, f"has reached its limit of {progress.ended}")
            notice(f"At step {progress.step:,} this run {ending}, so it is only scored.")
        if progress.batch >= budget.batches:  # More devices than before make an epoch shorter.
            progress.epoch, progress.batch = progress.epoch + 1, 0
        learner = Learner.for_job(self.job, starting_model(self.job, self.source, self.checkpoint), progress, budget)
        learner.logs_loss = bool(self.callbacks)
        if self.checkpoint:
            learner.restored = self.checkpoint
            carried = self.checkpoint["carried"]
            if len(carried) == data.processes:
                learner.restored_carried = carried[data.rank]
            elif not progress.ended:
                notice(f"The number of processes was {len(carried)}, so batches will differ from an unbroken run's.")
        return learner

    def _spare_small_steps(self, model: SequenceModel, data: Data) -> None:
        """On a CPU, `precision=auto` is float32 where converting would take longer than bfloat16 saves."""
        on_cpu = self.trainer.strategy.root_device.type == "cpu"
        if self.job.options.precision != "auto" or not on_cpu or self.trainer.precision == "32-true":
            return
        batch = data.typical_batch()
        if self.job.solves or operations(model, lambda: self.task.loss(model, batch)) < LEAST_OPERATIONS:
            self.job.small_steps = True
            with collected_notices():
                self.trainer = make_trainer(self.job)

    def _announce(self, learner: Learner) -> None:
        if process_rank():
            return
        names, survey, step = self.run.record["names"], self.prepared.surveys["train"], learner.progress.step
        size = counted(survey["rows"], "example") if "rows" in survey else counted(survey["tokens"], "token")
        verb = f"Resuming, at step {step:,}," if step else "Training"
        trained = sum(parameter.numel() for parameter in learner.model.parameters() if parameter.requires_grad)
        share = f", of which {trained:,} learn" if self.job.lora else ""
        hardware = describe_devices(self.trainer, self.job.settings.fast)
        self.run.update(hardware=hardware)
        say(
            f"{verb} {names['model']} ({count_parameters(learner.model):,} parameters{share}) "
            f"on {names['data']} ({size}); task {self.task.parts['task'].name}; {hardware}"
        )
        device = self.trainer.strategy.root_device.type
        if device == "cuda" and self.trainer.precision == "32-true" != (quicker := automatic_precision(device)):
            say(f"Float32 leaves this GPU's tensor cores idle. trainer.precision={quicker} uses them.")

    def _fit(
        self, learner: Learner, data: Data, observers: list[Observer], loggers: list[Logger], best: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        for callback in self.callbacks:
            if isinstance(callback, ModelCheckpoint) and callback.dirpath is None:
                callback.dirpath = str(self.run.dir / "lightning")
        with Console(learner) if data.rank == 0 else nullcontext() as console:
            shown = [console] if console else []
            control = ControlCallback(learner, data, self.run, [*shown, *observers], best, self.callbacks)
            # Callbacks that log need a logger in every process, though only the first one's writes.
            if self.callbacks and not loggers:
                loggers = [DummyLogger()]
            with collected_notices():  # They were given when the Trainer was tried.
                limits = _limits(control.budget, learner.progress)
                trainer = make_trainer(self.job, [*self.callbacks, control, *shown], loggers, **limits)
            with tf32(trainer.precision != "32-true" and trainer.strategy.root_device.type == "cuda"):
                control.fit(trainer)
        if torch.distributed.is_available() and torch.distributed.is_initialized() and is_worker():
            torch.distributed.destroy_process_group()
        if number := control.signal or control.signals.received:
            saved = " and saved" if self.job.options.enable_checkpointing else ""
            raise Stopped(f"Stopped{saved} at step {learner.progress.step:,}.", 128 + number)
        if learner.progress.ended == "patience":
            say(f"Stopped early: no better {self.job.monitor} in {counted(learner.progress.stale, 'validation')}.")
        elif learner.progress.ended == "callback":
            say(f"Stopped early by a callback, at step {learner.progress.step:,}.")
        return control.best


def _limits(budget: Budget, progress: Progress) -> dict[str, int]:
    """The run's length as Lightning's arguments, for callbacks that plan by them."""
    if budget.steps is None:
        return {}
    ahead = (budget.steps - progress.step) / budget.steps_per_epoch + progress.batch / budget.batches
    return {"max_steps": budget.steps, "max_epochs": progress.epoch + math.ceil(ahead - 1e-9)}
