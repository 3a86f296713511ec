"""The one LightningModule. It trains under any Trainer; under `seqlab train` a callback keeps its `Progress`."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeVar, runtime_checkable

import lightning
import numpy as np
import torch
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn

from framework.core.errors import ConfigError, TrainingError
from framework.models import SequenceModel
from framework.nn import Batch
from framework.nn.state import map_state, state_tensors
from framework.nn.tf32 import tf32
from framework.nn.torch_private import is_autocasting
from framework.store.saved_model import find_model, save_model
from framework.tasks.backends import evaluating
from framework.tasks.evaluation import joined
from framework.tasks.task import Tally
from framework.training import collectives
from framework.training.job import Job
from framework.training.lightning_private import leaves_unscaling_to
from framework.training.lora import merged
from framework.training.progress import Budget, Progress
from framework.training.sharding import gathered, gathered_weights, shard, sharded_like

_LIGHTNINGS_MAX_EPOCHS = 1000  # What a Trainer without any limit gives itself.
T = TypeVar("T")


@runtime_checkable
class LayerAware(Protocol):
    """An optimizer that treats some layers in its own way."""

    def assign_layers(self, model: nn.Module) -> None:
        """Called once, with the model whose parameters the optimizer was given."""


class Learner(lightning.LightningModule):
    """Any model, learning any task. `model` is the torch module, and `save` writes it for `framework.load`.

    It logs `train/loss`, and each of the task's metrics under `val/` and `test/`.
    """

    def __init__(
        self, job: Job, model: SequenceModel, progress: Progress | None = None, budget: Budget | None = None
    ) -> None:
        super().__init__()
        self.job, self.model, self.progress, self.budget = job, model, progress or Progress(), budget
        self.restored: dict[str, Any] = {}  # A checkpoint's optimizer and precision state.
        self.carried: Any = None  # What the task's loss passes from batch to batch.
        self.restored_carried: list[Tensor] = []  # Its tensors, from a checkpoint.
        self.seconds = self.progress.wall_seconds  # The time that all processes agree on.
        self.in_float16 = False
        self.learning_rate = 0.0
        self.gradient_norm: Tensor = torch.zeros(())
        self.logs_loss = True  # That costs time, which `seqlab train` saves where no callback could read it.
        # Each batch's step, mean loss and tokens. They stay on the device until they are needed.
        self._unread: list[tuple[int, Tensor, Tensor | int]] = []
        self.recent_losses: list[float] = []
        self.last_loss = math.nan
        self._tallies: list[Tally] = []
        self.scores: dict[str, tuple[dict[str, float], Tally]] = {}  # The last metrics and tally, by split.

    @staticmethod
    def for_job(
        job: Job, model: SequenceModel, progress: Progress | None = None, budget: Budget | None = None
    ) -> "Learner":
        """The module that suits a job's strategy."""
        return (ShardedLearner if job.sharded else Learner)(job, model, progress, budget)

    def forward(self, batch: Batch) -> Any:
        return self.model(batch)

    def with_model(self, function: Callable[..., T], *arguments: object) -> T:
        """`function(model, ...)`. Every use of the model comes through here, where a sharded one is gathered."""
        return function(self.model, *arguments)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model as it is now, in place of any that the folder holds. Every process must call this."""
        place = Path(folder).expanduser()
        if place.exists() and find_model(place) != place and (place.is_file() or any(place.iterdir())):
            raise ConfigError(f"{place} holds something other than a saved model. Name a new or empty folder.")
        if "val" in self.scores:
            self.job.task.calibrate(self.scores["val"][1])
        weights = merged(self.model, gathered_weights(self.model))
        if self.global_rank == 0:
            save_model(place, self.job.task, weights)

    # Training

    def configure_optimizers(self) -> OptimizerLRScheduler:
        self.in_float16 = self.trainer.precision == "16-mixed"
        self.learned = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        optimizer: torch.optim.Optimizer = self.job.optimizer(self.learned)
        if isinstance(optimizer, LayerAware):
            optimizer.assign_layers(self.model)
        if self.restored:  # The groups' settings stay the config's and this device's.
            parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
            state = {n: sharded_like(parameters[n], slots) for n, slots in self.restored["optimizer"].items()}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
            if self.restored["precision"]:
                self.trainer.precision_plugin.load_state_dict(self.restored["precision"])
        steps = None if self.budget else self._trainers_steps()
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda _: self._rate_factor(steps))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def _trainers_steps(self) -> float | None:
        trainer = self.trainer
        if trainer.max_steps == -1 and trainer.max_epochs in (None, -1, _LIGHTNINGS_MAX_EPOCHS):
            return None
        steps = trainer.estimated_stepping_batches
        return steps if 0 < steps < math.inf else None

    def _rate_factor(self, steps: float | None) -> float:
        """The share of the peak rate for the coming step."""
        step, schedule = self.trainer.global_step, self.job.schedule
        if self.budget:
            return schedule(step - int(self.progress.origin[0]), self.budget.horizon(self.progress, self.seconds))
        if steps:
            return schedule(step, steps)
        # With no end in sight there is nothing to decay towards, so the rate stays where the warm-up leaves it.
        planned = self.job.planned_steps
        return schedule(min(step, int(schedule.warmup_steps(planned))), planned)

    def carried_tensors(self) -> list[Tensor]:
        """The carried state without its containers, whose classes a checkpoint could not name safely."""
        return [tensor.to("cpu", copy=True) for tensor in state_tensors(self.carried)]

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        if self.restored_carried:  # One pass shows which containers they go into.
            tensors, self.restored_carried = iter(self.restored_carried), []
            with evaluating(self.model):
                like = self.with_model(self.job.task.loss, batch, None).state
            self.carried = map_state(lambda _: next(tensors).to(self.device), like)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        if self.budget:
            self._seed_batch()
        loss = self.with_model(self.job.task.loss, batch, self.carried if batch_idx else None)
        self.carried = loss.state
        mean = loss.total / loss.terms
        if self.budget:
            self._unread.append((self.progress.step + 1, mean.detach().float(), loss.tokens))
        if self.logs_loss:
            shown = self.trainer.progress_bar_callback is not None  # To show a number, Lightning waits for the device.
            self.log("train/loss", mean, prog_bar=shown, logger=False if self.budget else None, batch_size=1)
        return mean

    def _seed_batch(self) -> None:
        """Dropout depends only on the place in the run, so a checkpoint needs no generator's state."""
        place = [self.job.settings.seed, self.progress.epoch, self.progress.batch, self.global_rank]
        seed = int(np.random.SeedSequence(place, spawn_key=[1]).generate_state(1)[0])
        if self.device.type == "cpu":
            torch.default_generator.manual_seed(seed)  # Far quicker than seeding every kind of device.
        else:
            torch.manual_seed(seed)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        self.learning_rate = optimizer.param_groups[-1]["lr"]
        if self.trainer.gradient_clip_val is not None:  # A user's Trainer clips.
            return
        precision = self.trainer.precision_plugin
        if isinstance(precision, MixedPrecision) and precision.scaler and leaves_unscaling_to(optimizer):
            precision.scaler.unscale_(optimizer)  # A fused optimizer would do it too late for clipping.
        gradients = [parameter.grad for parameter in self.learned if parameter.grad is not None]
        norm = nn.utils.get_total_norm(gradients)
        self.gradient_norm, limit = gathered(norm), self.job.options.gradient_clip_val
        if limit and self.job.options.gradient_clip_algorithm == "value":
            nn.utils.clip_grad_value_(self.learned, limit)
        elif limit and (not self.gradient_norm.is_cpu or self.gradient_norm > limit):
            nn.utils.clip_grads_with_norm_(self.learned, limit, self.gradient_norm)

    def read_losses(self) -> None:
        """Fetch the losses from the device, as means over all processes, and stop if one is not a number."""
        if not self._unread:
            return
        (steps, losses, counts), self._unread = zip(*self._unread, strict=True), []
        tokens = torch.as_tensor(sum(counts), dtype=torch.float32, device=self.device)
        *values, mean_tokens = collectives.mean(torch.stack([*losses, tokens]), self.trainer.world_size).tolist()
        for step, value in zip(steps, values, strict=True):
            if not math.isfinite(value):
                raise self.diverged(f"The loss is {value}", step)
            self.progress.loss_sum += value
        if self.progress.first_loss is None:
            self.progress.first_loss = values[0]
        self.recent_losses += values
        self.last_loss = values[-1]
        self.progress.loss_batches += len(values)
        self.progress.tokens += mean_tokens

    def diverged(self, symptom: str, step: int) -> TrainingError:
        """The error for a run whose numbers have grown out of all bounds."""
        advice = "Lower optimizer.lr, lengthen schedule.warmup, or set trainer.gradient_clip_val."
        if self.in_float16:
            advice = "Under 16-mixed any number above 65,504 overflows, as in T5. Set trainer.precision=auto."
        return TrainingError(f"{symptom} at step {step}: training has diverged. {advice}")

    # Scoring

    def on_validation_epoch_start(self) -> None:
        self._tallies = []
        if not self.job.sharded:
            collectives.share_statistics(self.model, self.trainer.world_size)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        trainer = self.trainer
        counts = trainer.num_sanity_val_batches if trainer.sanity_checking else trainer.num_val_batches
        self._score("val", batch, [batch_idx + 1] == counts)

    def on_validation_epoch_end(self) -> None:
        if self._tallies:  # The loader did not tell its length.
            self._report("val")

    def on_test_epoch_start(self) -> None:
        self.on_validation_epoch_start()

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self._score("test", batch, [batch_idx + 1] == self.trainer.num_test_batches)

    def on_test_epoch_end(self) -> None:
        if self._tallies:
            self._report("test")

    def _score(self, split: str, batch: Batch, last: bool) -> None:
        """The metrics are logged with the last batch, so that every callback finds them at the end of the pass."""
        between_epochs = self.trainer.state.fn == "fit"
        with tf32(False), torch.autocast(self.device.type, enabled=False) if is_autocasting() else nullcontext():
            self._tallies.append(self.with_model(self.job.task.tally, batch, between_epochs) if batch else {})
        if last:
            self._report(split)

    def _report(self, split: str) -> None:
        processes = 1 if self.job.sharded else self.trainer.world_size
        tally, self._tallies = joined(collectives.gather(joined(self._tallies), processes)), []
        metrics = {f"{split}/{name}": value for name, value in self.job.task.metrics(tally).items()}
        self.scores[split] = metrics, tally
        # Every process has the same numbers by now. `seqlab train` gives them to the loggers itself.
        shared = {"sync_dist": self.trainer.world_size > 1, "reduce_fx": "max"}
        self.log_dict(metrics, prog_bar=True, logger=False if self.budget else None, batch_size=1, **shared)  # type: ignore[arg-type]


class ShardedLearner(Learner):
    """For `trainer.strategy=fsdp`: each process holds a share of the weights, gradients and optimizer state."""

    def configure_model(self) -> None:
        if self.device_mesh is None:
            raise ConfigError("trainer.strategy: this module is for a Trainer with strategy=ModelParallelStrategy().")
        shard(self, "with_model", self.device_mesh["data_parallel"])
