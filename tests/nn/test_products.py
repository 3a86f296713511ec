"""The products by oneDNN, and the fast RMSNorm and attention, against torch's own operations."""

from unittest import mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

import framework
from framework.core.registry import Part
from framework.nn import processor, set_fast
from framework.nn.attention import Attention, Memory
from framework.nn.fast import products
from framework.nn.fast.linear import linears
from framework.nn.fast.packing import Packing
from framework.nn.fast.rms_norm import rms_norm
from framework.nn.normalizations import RMSNorm
from framework.nn.positions import RotaryPositions


@pytest.fixture
def onednn(monkeypatch):
    """Send even small products to oneDNN, on any processor. Gives the shapes that it saw."""
    if not torch.backends.mkldnn.is_available():
        pytest.skip("this build of torch has no oneDNN")
    seen, kernel = [], products.onednn_linear
    monkeypatch.setattr(processor, "_mkl_holds_back", lambda: True)
    monkeypatch.setattr(products, "LEAST_MULTIPLICATIONS", 1)
    monkeypatch.setattr(products, "onednn_linear", lambda x, *rest: seen.append(x.shape) or kernel(x, *rest))
    return seen


@pytest.mark.parametrize("shape", [(16, 7), (37, 7), (3, 11, 7), (601, 7)])
@pytest.mark.parametrize(("outputs", "bias"), [(3, True), (20, False), (1, True)])
def test_a_product_equals_torchs_in_two_derivatives(onednn, assert_same, shape, outputs, bias):
    layer, x = torch.nn.Linear(7, outputs, bias), torch.randn(*shape[::-1], requires_grad=True)
    rows, leaves = x.permute(*reversed(range(x.ndim))), [x, *layer.parameters()]
    sides = products.product(rows, layer.weight, layer.bias), F.linear(rows, layer.weight, layer.bias)
    assert onednn
    assert_same(*sides, leaves, 1e-4)
    assert_same(*(torch.autograd.grad(y.square().mean(), leaves, create_graph=True) for y in sides), leaves, 1e-4)


def test_it_is_left_alone_in_other_types_and_when_onednn_is_off(onednn, monkeypatch):
    x, weight = torch.randn(32, 4), torch.randn(5, 4)
    products.product(x.double(), weight.double())
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    products.product(x, weight)
    assert not onednn


def test_few_numbers_of_rows_remain_and_little_is_added(onednn):
    rounded = {rows: products.rounded_rows(rows) for rows in range(256, 8193)}
    assert len({found for rows, found in rounded.items() if rows % 64}) < 50
    assert all(
        rows <= found <= rows * 9 / 8 and products.rounded_rows(found) == found for rows, found in rounded.items()
    )


def test_rows_of_filler_are_zero_and_reach_nothing(onednn, mask_of, assert_same):
    mask = mask_of(9, 2, 6)
    x, packing = torch.randn(3, 9, 2, requires_grad=True), Packing(mask, for_products=True)
    rows = packing.pack(x)
    assert_same(rows, F.pad(x[mask], (0, 0, 0, 15)), [x])
    assert_same(packing.unpack(rows + 1), (x + 1) * mask.unsqueeze(-1), [x])


@pytest.mark.parametrize(
    "overrides",
    [
        "model=transformer data=dates",
        "model=t5 data=dates",
        "model=llama data=dates",
        "model=gru data=digits",
        "model=lstm cell=peephole data=digits",
        "model=vit data=digits",
    ],
)
def test_a_model_has_the_loss_and_gradients_of_its_plain_definition(onednn, assert_same, overrides):
    learner, data = framework.build([*overrides.split(), "data.limit=200", "data.batch_size=32"])
    model, batch = learner.model.eval(), next(iter(data.train_dataloader()))
    plain = learner.job.task.loss(set_fast(model, False), batch)
    assert not onednn
    fast = learner.job.task.loss(set_fast(model, True), batch)
    assert_same(fast[0] / fast[1], plain[0] / plain[1], model.parameters(), 1e-4)
    assert onednn


@settings(max_examples=20)
@given(shape=st.lists(st.integers(1, 5), min_size=1, max_size=3))
def test_rms_norm_equals_torchs(shape, scrambled, assert_same):
    norm, x = scrambled(RMSNorm(shape[-1], 1e-3)), torch.randn(shape, dtype=torch.float64, requires_grad=True)
    assert_same(rms_norm(norm, x), norm(x), [x, norm.weight])


@settings(max_examples=40)
@given(
    lengths=st.lists(st.integers(0, 5), min_size=1, max_size=3),
    key_heads=st.sampled_from([1, 2, 4]),
    time=st.integers(1, 5),
    causal=st.booleans(),
    window=st.sampled_from([None, 2]),
)
def test_fused_attention_equals_the_plain_one(lengths, key_heads, time, causal, window, assert_same):
    attention = Attention(8, 8, Part("score", "scaled_dot"), "self", width=8, heads=4, key_heads=key_heads)
    attention.window = window
    queries = torch.randn(len(lengths), 4, time, 2, dtype=torch.float64, requires_grad=True)
    both = torch.randn(2, len(lengths), key_heads, 5, 2, dtype=torch.float64, requires_grad=True)
    memory = Memory(*both, torch.arange(5) < torch.tensor(lengths).unsqueeze(1))
    with mock.patch.object(F, "scaled_dot_product_attention", wraps=F.scaled_dot_product_attention) as kernel:
        fast, plain = (set_fast(attention, fast).attend(queries, memory, causal) for fast in (True, False))
    assert kernel.call_count == 1
    assert_same(fast, plain, [queries, both])


@pytest.mark.parametrize("offset", [0, 5])
def test_the_fast_turn_equals_the_definition_in_two_derivatives(assert_same, offset):
    positions, x = RotaryPositions(3, 8, True), torch.randn(2, 7, 3, 8, requires_grad=True)
    sides = [set_fast(positions, fast).rotate(x.transpose(1, 2), offset) for fast in (True, False)]
    assert "_Turn" in sides[0].grad_fn.next_functions[0][0].name()
    assert_same(*sides, [x], 1e-5)
    assert_same(*(torch.autograd.grad(y.pow(3).mean(), x, create_graph=True) for y in sides), [x], 1e-4)


@pytest.mark.parametrize("biases", [(True, True, True), (False, False, False), (True, False, True)])
def test_joined_layers_equal_each_alone(onednn, assert_same, biases):
    layers = torch.nn.ModuleList(torch.nn.Linear(7, width, bias) for width, bias in zip((6, 2, 2), biases, strict=True))
    x = torch.randn(3, 11, 7, requires_grad=True)
    assert_same(tuple(linears(layers, x)), tuple(layer(x) for layer in layers), [x, *layers.parameters()], 1e-4)


@pytest.mark.parametrize("shape", [(16, 7, 3), (601, 7, 20), (320, 1, 128), (48, 130, 129), (48, 5, 600)])
def test_a_weights_gradient_equals_torchs_for_narrow_and_wide_layers(onednn, shape):
    rows, inputs, outputs = shape
    gradient, x = torch.randn(outputs, rows).T, torch.randn(rows, inputs)
    with torch.no_grad():
        torch.testing.assert_close(products.weight_gradient(gradient, x), gradient.T @ x, rtol=1e-4, atol=1e-4)
