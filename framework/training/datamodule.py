"""The one DataModule."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import lightning
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from framework.core.arrays import as_tensors
from framework.core.errors import ConfigError
from framework.data import Example
from framework.data.datasets import as_target
from framework.data.store import Split
from framework.nn import Batch
from framework.tasks.preparation import Prepared
from framework.training.job import Job
from framework.training.lightning_private import batches_begun
from framework.training.progress import limited


class Order(NamedTuple):
    """Which batch to make: an item of a task's plan, and the seed of its masks and augmentation."""

    item: Any
    seed: list[int] | None = None  # None in scoring.


class Batches(Dataset[Batch]):
    """Makes any batch of a split, in any epoch, so that a worker can serve for a whole run."""

    def __init__(self, job: Job, split: Split, few_shapes: bool) -> None:
        self.job, self.split, self.few_shapes = job, split, few_shapes

    def __getitem__(self, order: Order) -> Batch:
        task, rng = self.job.task, None if order.seed is None else np.random.default_rng(order.seed)
        batch = task.collate(self.split, order.item, rng)
        return as_tensors(task.in_few_shapes(batch) if self.few_shapes else batch)


class TrainingLoader:
    """Each pass is the Trainer's present epoch, from where it stands in it. With no Trainer it is the next epoch."""

    def __init__(self, data: "Data") -> None:
        self.data, self.passes, self.length = data, 0, len(data.plan(0, 0))

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Batch]:
        data, epoch, start = self.data, self.passes, 0
        if data.trainer and data.trainer.training:
            epoch, start = data.trainer.current_epoch, batches_begun(data.trainer)
        self.passes += 1
        plan, seed = data.plan(epoch, data.rank), data.job.settings.seed
        yield from data.make([Order(plan[n], [seed, epoch, n, data.rank]) for n in range(start, len(plan))])


class ScoringLoader:
    """One process's share of a split, so that every example counts once. Empty batches make all shares as long."""

    def __init__(self, data: "Data", split: str) -> None:
        self.batches, plan = data.batches(split), data.scoring_plan(split)
        # The shards of a model must all run in the same order, so there each process scores everything.
        rank, processes = (0, 1) if data.job.sharded else (data.rank, data.processes)
        self.plan, self.length = plan[rank::processes], -(-len(plan) // processes)

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Batch]:
        for number in range(self.length):
            yield self.batches[Order(self.plan[number])] if number < len(self.plan) else {}


class Data(lightning.LightningDataModule):
    """Batches that depend only on the seed and the place in the run, so that resuming needs no replay."""

    def __init__(self, job: Job, prepared: Prepared, rank: int = 0, processes: int = 1) -> None:
        super().__init__()
        self.job, self.prepared, self.rank, self.processes = job, prepared, rank, processes
        self._orders: list[Order] = []  # The sampler of the workers' loader, which reads it anew in each pass.
        self._workers: DataLoader[Batch] | None = None

    def setup(self, stage: str) -> None:
        if self.trainer:
            self.rank, self.processes = self.trainer.global_rank, self.trainer.world_size

    def teardown(self, stage: str) -> None:
        self._workers = None  # They end with their loader.

    def on_exception(self, exception: BaseException) -> None:
        self.teardown("fit")

    def batches(self, split: str) -> Batches:
        """What makes a split's batches for the Trainer's device."""
        off_cpu = self.trainer is not None and self.trainer.strategy.root_device.type != "cpu"
        return Batches(self.job, self.prepared.splits[split], few_shapes=off_cpu)

    def make(self, orders: list[Order]) -> Iterator[Batch]:
        """Training batches. Any workers start once, because where they cannot fork that takes many seconds."""
        batches, count = self.batches("train"), self.job.options.num_workers
        if not count:
            return map(batches.__getitem__, orders)
        self._orders[:] = orders
        if self._workers is None:
            self._workers = DataLoader(
                batches,
                batch_size=None,
                sampler=self._orders,
                num_workers=count,
                persistent_workers=True,
                generator=torch.Generator(),
            )
        return iter(self._workers)

    def plan(self, epoch: int, rank: int) -> Sequence[Any]:
        """One process's batches. All get equally many, or they would wait for each other for ever."""
        overfit = self.job.options.overfit_batches
        rng = np.random.default_rng([self.job.settings.seed, 0 if overfit else epoch])
        plan = self.job.task.plan(self.prepared.splits["train"], rng)
        share = max(1, len(plan) // self.processes)
        start = rank * share % len(plan)  # A stretch, so that a language model's text runs on.
        return limited(plan[start : start + share], overfit or self.job.batch_limit("train"))

    def typical_batch(self) -> Batch:
        """A training batch, the same one for every seed and process."""
        plan = self.job.task.plan(self.prepared.splits["train"], np.random.default_rng(0))
        return self.batches("train")[Order(plan[0], [0])]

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
