"""`trainer.strategy=fsdp` on two CPU processes, against the same run with whole copies."""

import sys

import pytest
import torch

import framework
from tests.training.recipes import checkpoint, recipe

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs torch's Gloo back end on the loopback device")

PLUGIN = """
import lightning, framework

@framework.register("callback", "share")
class Share(lightning.Callback):
    def on_train_start(self, trainer, module):
        sizes = [(getattr(p, "to_local", lambda: p)().numel(), p.numel()) for p in module.parameters()]
        self.share = sum(own for own, _ in sizes) / sum(whole for _, whole in sizes)

    def state_dict(self):
        return {"share": self.share}
"""


def test_a_sharded_run_equals_one_with_whole_copies_and_resumes(seqlab, tmp_path, private_registry):
    (tmp_path / "share.py").write_text(PLUGIN)
    # SGD, because Adam magnifies the rounding noise in a gradient that should be zero.
    both = ["trainer.devices=2", "optimizer=sgd", "schedule=constant", "schedule.warmup=0", "fast=false"]
    overrides = recipe("translate", *both, "encoder.layers=2", "encoder.mixers=[gru,attention]")
    whole = framework.train([*overrides, "trainer.max_steps=4"])
    sharded = framework.train(
        [*overrides, "trainer.max_steps=2", "trainer.strategy=fsdp", "plugins=[share.py]", "callbacks=[share]"]
    )
    seqlab("resume", sharded.dir, "trainer.max_steps=4", "--plugins", "share.py")
    assert checkpoint(sharded.dir)["lightning"]["callbacks"]["Share"]["share"] == pytest.approx(0.5, abs=0.05)
    for part in ("weights", "optimizer"):
        torch.testing.assert_close(checkpoint(sharded.dir)[part], checkpoint(whole.dir)[part], rtol=1e-4, atol=1e-5)
    assert sharded.history[-1]["val/loss"] == pytest.approx(whole.history[-1]["val/loss"], rel=1e-4)
    assert framework.load(sharded).evaluate()["test/loss"] == pytest.approx(sharded.metrics["test/loss"])
