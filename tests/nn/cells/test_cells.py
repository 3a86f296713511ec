"""Each cell against its equations and against torch.nn, and each fast path against the cell's own step."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn, sigmoid, tanh
from torch.func import functional_call

from framework.core.registry import Part, components
from framework.nn import Cell
from framework.nn.cells.lstm import LSTMCell
from framework.nn.fast import kernels

VARIANTS = [
    *({"name": name} for name in components("cell")),
    {"name": "gru", "reset": "before"},
    {"name": "simple", "bias": False},
]
every_cell = pytest.mark.parametrize("config", VARIANTS, ids=lambda config: "-".join(map(str, config.values())))


def build(config, inputs=3, width=4):
    return Part.from_config("cell", config)(inputs, width)


def sequence(cell, batch=2, time=5, dtype=torch.float64):
    x = torch.randn(batch, time, cell.input_width, dtype=dtype, requires_grad=True)
    return x, tuple(torch.randn_like(part, requires_grad=True) for part in cell.initial_state(batch))


def flat(result):
    return [result[0], *result[1]]


def affine(cell, gate, h, x):
    """`W [h; x] + b` for one gate."""
    rows = slice(gate * cell.width, (gate + 1) * cell.width)
    w = torch.cat([cell.recurrent.weight[rows], cell.input.weight[rows]], 1)
    return torch.cat([h, x], 1) @ w.T + (0 if cell.input.bias is None else cell.input.bias[rows])


def simple(cell, x, h):
    return (tanh(affine(cell, 0, h, x)),)


def lstm(cell, x, h, c):
    i, f, o = (sigmoid(affine(cell, gate, h, x)) for gate in (0, 1, 3))
    c = f * c + i * tanh(affine(cell, 2, h, x))
    return o * tanh(c), c


def peephole(cell, x, h, c):
    i, f = (sigmoid(affine(cell, gate, h, x) + cell.peepholes[gate] * c) for gate in (0, 1))
    new = f * c + i * tanh(affine(cell, 2, h, x))
    return sigmoid(affine(cell, 3, h, x) + cell.peepholes[2] * new) * tanh(new), new


def coupled(cell, x, h, c):
    f, o = (sigmoid(affine(cell, gate, h, x)) for gate in (0, 2))
    c = f * c + (1 - f) * tanh(affine(cell, 1, h, x))
    return o * tanh(c), c


def gru(cell, x, h):
    r, z = (sigmoid(affine(cell, gate, h, x)) for gate in (0, 1))
    if cell.state_bias is None:
        n = tanh(affine(cell, 2, r * h, x))
    else:
        n = tanh(affine(cell, 2, 0 * h, x) + r * (h @ cell.recurrent.weight[2 * cell.width :].T + cell.state_bias))
    return (z * h + (1 - z) * n,)


EQUATIONS = {equation.__name__: equation for equation in (simple, lstm, peephole, coupled, gru)}


@pytest.mark.parametrize("config", [config for config in VARIANTS if config["name"] in EQUATIONS], ids=str)
def test_a_cell_follows_its_equations(config, scrambled, assert_same):
    cell = scrambled(build(config))
    x, start = sequence(cell)
    state, outputs = start, []
    for item in x.unbind(1):
        state = EQUATIONS[config["name"]](cell, item, *state)
        outputs.append(state[0])
    assert_same(flat(cell(x, start)), [torch.stack(outputs, 1), *state], [x, *start, *cell.parameters()])


@pytest.mark.parametrize(("name", "peer"), [("simple", nn.RNN), ("lstm", nn.LSTM), ("gru", nn.GRU)])
def test_a_cell_equals_torchs(name, peer, scrambled, assert_same):
    cell = scrambled(build(name))
    x, state = sequence(cell)
    second_bias = nn.functional.pad(cell.state_bias, (8, 0)) if name == "gru" else torch.zeros_like(cell.input.bias)
    weights = {"weight_ih_l0": cell.input.weight, "weight_hh_l0": cell.recurrent.weight}
    weights |= {"bias_ih_l0": cell.input.bias, "bias_hh_l0": second_bias}
    layers = tuple(part.unsqueeze(0) for part in state)
    outputs, last = functional_call(peer(3, 4, batch_first=True), weights, (x, layers if layers[1:] else layers[0]))
    theirs = [outputs, *(torch.cat(last) if name == "lstm" else last)]
    for run in (cell, lambda *arguments: Cell.run.__wrapped__(cell, *arguments)):
        assert_same(flat(run(x, state)), theirs, [x, *state, *cell.parameters()])


@pytest.mark.parametrize(
    ("config", "count"),
    [
        ("simple", 2080),
        ({"name": "simple", "bias": False}, 2048),
        ("lstm", 8320),
        ("peephole", 8320 + 96),
        ("coupled", 6240),
        ("gru", 6240 + 32),
        ({"name": "gru", "reset": "before"}, 6240),
    ],
)
def test_parameter_counts_from_32_to_32(config, count):
    assert sum(parameter.numel() for parameter in build(config, 32, 32).parameters()) == count


@every_cell
@settings(max_examples=8)
@given(batch=st.integers(1, 3), time=st.integers(1, 6), inputs=st.integers(1, 4), width=st.integers(1, 5))
def test_the_fast_path_equals_the_steps(config, scrambled, assert_same, batch, time, inputs, width):
    cell = scrambled(build(config, inputs, width))
    x, state = sequence(cell, batch, time)
    assert_same(flat(cell(x, state)), flat(Cell.run.__wrapped__(cell, x, state)), [x, *state, *cell.parameters()])


@every_cell
def test_the_fast_path_equals_the_steps_in_single_precision(config, assert_same):
    """oneDNN's kernels serve only this precision."""
    cell = build(config, 5, 8)
    x, state = sequence(cell, 3, 7, torch.float32)
    assert_same(flat(cell(x, state)), flat(Cell.run.__wrapped__(cell, x, state)), [x, *state, *cell.parameters()], 2e-4)
    with torch.inference_mode():
        torch.testing.assert_close(cell(x, state), Cell.run.__wrapped__(cell, x, state))


@every_cell
def test_a_cell_runs_under_mixed_precision(config):
    cell = build(config)
    x, state = sequence(cell, dtype=torch.float32)
    with torch.autocast("cpu", torch.bfloat16):
        outputs, _ = cell(x, state)
    outputs.sum().backward()
    torch.testing.assert_close(outputs.float(), cell(x, state)[0], atol=0.05, rtol=0)


def test_the_gru_kernel_of_accelerators_equals_the_steps(scrambled, assert_same):
    cell = scrambled(build("gru"))
    x, state = sequence(cell)
    biases = cell.input.bias, nn.functional.pad(cell.state_bias, (8, 0))
    fused = kernels.run(torch.gru, x, state, cell.input.weight, cell.recurrent.weight, *biases)
    assert_same(flat(fused), flat(Cell.run.__wrapped__(cell, x, state)), [x, *state, *cell.parameters()])


def test_a_subclass_with_its_own_step_does_not_inherit_the_fast_path():
    class Counter(LSTMCell):
        def step(self, x, state):
            return state[0] + 1, state[1]

    cell = Counter(3, 4)
    outputs, _ = cell(torch.randn(1, 3, 3), cell.initial_state(1))
    assert outputs[0, :, 0].tolist() == [1, 2, 3]
