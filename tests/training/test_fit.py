"""One process: the steps that it makes, its limits, its best model and its failures."""

import itertools
import json
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import framework
from framework.core.arrays import as_tensors
from framework.store.run_folder import Run
from framework.store.weights import snapshot
from framework.tasks.classify.task import Classify
from framework.tasks.preparation import prepare
from framework.training import control
from framework.training.job import Job
from framework.training.module import Learner
from tests.training.recipes import checkpoint, recipe

NO_DROPOUT = ["embedding.dropout=0", "head.dropout=0"]


def train(*overrides):
    return framework.train(recipe("classify", *overrides))


@pytest.fixture
def rates(monkeypatch):
    """The learning rate of each step, as the optimizer has it."""
    seen, hook = [], Learner.on_before_optimizer_step

    def watching(self, optimizer):
        hook(self, optimizer)
        seen.append(optimizer.param_groups[0]["lr"])

    monkeypatch.setattr(Learner, "on_before_optimizer_step", watching)
    return seen


@pytest.mark.parametrize(
    ("name", "make", "accumulate", "clip"),
    [
        ("adamw", lambda groups: torch.optim.AdamW(groups, betas=(0.9, 0.98)), 1, "norm"),
        ("adam", lambda groups: torch.optim.Adam(groups, betas=(0.9, 0.98)), 3, None),
        ("rmsprop", lambda groups: torch.optim.RMSprop(groups, alpha=0.9, eps=1e-7), 2, "value"),
        ("sgd", lambda groups: torch.optim.SGD(groups, momentum=0.9), 3, "norm"),
    ],
)
def test_training_equals_a_plain_torch_loop(name, make, accumulate, clip):
    clipping = [f"trainer.gradient_clip_val={0.05 if clip else 0}", f"trainer.gradient_clip_algorithm={clip or 'norm'}"]
    rate = [f"optimizer={name}", "optimizer.lr=0.02", "optimizer.weight_decay=0.1", "schedule.warmup=2"]
    run = train(*NO_DROPOUT, *clipping, *rate, f"trainer.accumulate_grad_batches={accumulate}", "trainer.max_epochs=2")

    task = Job(run.config).task
    rows = prepare(task).splits["train"]
    torch.manual_seed(1)
    model = task.build()
    matrices, others = ([p for p in model.parameters() if (p.ndim > 1) == wanted] for wanted in (True, False))
    optimizer = make([{"params": matrices, "weight_decay": 0.1}, {"params": others, "weight_decay": 0.0}])
    plans = [task.plan(rows, np.random.default_rng([1, epoch])) for epoch in range(2)]
    steps = [plan[start : start + accumulate] for plan in plans for start in range(0, len(plan), accumulate)]
    for step, items in enumerate(steps):
        optimizer.zero_grad()
        for item in items:
            batch = as_tensors(task.collate(rows, item, None))
            (torch.nn.functional.cross_entropy(model(batch), batch["label"][:, 0]) / accumulate).backward()
        if clip:
            getattr(torch.nn.utils, f"clip_grad_{clip}_")(model.parameters(), 0.05)
        for group in optimizer.param_groups:
            group["lr"] = 0.02 * min(1, (step + 1) / 2, (len(steps) - step) / (len(steps) - 2))
        optimizer.step()
    assert run.metrics["steps"] == len(steps)
    torch.testing.assert_close(checkpoint(run.dir)["weights"], snapshot(model), rtol=1e-4, atol=1e-5)


def test_each_epoch_has_every_row_once_in_a_new_order(monkeypatch):
    seen, collate = [], Classify.collate

    def watching(self, split, item, chance):
        seen.extend(item.tolist() if chance else ())
        return collate(self, split, item, chance)

    monkeypatch.setattr(Classify, "collate", watching)
    train("trainer.max_epochs=2")
    assert sorted(seen[:49]) == sorted(seen[49:]) == list(range(49)) and seen[:49] != seen[49:]


@pytest.mark.parametrize(
    ("overrides", "validated"),
    [
        ("trainer.max_epochs=3 trainer.max_steps=9", [7, 9]),
        ("trainer.max_steps=0", []),
        ("trainer.max_epochs=1 data.batch_size=2", [6, 12, 18, 25]),
        ("trainer.max_steps=10 data.batch_size=2 trainer.val_check_interval=1.0", [10]),
        ("trainer.max_steps=10 data.batch_size=2 patience=1", [10]),
        ("planned_steps=20", [7, 14, 21]),
        ("trainer.max_epochs=3 trainer.check_val_every_n_epoch=2", [14, 21]),
        ("trainer.max_epochs=2 trainer.val_check_interval=0.5", [3, 6, 10, 13, 14]),
        ("trainer.max_epochs=2 trainer.val_check_interval=5 trainer.check_val_every_n_epoch=null", [5, 10, 14]),
        ("trainer.max_epochs=2 trainer.val_check_interval=6 trainer.accumulate_grad_batches=3", [2, 5, 6]),
        ("trainer.max_epochs=2 trainer.limit_train_batches=2 trainer.num_sanity_val_steps=1", [2, 4]),
        ("trainer.fast_dev_run=true", [1]),
        ("trainer=debug", [5]),
        ("patience=1 trainer.min_epochs=3 trainer.max_epochs=9 optimizer=sgd optimizer.lr=1e-30", [7, 14, 21]),
    ],
)
def test_a_run_that_ends_on_any_limit_is_scored_and_saved(overrides, validated):
    run = train(*overrides.split())
    assert [point["step"] for point in run.history] == validated
    assert run.metrics["steps"] == max(validated, default=0) and "test/accuracy" in run.metrics
    assert (run.model_dir / "manifest.json").exists()


def test_under_a_time_limit_the_schedule_follows_the_clock(monkeypatch, rates):
    ticks = itertools.count()
    monkeypatch.setattr(control, "time", SimpleNamespace(monotonic=lambda: float(next(ticks))))
    run = train("trainer.max_time=00:00:01:00", "optimizer.lr=0.01")
    assert checkpoint(run.dir)["progress"]["ended"] == "time" and "test/accuracy" in run.metrics
    assert 20 <= len(rates) <= 31  # The clock is read at least twice in a step.
    assert rates[0] < 0.002 and max(rates) > 0.009 and rates[-1] < 0.001


def test_the_saved_model_is_the_best_and_the_checkpoint_the_last(seqlab):
    run = train("optimizer.lr=0.3", "schedule=constant", "monitor=loss", "patience=2", "trainer.max_epochs=50")
    losses = [point["val/loss"] for point in run.history]
    assert losses.index(min(losses)) == len(losses) - 3
    assert run.metrics["val/loss"] == min(losses)
    assert json.loads(seqlab("evaluate", run.dir, "--split=val", "--json").out)["val/loss"] == pytest.approx(
        min(losses)
    )
    assert checkpoint(run.dir)["progress"]["step"] == run.metrics["steps"] > run.record["best_step"]


def test_frozen_parts_keep_their_weights_and_statistics():
    start, end = (
        load_file(framework.train(recipe("images", "freeze=embedding", limit)).model_dir / "model.safetensors")
        for limit in ("trainer.max_steps=0", "trainer.max_epochs=2")
    )
    assert any("running_mean" in name for name in start)
    assert all(torch.equal(start[name], end[name]) == name.startswith("embedding.") for name in start)


def test_a_loss_that_turns_nan_stops_the_run_with_the_step_and_advice(seqlab, monkeypatch):
    calls, loss = itertools.count(1), Classify.loss

    def failing(*given):
        found = loss(*given)
        return found._replace(total=found.total * math.nan) if next(calls) == 12 else found

    monkeypatch.setattr(Classify, "loss", failing)
    overrides = recipe("classify", "trainer.max_epochs=9", "trainer.accumulate_grad_batches=2", "run_dir=run")
    said = seqlab("train", *overrides, status=1).err
    assert "The loss is nan at step 7" in said and "optimizer.lr" in said
    run = Run(Path("run"))
    assert run.status == "failed" and checkpoint("run")["progress"]["step"] == 4
    assert all(weight.isfinite().all() for weight in load_file(run.model_dir / "model.safetensors").values())


def test_weights_that_turn_nan_are_never_saved(seqlab, monkeypatch):
    hook = Learner.on_before_optimizer_step

    def spoiling(self, optimizer):
        hook(self, optimizer)
        self.learned[0].grad.mul_(math.nan if self.progress.step == 13 else 1)

    monkeypatch.setattr(Learner, "on_before_optimizer_step", spoiling)
    said = seqlab("train", *recipe("classify", "trainer.max_epochs=3", "run_dir=run"), status=1).err
    assert "A weight is NaN or infinite at step 14" in said
    assert checkpoint("run")["progress"]["step"] == 7


def test_a_loss_scaler_changes_neither_clipping_nor_resuming(seqlab, monkeypatch):
    """This is the path of 16-mixed on a GPU, here in float32 so that the result can be compared."""
    from contextlib import nullcontext

    import lightning
    from lightning.pytorch.plugins import MixedPrecision

    overrides = [*NO_DROPOUT, "trainer.gradient_clip_val=0.05", "optimizer.eps=0.01", "trainer.max_steps=4"]
    plain, make = train(*overrides), lightning.Trainer

    def scaled(plugins, **arguments):
        plugin = MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu", 1024.0, growth_interval=3))
        plugin.autocast_context_manager = nullcontext
        return make(plugins=[*plugins, plugin], **arguments)

    monkeypatch.setattr(lightning, "Trainer", scaled)
    run = train(*overrides)
    torch.testing.assert_close(checkpoint(run.dir)["weights"], checkpoint(plain.dir)["weights"])
    seqlab("resume", run.dir, "trainer.max_steps=6")
    assert checkpoint(run.dir)["precision"]["scale"] == 4096
