"""Whole runs on an accelerator that a plug-in registers with Lightning. Its device is the pretend one."""

from pathlib import Path

import lightning
import pytest
import torch
from lightning.pytorch.accelerators import AcceleratorRegistry, XLAAccelerator

import framework
from framework.config.composition import plan
from framework.training.job import Job
from framework.training.trainer import make_trainer
from tests.training import pretend_device
from tests.training.pretend_device import Elsewhere, pretending
from tests.training.recipes import checkpoint, recipe

PLUGIN = """
import torch
from lightning.pytorch.accelerators import Accelerator, AcceleratorRegistry


class Card(Accelerator):
    setup_device = teardown = lambda *_: None
    parse_devices = staticmethod(int)
    get_parallel_devices = staticmethod(lambda count: [torch.device("{device}")] * count)
    auto_device_count = staticmethod(lambda: 1)
    is_available = staticmethod(lambda: {present})
    name = staticmethod(lambda: "card")


AcceleratorRegistry.register("card", Card)
"""


@pytest.fixture
def card():
    """Writes the plug-in, and gives the overrides that use it."""

    def overrides(device="meta", present=True):
        unique = f"# {Path.cwd()}"  # The same text would be loaded only once.
        Path("card.py").write_text(unique + PLUGIN.format(device=device, present=present), encoding="utf-8")
        return ["plugins=[card.py]", "trainer.accelerator=card"]

    yield overrides
    AcceleratorRegistry.pop("card", None)


class EachStep(lightning.Callback):
    def __init__(self, look):
        self.look, self.seen = look, []

    def on_train_batch_start(self, trainer, module, batch, index):
        self.seen.append(self.look(module, batch))


def test_a_run_is_on_the_plugins_device_and_learns_as_on_the_cpu(card):
    overrides = ["embedding.dropout=0", "head.dropout=0", "optimizer=sgd", "trainer.max_steps=4"]
    here = framework.train(recipe("classify", *overrides))
    places = EachStep(lambda module, batch: {type(t) for t in (*module.parameters(), *batch.values())})
    with pretending():
        there = framework.train(recipe("classify", *overrides, *card()), callbacks=[places])
    assert places.seen == [{Elsewhere}] * 4
    torch.testing.assert_close(checkpoint(there.dir)["weights"], checkpoint(here.dir)["weights"])
    assert there.metrics["test/loss"] == pytest.approx(here.metrics["test/loss"], rel=1e-4)


def test_batches_reach_the_device_in_few_shapes_and_the_cpu_as_they_are(card):
    overrides = recipe("classify", "trainer.max_steps=4", "tokenizer=word")
    here, there = (EachStep(lambda _, batch: batch["tokens"].size(1)) for _ in range(2))
    framework.train(overrides, callbacks=[here])
    with pretending():
        framework.train([*overrides, *card()], callbacks=[there])
    assert max(here.seen) < 16 and there.seen == [16] * 4


def test_between_reports_nothing_is_read_back_from_the_device(card, monkeypatch):
    reads, run = [], pretend_device._run

    def watching(operation, arguments, options):
        result = run(operation, arguments, options)
        if arguments and isinstance(arguments[0], Elsewhere) and isinstance(result, int | float):
            reads.append(operation)
        return result

    monkeypatch.setattr(pretend_device, "_run", watching)
    monkeypatch.setattr(Elsewhere, "tolist", lambda self: reads.append("tolist") or self.held.tolist())
    counts = EachStep(lambda *_: len(reads))
    with pretending():
        framework.train(recipe("regress", "trainer.max_steps=6", *card()), callbacks=[counts])
    assert counts.seen[0] < counts.seen[1] == counts.seen[-1]  # Only the first loss is read at once.


def test_mixed_precision_is_set_up_for_the_plugins_device(card):
    trainer = make_trainer(Job(plan(recipe("classify", "trainer.precision=bf16", *card("xpu"))).config))
    assert trainer.strategy.root_device.type == trainer.precision_plugin.device == "xpu"


def test_an_absent_accelerator_is_refused_with_those_that_are_there(seqlab, card):
    said = seqlab("train", *recipe("classify", *card(present=False)), status=2).err
    assert 'no accelerator "card"' in said and "cpu" in said and not Path("outputs").exists()


@pytest.mark.skipif(XLAAccelerator.is_available(), reason="needs a machine without a TPU")
def test_a_tpu_is_known(seqlab):
    assert 'no accelerator "tpu"' in seqlab("train", *recipe("classify", "trainer.accelerator=tpu"), status=2).err
