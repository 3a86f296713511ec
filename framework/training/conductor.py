"""The callback that decides, after each step, whether to validate, to save and to stop.

Lightning's own callbacks count from the start of `fit`. This one counts from `Progress`, which is what makes a
resumed run the same as one that never stopped.
"""

import hashlib
import json
import math
import signal
import time
from typing import Any, Protocol

import lightning
from torch import Tensor

from framework.artifacts.model_folder import save_model
from framework.artifacts.run_folder import Run
from framework.artifacts.weights import snapshot
from framework.core.errors import DataError
from framework.core.signals import DeferredSignals
from framework.core.storage import write_json
from framework.tasks.evaluation import joined, tally_batches
from framework.tasks.task import Tally
from framework.training.checkpoints import save_checkpoint
from framework.training.collectives import gather, highest, share_statistics
from framework.training.module import Data, Learner
from framework.training.progress import limited


class Watcher(Protocol):
    """Something that shows how training goes."""

    def stepped(self, loss: float) -> None:
        """Called every few steps with their mean loss."""

    def validated(self, metrics: dict[str, float], tally: Tally, improved: bool) -> None:
        """Called after each validation."""


class Conductor(lightning.Callback):
    """Keeps `Progress`, the best model and the checkpoint up to date."""

    def __init__(
        self, learner: Learner, data: Data, run: Run, watchers: list[Watcher], best: dict[str, Tensor]
    ) -> None:
        self.learner, self.data, self.run, self.watchers, self.best = learner, data, run, watchers, best
        self.job, self.progress, self.budget = learner.job, learner.progress, learner.budget
        self.signals = DeferredSignals()
        self.signal = 0  # The one that all processes have agreed to stop for.
        self._optimizer_steps = 0
        self._accumulated = 0  # Batches since the last optimizer step.

    def on_train_start(self, trainer: lightning.Trainer, _: Any) -> None:
        if self.data.processes > 1:
            self._refuse_different_starts()
        if count := self.job.options.num_sanity_val_steps:
            self._tally(limited(self.data.scoring_plan("val"), count))
        self._clock = self._saved = time.monotonic()

    def _refuse_different_starts(self) -> None:
        """Machines that do not share their files could otherwise wait for ever, or average unrelated models."""
        fields = hashlib.sha256(json.dumps(self.job.task.state()).encode()).hexdigest()
        start = (self.job.task.reader.identity(), fields, self.budget, self.progress.step)
        if any(other != start for other in gather(start, self.data.processes)):
            raise DataError(
                "The processes differ in their data, vocabulary, limits or checkpoint. Give every machine the same "
                "command, and put the data, SEQLAB_CACHE and the run folder on a disk that they share."
            )

    def on_train_batch_end(self, trainer: lightning.Trainer, *_: Any) -> None:
        progress = self.progress
        progress.batch += 1
        self._accumulated += 1
        if trainer.global_step == self._optimizer_steps:
            return
        progress.step += 1
        epoch_ended = progress.batch == self.budget.batches
        due = self._validation_due(epoch_ended)
        self._optimizer_steps, self._accumulated = trainer.global_step, 0
        if epoch_ended:
            progress.epoch, progress.batch = progress.epoch + 1, 0

        report = progress.step % self.job.options.log_every_n_steps == 0
        if report or due or epoch_ended or self.learner.device.type == "cpu" or progress.step == 1:
            self.learner.read_losses()  # An accelerator catches up here, and that is time spent on training.
        progress.train_seconds += self._tick()
        overdue = self._agree()
        progress.ended = self.budget.reached(progress.step, self.learner.seconds)
        validate = due or bool(progress.ended)
        save = validate or epoch_ended or overdue or bool(self.signal)
        if save:
            self.learner.read_losses()
            if not all(parameter.isfinite().all() for parameter in self.learner.learned):
                raise self.learner.diverged("A weight is NaN or infinite", progress.step)
        if report or validate:
            losses, self.learner.recent_losses = self.learner.recent_losses, []
            for watcher in self.watchers:
                watcher.stepped(sum(losses) / len(losses))
        if validate:
            self._validate()
        if save and self.job.options.enable_checkpointing:
            self._save()
        self._tick()
        if save:  # A signal that came meanwhile needs no further step, and no process leaves before the file is whole.
            self._agree()
        trainer.should_stop = bool(progress.ended or self.signal)

    def _tick(self) -> float:
        before, self._clock = self._clock, time.monotonic()
        self.progress.wall_seconds += self._clock - before
        return self._clock - before

    def _agree(self) -> bool:
        """Settle the time and any signal among all processes, and say whether a checkpoint is overdue."""
        received = self.signals.received or (signal.SIGTERM if self.run.asked_to_stop else 0)
        ours = [self.progress.wall_seconds, received, self._clock - self._saved]
        self.learner.seconds, agreed, unsaved = highest(ours, self.data.processes, self.learner.device)
        self.signal = int(agreed)
        return unsaved > 60 * self.job.settings.checkpoint_minutes

    def _validation_due(self, epoch_ended: bool) -> bool:
        options, progress, batches = self.job.options, self.progress, self.budget.batches
        every, interval = options.check_val_every_n_epoch, options.val_check_interval
        if every and (progress.epoch + 1) % every:
            return False
        if interval is None or (isinstance(interval, float) and interval == 1):
            return epoch_ended
        if isinstance(interval, float):
            interval = max(1, int(interval * batches))
        done = progress.batch + (progress.epoch * batches if every is None or interval > batches else 0)
        return done % interval < self._accumulated

    def _tally(self, plan: Any) -> Tally:
        """Each process scores its own batches, so every example counts exactly once."""
        ours = plan[self.data.rank :: self.data.processes]
        split = self.data.prepared.splits["val"]
        share_statistics(self.learner.model, self.data.processes)
        tally = tally_batches(self.job.task, self.learner.model, split, ours, quick=True)
        return joined(gather(tally, self.data.processes))

    def _validate(self) -> None:
        job, progress = self.job, self.progress
        tally = self._tally(self.data.scoring_plan("val"))
        metrics = {f"val/{name}": value for name, value in job.task.metrics(tally).items()}
        if not math.isfinite(metrics["val/loss"]):
            raise self.learner.diverged(f"The validation loss is {metrics['val/loss']}", progress.step)
        standing = [-metrics[job.monitor] if job.higher else metrics[job.monitor], metrics["val/loss"]]
        improved = progress.best is None or standing < progress.best  # The loss breaks ties.
        progress.stale = 0 if improved else progress.stale + 1
        if improved:
            progress.best, progress.best_step, self.best = standing, progress.step, snapshot(self.learner.model)
        epochs = progress.epoch + progress.batch / self.budget.batches
        place = {"step": progress.step, "epoch": epochs, "seconds": progress.train_seconds}
        progress.history.append(place | {"train/loss": progress.loss_sum / progress.loss_batches} | metrics)
        progress.loss_sum, progress.loss_batches = 0.0, 0
        may_stop = epochs >= (job.options.min_epochs or 0) and progress.step >= (job.options.min_steps or 0)
        if may_stop and job.settings.patience and progress.stale >= job.settings.patience:
            progress.ended = progress.ended or "patience"
        if self.data.rank == 0:
            write_json(self.run.dir / "history.json", progress.history)
            if improved:  # An extended run's metrics were those of the model that is now replaced.
                (self.run.dir / "metrics.json").unlink(missing_ok=True)
                save_model(self.run.model_dir, job.task, self.best)
        for watcher in self.watchers:
            watcher.validated(metrics, tally, improved)

    def _save(self) -> None:
        carried = gather(self.learner.carried_tensors(), self.data.processes)
        if self.data.rank == 0:
            save_checkpoint(self.run.checkpoint, self.learner, self.best, carried)
        self._saved = time.monotonic()
