"""The one DataModule."""

from collections.abc import Iterator, Sequence
from typing import Any

import lightning
import numpy as np
import torch
from torch.utils.data import DataLoader

from framework.core.arrays import as_tensors
from framework.core.errors import ConfigError
from framework.data import Example
from framework.data.datasets import as_target
from framework.nn import Batch
from framework.tasks.preparation import Prepared
from framework.training.job import Job
from framework.training.lightning_private import batches_begun
from framework.training.progress import limited


class Batches(torch.utils.data.Dataset[Batch]):
    """The batches of one epoch for one process, from number `start` on."""

    def __init__(self, data: "Data", epoch: int, start: int, rank: int) -> None:
        self.job, self.split, self.plan = data.job, data.prepared.splits["train"], data.plan(epoch, rank)
        self.epoch, self.start, self.rank = epoch, start, rank

    def __len__(self) -> int:
        return len(self.plan) - self.start

    def __getitem__(self, index: int) -> Batch:
        number = self.start + index
        rng = np.random.default_rng([self.job.settings.seed, self.epoch, number, self.rank])
        return as_tensors(self.job.task.collate(self.split, self.plan[number], rng))

    def __iter__(self) -> Iterator[Batch]:
        if workers := self.job.options.num_workers:
            return iter(DataLoader(self, batch_size=None, num_workers=workers, generator=torch.Generator()))
        return map(self.__getitem__, range(len(self)))


class TrainingLoader:
    """Each pass is the Trainer's present epoch, from where it stands in it. With no Trainer it is the next epoch."""

    def __init__(self, data: "Data") -> None:
        self.data, self.passes, self.length = data, 0, len(data.plan(0, 0))

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Batch]:
        trainer, epoch, start = self.data.trainer, self.passes, 0
        if trainer and trainer.training:
            epoch, start = trainer.current_epoch, batches_begun(trainer)
        self.passes += 1
        yield from Batches(self.data, epoch, start, self.data.rank)


class ScoringLoader:
    """One process's share of a split, so that every example counts once. Empty batches make all shares as long."""

    def __init__(self, data: "Data", split: str) -> None:
        self.task, self.split, plan = data.job.task, data.prepared.splits[split], data.scoring_plan(split)
        # The shards of a model must all run in the same order, so there each process scores everything.
        rank, processes = (0, 1) if data.job.sharded else (data.rank, data.processes)
        self.plan, self.length = plan[rank::processes], -(-len(plan) // processes)

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Batch]:
        for number in range(self.length):
            yield as_tensors(self.task.collate(self.split, self.plan[number], None)) if number < len(self.plan) else {}


class Data(lightning.LightningDataModule):
    """Batches that depend only on the seed and the place in the run, so that resuming needs no replay."""

    def __init__(self, job: Job, prepared: Prepared, progress: Any = None, rank: int = 0, processes: int = 1) -> None:
        super().__init__()
        self.job, self.prepared, self.progress, self.rank, self.processes = job, prepared, progress, rank, processes

    def setup(self, stage: str) -> None:
        if self.trainer:
            self.rank, self.processes = self.trainer.global_rank, self.trainer.world_size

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
        return limited(plan, self.job.batch_limit(split), evenly=True)

    def train_dataloader(self) -> TrainingLoader:
        return TrainingLoader(self)

    def val_dataloader(self) -> ScoringLoader:
        return ScoringLoader(self, "val")

    def test_dataloader(self) -> ScoringLoader:
        if "test" not in self.prepared.splits:
            raise ConfigError("This data has no test split. Set data.test or data.test_share.")
        return ScoringLoader(self, "test")

    @property
    def collate(self) -> "Collate":
        """The `collate_fn` for a `DataLoader` over a `Dataset` of one's own."""
        return Collate(self.job)


class Collate:
    """Makes a batch of `(input, target)` pairs, rows or `Example`s, with the vocabulary and labels of the data."""

    def __init__(self, job: Job) -> None:
        if not job.task.rows_are_examples:
            raise ConfigError(
                "This task cuts its batches from running text or from series. Pass the Dataset as train= instead."
            )
        self.job = job

    def __call__(self, items: Sequence[Any]) -> Batch:
        task = self.job.task
        return as_tensors(task.stack([row for item in items for row in task.encode(self._example(item))]))

    def _example(self, item: Any) -> Example:
        if isinstance(item, Example):
            return item
        example, target = self.job.task.converter.labelled(item)
        example.target = as_target(target, self.job.task.targets)
        return example
