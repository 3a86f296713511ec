"""Dropout, packing and the fused output layer against their plain definitions."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from framework.nn.dropout import Dropout
from framework.nn.fast.cross_entropy import ROWS
from framework.nn.fast.packing import Packing
from framework.nn.heads import TokenHead


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 0.9])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(rate):
    x = torch.ones(499, 401, requires_grad=True)
    y = Dropout(rate)(x)
    dropped = (y == 0).float().flatten()
    error = 5 / len(dropped) ** 0.5
    assert dropped.mean().item() == pytest.approx(rate, abs=error * (rate * (1 - rate)) ** 0.5)
    assert y.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-3)
    for lag in (1, 2, 3, 4, 401):  # Neighbours are cut from one random number.
        assert abs(torch.corrcoef(torch.stack([dropped[lag:], dropped[:-lag]]))[0, 1]) < error
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)


def test_dropout_follows_torchs_seed_and_rests_in_evaluation():
    dropout, x = Dropout(0.5), torch.randn(9, 7).T
    torch.manual_seed(1)
    first, second = dropout(x), dropout(x)
    torch.manual_seed(1)
    assert torch.equal(dropout(x), first) and not torch.equal(first, second)
    assert torch.equal(first[first != 0], 2 * x[first != 0])
    assert dropout.eval()(x) is x


@settings(max_examples=20)
@given(lengths=st.lists(st.integers(0, 4), min_size=1, max_size=4).filter(any))
def test_packing_keeps_the_real_positions_and_zeroes_the_rest(lengths, mask_of, assert_same):
    mask = mask_of(*lengths)
    x, packing = torch.randn(*mask.shape, 3, requires_grad=True), Packing(mask)
    assert_same(packing.pack(x).reshape(-1, 3), x[mask], [x])
    assert_same(packing.unpack(packing.pack(x)), x * mask.unsqueeze(-1), [x])


@pytest.mark.parametrize("rows", [0, 1, ROWS, 2 * ROWS + 5])
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_fused_loss_equals_cross_entropy(rows, smoothing, scrambled, assert_same, monkeypatch):
    monkeypatch.setattr("framework.nn.fast.cross_entropy.LOGITS", 0)  # Or one slice would hold all rows.
    head = scrambled(TokenHead(5, 37))
    x, targets = torch.randn(rows, 5, dtype=torch.float64, requires_grad=True), torch.randint(37, (rows,))
    plain = F.cross_entropy(head(x), targets, reduction="sum", label_smoothing=smoothing)
    assert_same(head.loss(x, targets, smoothing), plain, [x, *head.parameters()])


def test_the_fused_loss_survives_huge_logits(scrambled, assert_same):
    head = scrambled(TokenHead(5, 11), torch.float32)
    x, targets = (300 * torch.randn(9, 5)).requires_grad_(), torch.randint(11, (9,))
    plain = F.cross_entropy(head(x), targets, reduction="sum", label_smoothing=0.1)
    assert_same(head.loss(x, targets, 0.1), plain, [x, *head.parameters()], 1e-3)


def test_under_autocast_the_fused_loss_is_as_near_to_float32_as_the_plain_one():
    from framework.nn import set_fast
    from framework.nn.heads import TokenHead

    torch.manual_seed(0)
    head, states, targets = TokenHead(16, 50), torch.randn(500, 16, requires_grad=True), torch.randint(50, (500,))

    def results(fast, half):
        with torch.autocast("cpu", enabled=half):
            loss = set_fast(head, fast).loss(states, targets, 0.1)
        assert ("LinearCrossEntropy" in loss.grad_fn.name()) == fast
        return [loss, *torch.autograd.grad(loss, [states, *head.parameters()])]

    for found, exact in zip(results(True, True), results(False, False), strict=True):
        assert found.dtype == torch.float32 and (found - exact).norm() < 0.02 * exact.norm()
