"""A user's cell under `compile=true`, against its plain loop."""

import shutil

import pytest
import torch
from torch import nn

import framework
from framework.nn import Cell, set_fast
from framework.nn.dispatch import compile_steps
from framework.nn.fast import compiled
from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")


@pytest.fixture(autouse=True)
def _two_steps_at_a_time(monkeypatch):
    monkeypatch.setattr(compiled, "UNROLLED", 2)


def _results(cell, x, fast):
    """The outputs with their gradients, and the names of all that ran."""
    with torch.profiler.profile() as profile:
        outputs, _ = set_fast(cell, fast)(x, cell.initial_state(len(x)))
        gradients = torch.autograd.grad(outputs.square().sum(), [x, *cell.parameters()])
    return (outputs, gradients), [event.name for event in profile.events()]


def test_outputs_and_gradients_are_the_plain_loops(private_registry):
    plugin = f"plugins=[{ROOT / 'examples/minimal_gated_unit.py'}]"
    module, _ = framework.build(
        [plugin, "model=lstm", "cell=mgu", "encoder.width=4", "data.examples=60", "compile=true"]
    )
    cell = module.model.encoder.cells[0]
    x = torch.randn(2, 3, cell.input_width, requires_grad=True)
    (found, ran), (expected, ran_plainly) = _results(cell, x, True), _results(cell, x, False)
    assert "CompiledFunction" in ran
    assert "CompiledFunction" not in ran_plainly
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)


class Watched(Cell):
    def __init__(self):
        super().__init__(3, 4)
        self.input, self.recurrent = nn.Linear(3, 4), nn.Linear(4, 4)
        self.register_buffer("calls", torch.zeros(()))

    def step(self, x, state):
        self.calls += 1
        return (torch.tanh(self.input(x) + self.recurrent(state[0]) + self.calls.sin()),)


def test_products_are_merged_for_any_batch_size_and_every_step_has_its_effects():
    cell = Watched()
    compile_steps(cell)
    for batch in (2, 5):
        x, found = torch.randn(batch, 4, 3, requires_grad=True), {}
        for fast in (True, True, False):  # The first compiles, which runs products of its own.
            cell.calls = torch.zeros(())
            found[fast] = _results(cell, x, fast)
            assert cell.calls == 4
        torch.testing.assert_close(found[True][0], found[False][0], rtol=1e-4, atol=1e-5)
        # Each step has the state's product, forward and backward. Two steps share the other four.
        assert sum(name in ("aten::mm", "aten::addmm") for name in found[True][1]) == 4 * 2 + 2 * 4
