"""The private names of Lightning that seqlab cannot do without. A test fails if a release of Lightning moves one.

Lightning resumes only from checkpoints of its own, and decides when to validate from counts that start anew. These
let a resumed run look to every callback and logger like one that never stopped.
"""

from collections.abc import Callable
from typing import Any

import lightning
from lightning.fabric.plugins.precision.amp import _optimizer_handles_unscaling
from lightning.pytorch.loops import _TrainingEpochLoop
from lightning.pytorch.loops.fit_loop import RestartStage
from lightning.pytorch.loops.progress import _BaseProgress
from lightning.pytorch.trainer.connectors.signal_connector import _SignalConnector
from torch.optim import Optimizer


class _EpochLoop(_TrainingEpochLoop):
    validation_due: Callable[[], bool]
    skipped = 0  # The batches of the first epoch that were done before.

    def reset(self) -> None:
        super().reset()
        _count(self.batch_progress.current, self.skipped)
        self.skipped = 0

    def _should_check_val_fx(self, data_fetcher: object) -> bool:
        return self.validation_due()

    def _broadcast_sigterm_tensor(self) -> None:
        """`ControlCallback` settles signals among the processes."""


class _NoSignals(_SignalConnector):
    def register_signal_handlers(self) -> None:
        """Lightning's SIGTERM handler would exit with status 0, and without saving."""


def _count(tracker: _BaseProgress, done: int) -> None:
    tracker.load_state_dict(dict.fromkeys(tracker.state_dict(), done))


def start_at(
    trainer: lightning.Trainer, validation_due: Callable[[], bool], epoch: int, batch: int, step: int, batches: int
) -> None:
    """Have a Trainer begin at a place in a run whose epochs have so many `batches`, and validate when told to."""
    loop = trainer.fit_loop.epoch_loop = _EpochLoop(trainer, max_steps=trainer.max_steps)
    loop.validation_due, loop.skipped, loop._batches_that_stepped = validation_due, batch, step
    _count(loop.automatic_optimization.optim_progress.optimizer.step.total, step)
    _count(loop.batch_progress.total, epoch * batches + batch)
    epochs: Any = trainer.fit_loop.epoch_progress
    for tracker in (epochs.total, epochs.current):
        _count(tracker, epoch)
        tracker.ready = tracker.started = epoch + bool(batch)
    trainer._signal_connector = _NoSignals(trainer)


def skip_epoch_start(trainer: lightning.Trainer) -> None:
    """In `on_train_start`: the epoch began before the stop, so its hooks must not run again."""
    trainer.fit_loop._restart_stage = RestartStage.RESTARTED_MID_EPOCH


def batches_begun(trainer: lightning.Trainer) -> int:
    """How many batches of the present epoch Lightning counts as fetched."""
    return trainer.fit_loop.epoch_loop.batch_progress.current.ready


def leaves_unscaling_to(optimizer: Optimizer) -> bool:
    """Whether Lightning hands an optimizer its gradients still multiplied by the loss scale."""
    return _optimizer_handles_unscaling(optimizer)
