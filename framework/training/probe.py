"""A run whose output layer is solved for on cached vectors, in place of Lightning's loop."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from framework.core.arrays import as_tensors
from framework.core.errors import DataError
from framework.core.messages import collected_notices, counted, notice, say
from framework.data.store import Split, padded
from framework.io.storage import write_json
from framework.models import EncoderModel, SequenceModel
from framework.store.run_folder import Run
from framework.tasks import PooledTask
from framework.tasks.evaluation import tally_batches
from framework.tasks.task import Tally
from framework.training.control import Observer
from framework.training.datamodule import Data
from framework.training.module import Learner
from framework.training.pairs import tune_on_pairs
from framework.training.solver import LinearSolver
from framework.training.vectors import VECTOR, OnVectors, VectorCache

_UNTRIED_PENALTY = 0.1  # Where the rows are too few to hold any out.


class Probe:
    """After `fit`, `network` scores the prepared splits, and `held_out` is the tally of the cross-validation."""

    def __init__(self, learner: Learner, data: Data, device: torch.device) -> None:
        self.job, self.data, self.progress = learner.job, data, learner.progress
        self.task, self.model = cast(PooledTask, learner.job.task), cast(EncoderModel, learner.model.to(device))
        self.layer = cast(torch.nn.Linear, self.model.head.output)
        self.network = OnVectors(self.layer)
        self.solver: LinearSolver = self.job.optimizer()
        self.held_out: Tally = {}

    def fit(self, run: Run, observers: Sequence[Observer]) -> None:
        """Each penalty on the way to the chosen one is a point of the run's curves."""
        start, splits = time.monotonic(), self.data.prepared.splits
        train, cache = splits["train"], VectorCache(self.task, self.model)
        vectors = self._vectors(cache, [train])
        names = train.values.keys() - {VECTOR, *cache.inputs}
        self.targets = as_tensors({name: padded([train.get(name, row) for row in range(len(train))]) for name in names})
        bias = torch.zeros(self.layer.out_features)
        penalty = self._penalty(vectors, bias)
        run.update(chosen={"penalty": penalty})
        if self.solver.pair_epochs or self.task.reader.inheritance:  # An encoder that knows the labels is too sure.
            self.held_out = {}
        if self.solver.pair_epochs:
            tune_on_pairs(
                self.task, self.model, train, self.solver.pair_epochs, self.solver.pair_lr, self.job.settings.seed
            )
            cache = VectorCache(self.task, self.model)
        scored = [split for name, split in splits.items() if name != "train" and len(self.data.scoring_plan(name))]
        vectors = self._vectors(cache, [train, *scored])
        limits = [limit for limit in (self.job.options.max_steps, self.job.options.max_epochs) if (limit or 0) > 0]
        for found in self.solver.path(vectors, self._loss, bias, penalty, min(filter(None, limits), default=None)):
            self.layer.load_state_dict({"weight": found.weight, "bias": found.bias})
            loss = float(self._loss(vectors @ found.weight.T + found.bias, torch.arange(len(train)))) / len(train)
            self.progress.step = self.progress.best_step = self.progress.step + found.iterations
            self.progress.train_seconds = time.monotonic() - start
            self._validate(loss, observers)
        self.progress.tokens = len(train.values["tokens"]) if "tokens" in train.values else len(train)
        self.progress.ended = "steps"
        write_json(run.dir / "history.json", self.progress.history)

    @staticmethod
    def _vectors(cache: VectorCache, splits: Sequence[Split]) -> Tensor:
        """Each split gets its own, and those of the first are returned."""
        cache.add_to(splits)
        return torch.from_numpy(splits[0].values[VECTOR].reshape(len(splits[0]), -1))

    def _loss(self, outputs: Tensor, rows: Tensor) -> Tensor:
        """The task's own, with its weights of classes. A pooled task only calls its model."""
        batch = {name: values[rows] for name, values in self.targets.items()}
        return self.task.loss(cast(SequenceModel, lambda _: outputs), batch).total

    def _penalty(self, vectors: Tensor, bias: Tensor) -> float:
        if self.solver.penalty and self.task.reader.trains_on_val:
            return self.solver.penalty
        if (folds := self._folds()) is None:
            if not self.solver.penalty:
                notice(f"The rows are too few to cross-validate, so optimizer.penalty is {_UNTRIED_PENALTY}.")
            return self.solver.penalty or _UNTRIED_PENALTY
        penalty, rows, outputs = self.solver.cross_validate(vectors, self._loss, bias, folds)
        batch: dict[str, Any] = {name: values[rows].numpy() for name, values in self.targets.items()}
        self.held_out = self.task.count(outputs.numpy(), batch, False)
        main = self.task.main_metric
        score = self.task.metrics(self.held_out)[main]
        say(f"Penalty {penalty:.2g}: the cross-validated {main} is {score:.4g}, on {counted(len(rows), 'row')}.")
        return penalty

    def _folds(self) -> np.ndarray | None:
        """As many as the rows can fill."""
        for count in range(self.solver.folds, 1, -1):
            with collected_notices(), suppress(DataError):
                return self.task.reader.folds_of(partial(self.task.reader.read_split, "train"), count)
        return None

    def _validate(self, loss: float, observers: Sequence[Observer]) -> None:
        tally = tally_batches(self.task, self.network, self.data.prepared.splits["val"], self.data.scoring_plan("val"))
        metrics = {f"val/{name}": value for name, value in self.task.metrics(tally).items()}
        step, seconds = self.progress.step, self.progress.train_seconds
        self.progress.history.append({"step": step, "epoch": step, "seconds": seconds, "train/loss": loss} | metrics)
        for observer in observers:
            observer.stepped(loss)
            observer.validated(metrics, tally, True)
