"""The fast form that is derived from a user's `step`, against the plain loop."""

import shutil

import pytest
import torch
from torch import nn

from framework.nn import Cell, set_fast
from framework.nn.dispatch import compile_steps
from framework.nn.fast import any_cell


class Own(Cell):
    def __init__(self, step):
        super().__init__(3, 4)
        self.joint, self.input, self.recurrent = nn.Linear(7, 4), nn.Linear(3, 4, bias=False), nn.Linear(4, 4)
        self.equation = step

    def step(self, x, state):
        return (self.equation(self, x, state[0]).tanh(),)


def changes_its_join(cell, x, h):
    both = torch.cat([h, x], -1)
    both *= 2
    return cell.joint(both)


def changes_a_part_afterwards(cell, x, h):
    both = torch.cat([x, part := h + 1], 1)
    part += 1
    return cell.joint(both) + part


STEPS = {
    "apart": lambda cell, x, h: cell.input(x) + cell.recurrent(h),
    "joined": lambda cell, x, h: cell.joint(torch.cat([h, x], -1)) * cell.joint(torch.cat([x, h], dim=1)),
    "gated input": lambda cell, x, h: cell.input(x * h[:, :3]).add_(cell.recurrent(cell.input(x).relu_())),
    "by rows": lambda cell, x, h: cell.input(torch.cat([x, h[:, :3]])).unflatten(0, (2, -1)).prod(0),
    "branching": lambda cell, x, h: cell.input(x) + (cell.recurrent(h) if h.sum() > 0 else h @ cell.recurrent.weight),
    "changes its join": changes_its_join,
    "changes a part afterwards": changes_a_part_afterwards,
}


def results(cell, fast, time=7, twice=False):
    x = torch.randn(2, time, 3, generator=torch.Generator().manual_seed(1), requires_grad=True)
    outputs, (last,) = set_fast(cell, fast)(x, cell.initial_state(2))
    leaves = [x, *cell.parameters()]
    found = torch.autograd.grad(outputs.square().sum(), leaves, create_graph=twice, materialize_grads=True)
    if twice:
        found = torch.autograd.grad(sum(part.square().sum() for part in found), leaves, materialize_grads=True)
    return outputs, last, found


@pytest.mark.parametrize("twice", [False, True])
@pytest.mark.parametrize("name", STEPS)
def test_outputs_and_derivatives_are_the_plain_loops(monkeypatch, name, twice):
    monkeypatch.setattr(any_cell, "LEAST_WIDTH", 1)
    torch.manual_seed(0)
    cell = Own(STEPS[name])
    torch.testing.assert_close(
        results(cell, True, twice=twice), results(cell, False, twice=twice), rtol=1e-4, atol=1e-4
    )


def test_the_input_is_multiplied_once_while_every_hook_still_fires(monkeypatch):
    monkeypatch.setattr(any_cell, "LEAST_WIDTH", 1)
    cell, calls = Own(STEPS["apart"]), []
    cell.input.register_forward_hook(lambda *_: calls.append(1))
    with torch.profiler.profile(record_shapes=True) as profile:
        cell(torch.randn(2, 7, 3), cell.initial_state(2))
    shapes = [event.input_shapes[0] for event in profile.events() if event.name == "aten::linear"]
    assert len(calls) == 7 and shapes.count([7, 2, 3]) == 1 and [2, 3] not in shapes


@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")
def test_the_compiled_loop_is_the_plain_one(monkeypatch):
    monkeypatch.setattr(any_cell, "UNROLLED", 2)
    torch.manual_seed(0)
    compile_steps(cell := Own(STEPS["joined"]))
    torch.testing.assert_close(results(cell, True, 3), results(cell, False, 3), rtol=1e-4, atol=1e-5)
