"""The one LightningModule and the one DataModule."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import lightning
import numpy as np
import torch
from torch import Tensor, nn

from framework.core.errors import TrainingError
from framework.nn import Batch
from framework.nn.state import map_state
from framework.tasks.evaluation import evaluating
from framework.tasks.preparation import Prepared
from framework.training import collectives
from framework.training.job import Job
from framework.training.progress import Budget, Progress, limited


class Batches:
    """The rest of one epoch, for one process."""

    def __init__(self, data: "Data", epoch: int, start: int, rank: int) -> None:
        self.data, self.epoch, self.start, self.rank = data, epoch, start, rank
        self.plan = data.plan(epoch, rank)

    def __len__(self) -> int:
        return len(self.plan) - self.start

    def __iter__(self) -> Iterator[Batch]:
        job, split = self.data.job, self.data.prepared.splits["train"]
        for index in range(self.start, len(self.plan)):
            rng = np.random.default_rng([job.settings.seed, self.epoch, index, self.rank])
            yield job.task.collate(split, self.plan[index], rng)


class Data(lightning.LightningDataModule):
    """Batches that depend only on the seed and the place in the run, so that resuming needs no replay."""

    def __init__(self, job: Job, prepared: Prepared, progress: Progress, rank: int, processes: int) -> None:
        super().__init__()
        self.job, self.prepared, self.progress, self.rank, self.processes = job, prepared, progress, rank, processes

    def plan(self, epoch: int, rank: int) -> Sequence[Any]:
        """One process's batches. All get equally many, or they would wait for each other for ever."""
        overfit = self.job.options.overfit_batches
        rng = np.random.default_rng([self.job.settings.seed, 0 if overfit else epoch])
        plan = self.job.task.plan(self.prepared.splits["train"], rng)
        share = max(1, len(plan) // self.processes)
        start = rank * share % len(plan)  # A stretch, so that a language model's text runs on.
        return limited(plan[start : start + share], overfit or self.job.batch_limit("train"))

    def scoring_plan(self, split: str) -> Sequence[Any]:
        """The batches that a split is scored on."""
        plan = self.job.task.plan(self.prepared.splits[split], None)
        return limited(plan, self.job.batch_limit(split), spread=True)

    def train_dataloader(self) -> Batches:
        return Batches(self, self.progress.epoch, self.progress.batch, self.rank)


class Learner(lightning.LightningModule):
    """Any model, learning any task."""

    def __init__(self, job: Job, model: nn.Module, progress: Progress, budget: Budget) -> None:
        super().__init__()
        self.job, self.model, self.progress, self.budget = job, model, progress, budget
        self.restored: dict[str, Any] = {}  # A checkpoint's optimizer and precision state.
        self.carried: Any = None  # What the task's loss passes from batch to batch.
        self.restored_carried: list[Tensor] = []  # Its tensors, from a checkpoint.
        self.seconds = progress.wall_seconds  # The time that all processes agree on.
        self.learning_rate = 0.0
        self.gradient_norm: Tensor = torch.zeros(())
        # Each batch's step, mean loss and tokens. They stay on the device until they are needed.
        self._unread: list[tuple[int, Tensor, Tensor | int]] = []
        self.recent_losses: list[float] = []
        self.last_loss = math.nan

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self.learned = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        optimizer: torch.optim.Optimizer = self.job.optimizer(self.learned)
        self.peak_rates = [group["lr"] for group in optimizer.param_groups]
        if self.restored:  # The groups' settings stay the config's and this device's.
            optimizer.load_state_dict(optimizer.state_dict() | {"state": self.restored["optimizer"]})
            if self.restored["precision"]:
                self.trainer.precision_plugin.load_state_dict(self.restored["precision"])
        return optimizer

    def carried_tensors(self) -> list[Tensor]:
        """The carried state without its containers, whose classes a checkpoint could not name safely."""
        tensors: list[Tensor] = []

        def keep(tensor: Tensor) -> Tensor:
            tensors.append(tensor.to("cpu", copy=True))
            return tensor

        map_state(keep, self.carried)
        return tensors

    def on_train_batch_start(self, batch: Batch, index: int) -> None:
        if self.restored_carried:  # One pass shows which containers they go into.
            tensors, self.restored_carried = iter(self.restored_carried), []
            with evaluating(self.model):
                like = self.job.task.loss(self.model, batch, None).state
            self.carried = map_state(lambda _: next(tensors).to(self.device), like)

    def training_step(self, batch: Batch, index: int) -> Tensor:
        self._seed_batch()
        loss = self.job.task.loss(self.model, batch, self.carried if self.progress.batch else None)
        self.carried = loss.state
        mean = loss.total / loss.terms
        self._unread.append((self.progress.step + 1, mean.detach().float(), loss.tokens))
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
        step = self.progress.step - int(self.progress.origin[0])
        factor = self.job.schedule(step, self.budget.horizon(self.progress, self.seconds))
        for group, peak in zip(optimizer.param_groups, self.peak_rates, strict=True):
            group["lr"] = self.learning_rate = peak * factor

        scaler = getattr(self.trainer.precision_plugin, "scaler", None)
        if scaler and getattr(optimizer, "_step_supports_amp_scaling", False):
            scaler.unscale_(optimizer)  # Lightning leaves this to a fused optimizer, too late for clipping.
        gradients = [parameter.grad for parameter in self.learned if parameter.grad is not None]
        self.gradient_norm = nn.utils.get_total_norm(gradients, foreach=self.device.type != "mps")
        limit = self.job.options.gradient_clip_val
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
        self.recent_losses += values
        self.last_loss = values[-1]
        self.progress.loss_batches += len(values)
        self.progress.tokens += mean_tokens

    def diverged(self, symptom: str, step: int) -> TrainingError:
        """The error for a run whose numbers are no longer numbers."""
        return TrainingError(
            f"{symptom} at step {step}: training has diverged. Lower optimizer.lr, "
            "lengthen schedule.warmup, set trainer.gradient_clip_val, or use trainer.precision=32-true."
        )
