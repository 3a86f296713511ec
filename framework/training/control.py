"""The callback that decides, after each step, whether Lightning validates, and whether to save and to stop.

It counts from `Progress`, which is what makes a resumed run the same as one that never stopped.
"""

import hashlib
import json
import math
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

import lightning
from lightning.pytorch.callbacks import Checkpoint
from torch import Tensor

from framework.core.errors import DataError
from framework.core.signals import DeferredSignals
from framework.io.storage import write_json
from framework.store.run_folder import Run
from framework.store.saved_model import save_model
from framework.tasks.task import Tally
from framework.training import lightning_private
from framework.training.checkpoints import restore_callbacks, save_checkpoint
from framework.training.collectives import gather, highest, host_group
from framework.training.datamodule import Data
from framework.training.lora import merged
from framework.training.module import Learner
from framework.training.progress import CURVE_POINTS
from framework.training.sharding import gathered, gathered_weights


class Observer(Protocol):
    """Something that shows how training goes."""

    def stepped(self, loss: float) -> None:
        """Called every few steps with their mean loss."""

    def validated(self, metrics: dict[str, float], tally: Tally, improved: bool) -> None:
        """Called after each validation."""


class _Interrupted(BaseException):
    """Leaves Lightning's loop at once. The epoch is not over, so the hooks for its end must wait for the resume."""


class ControlCallback(Checkpoint):
    """Keeps `Progress`, the best model and the checkpoint up to date.

    As a `Checkpoint` it runs after all other callbacks, so the state that it saves includes theirs.
    """

    def __init__(
        self,
        learner: Learner,
        data: Data,
        run: Run,
        observers: list[Observer],
        best: dict[str, Tensor],
        callbacks: Sequence[lightning.Callback] = (),
    ) -> None:
        assert learner.budget
        self.learner, self.data, self.run, self.observers, self.best = learner, data, run, observers, best
        self.job, self.progress, self.budget, self.callbacks = learner.job, learner.progress, learner.budget, callbacks
        self.signals = DeferredSignals()
        self.signal = 0  # The one that all processes have agreed to stop for.
        self._asked_to_stop = False  # By another callback.
        self._accumulated = 0  # Batches since the last optimizer step.
        self._validates = self._saves = self._epoch_ended = False  # What follows the present step.
        # Nobody reads the curve of a trial that only tunes, and a short patience was meant for whole epochs.
        is_patient = (self.job.settings.patience or math.inf) > CURVE_POINTS
        self._curve_steps = self.budget.curve_steps() if is_patient and not run.only_tunes else set()

    def fit(self, trainer: lightning.Trainer) -> None:
        """Train, from the place in `Progress` on."""
        place = self.progress.epoch, self.progress.batch, self.progress.step
        lightning_private.start_at(trainer, lambda: self._validates, *place, self.budget.batches)
        with self.signals, suppress(_Interrupted):
            trainer.fit(self.learner, datamodule=self.data)

    def on_fit_start(self, trainer: lightning.Trainer, _: object) -> None:
        if saved := self.learner.restored.get("lightning"):
            restore_callbacks(saved, self.learner, self.callbacks)

    def on_train_start(self, trainer: lightning.Trainer, _: object) -> None:
        self._hosts = host_group(self.data.processes)
        if self.data.processes > 1:
            self._refuse_different_starts()
        if self.progress.batch:
            lightning_private.skip_epoch_start(trainer)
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

    def on_train_batch_end(self, trainer: lightning.Trainer, *_: object) -> None:
        progress = self.progress
        progress.batch += 1
        self._accumulated += 1
        self._take_stop_request(trainer)
        if trainer.global_step == progress.step:
            return
        progress.step += 1
        self._epoch_ended = progress.batch == self.budget.batches
        due, self._accumulated = self._validation_due(self._epoch_ended), 0
        if self._epoch_ended:
            progress.epoch, progress.batch = progress.epoch + 1, 0

        report = progress.step % self.job.options.log_every_n_steps == 0
        if report or due or self._epoch_ended or self.learner.device.type == "cpu" or progress.step == 1:
            self.learner.read_losses()  # An accelerator catches up here, and that is time spent on training.
        progress.train_seconds += self._tick()
        overdue = self._synchronize()
        progress.ended = self.budget.reached(progress.step, self.learner.seconds) or self._callbacks_ending()
        self._validates = due or bool(progress.ended)
        self._saves = self._validates or self._epoch_ended or overdue or bool(self.signal)
        if self._saves:
            self.learner.read_losses()
            if not all(gathered(parameter.detach()).isfinite().all() for parameter in self.learner.learned):
                raise self.learner.diverged("A weight is NaN or infinite", progress.step)
        if report or self._validates:
            losses, self.learner.recent_losses = self.learner.recent_losses, []
            for observer in self.observers:
                observer.stepped(sum(losses) / len(losses))
        if not (self._validates or self._epoch_ended):
            self._finish_step(trainer)

    def on_validation_batch_end(  # type: ignore[override]
        self, trainer: lightning.Trainer, _: object, __: object, ___: object, index: int
    ) -> None:
        # By the end of the pass, a callback that averages weights has put the latest ones back.
        if self._validates and [index + 1] == trainer.num_val_batches:
            self._validate()

    def on_validation_end(self, trainer: lightning.Trainer, _: object) -> None:
        validated, self._validates = self._validates, False
        if validated and not self._epoch_ended:
            self._finish_step(trainer)

    def on_train_epoch_end(self, trainer: lightning.Trainer, _: object) -> None:
        if self._epoch_ended:
            self._epoch_ended = False
            self._finish_step(trainer)

    def _finish_step(self, trainer: lightning.Trainer) -> None:
        """The last act of a step, once every other callback has had its say."""
        self._take_stop_request(trainer)
        if self._saves and self.callbacks:
            self._synchronize()
            self.progress.ended = self.progress.ended or self._callbacks_ending()
        if self._saves and self.job.options.enable_checkpointing:
            self._save()
        self._tick()
        # A signal that came meanwhile needs no further step, and no process leaves before the file is whole.
        if self._saves:
            self._synchronize()
        if self.signal:
            raise _Interrupted
        trainer.should_stop = bool(self.progress.ended)

    def _take_stop_request(self, trainer: lightning.Trainer) -> None:
        self._asked_to_stop, trainer.should_stop = self._asked_to_stop or trainer.should_stop, False

    def _callbacks_ending(self) -> str:
        return "callback" if self._asked_to_stop and self._may_stop_early() else ""

    def _may_stop_early(self) -> bool:
        options, epochs = self.job.options, self.progress.epoch + self.progress.batch / self.budget.batches
        return epochs >= (options.min_epochs or 0) and self.progress.step >= (options.min_steps or 0)

    def _tick(self) -> float:
        before, self._clock = self._clock, time.monotonic()
        self.progress.wall_seconds += self._clock - before
        return self._clock - before

    def _synchronize(self) -> bool:
        """Settle the time and any reason to stop among all processes, and say whether a checkpoint is overdue."""
        received = self.signals.received or (signal.SIGTERM if self.run.asked_to_stop else 0)
        ours = [self.progress.wall_seconds, received, self._asked_to_stop, self._clock - self._saved]
        self.learner.seconds, agreed, asked, unsaved = highest(ours, self._hosts)
        self.signal, self._asked_to_stop = int(agreed), bool(asked)
        return unsaved > 60 * self.job.settings.checkpoint_minutes

    def _validation_due(self, epoch_ended: bool) -> bool:
        options, progress, batches = self.job.options, self.progress, self.budget.batches
        every, interval = options.check_val_every_n_epoch, options.val_check_interval
        if every and (progress.epoch + 1) % every:
            return False
        if interval is None:
            return epoch_ended or (every == 1 and progress.step in self._curve_steps)
        if isinstance(interval, float) and interval == 1:
            return epoch_ended
        if isinstance(interval, float):
            interval = max(1, int(interval * batches))
        done = progress.batch + (progress.epoch * batches if every is None or interval > batches else 0)
        return done % interval < self._accumulated

    def _validate(self) -> None:
        """Take in the metrics that the learner has just logged."""
        job, progress, model = self.job, self.progress, self.learner.model
        metrics, tally = self.learner.scores["val"]
        loss = metrics.get("val/loss", 0.0)
        if not math.isfinite(loss):
            raise self.learner.diverged(f"The validation loss is {loss}", progress.step)
        standing = [-metrics[job.monitor] if job.higher else metrics[job.monitor], loss]
        improved = progress.best is None or standing < progress.best or not job.selects  # The loss breaks ties.
        progress.stale = 0 if improved else progress.stale + 1
        if improved:
            progress.best, progress.best_step, self.best = standing, progress.step, gathered_weights(model)
        epochs = progress.epoch + progress.batch / self.budget.batches
        place = {"step": progress.step, "epoch": epochs, "seconds": progress.train_seconds}
        progress.history.append(place | {"train/loss": progress.loss_sum / progress.loss_batches} | metrics)
        progress.loss_sum, progress.loss_batches = 0.0, 0
        if self._may_stop_early() and job.settings.patience and progress.stale >= job.settings.patience:
            progress.ended = progress.ended or "patience"
        if self.data.rank == 0:
            write_json(self.run.dir / "history.json", progress.history)
            if improved:  # An extended run's metrics were those of the model that is now replaced.
                (self.run.dir / "metrics.json").unlink(missing_ok=True)
                save_model(self.run.model_dir, job.task, merged(model, self.best))
        for observer in self.observers:
            observer.validated(metrics, tally, improved and job.selects)

    def _save(self) -> None:
        carried = gather(self.learner.carried_tensors(), self.data.processes)
        save_checkpoint(self.run.checkpoint, self.learner, self.best, carried, self.callbacks)
        self._saved = time.monotonic()
