"""A user's cell under `compile=true`, against its plain loop."""

import shutil

import pytest
import torch

import framework
from framework.nn import set_fast
from framework.nn.fast import compiled
from tests.conftest import ROOT


@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")
def test_outputs_and_gradients_are_the_plain_loops(monkeypatch, private_registry):
    monkeypatch.setattr(compiled, "UNROLLED", 2)
    plugin = f"plugins=[{ROOT / 'examples/minimal_gated_unit.py'}]"
    module, _ = framework.build(
        [plugin, "model=lstm", "cell=mgu", "encoder.width=4", "data.examples=60", "compile=true"]
    )
    cell = module.model.encoder.cells[0]
    x = torch.randn(2, 3, cell.input_width, requires_grad=True)

    def results(fast):
        with torch.profiler.profile() as profile:
            outputs, _ = set_fast(cell, fast)(x, cell.initial_state(2))
        assert any("Compiled" in event.name for event in profile.events()) == fast
        return outputs, torch.autograd.grad(outputs.square().sum(), [x, *cell.parameters()])

    torch.testing.assert_close(results(True), results(False), rtol=1e-4, atol=1e-5)
