"""The scores against their formulas, and the fused kernel against the plain path."""

import itertools
from unittest import mock

import pytest
import torch
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from framework.core.errors import OptionError
from framework.core.registry import Part, components
from framework.nn import set_fast
from framework.nn.attention import Attention, Memory, recorded_attention
from framework.nn.fast.beam_cache import BeamCache, SharedSource, select_rows

FORMULAS = {
    "dot": lambda score, head, s, h: s @ h,
    "scaled_dot": lambda score, head, s, h: s @ h / len(h) ** 0.5,
    "bilinear": lambda score, head, s, h: s @ (score.weight[head].T / len(h) ** 0.5) @ h,
    "additive": lambda score, head, s, h: (
        score.vector[head, :, 0] @ torch.tanh(score.key_weight[head].T @ h + score.query_weight[head].T @ s)
    ),
}
every_score = pytest.mark.parametrize("name", components("score"))


def multi_head(name, **options):
    return Attention(5, 4, Part("score", name), "cross", width=6, heads=2, merge=True, **options)


def leaf(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize("name", FORMULAS)
def test_attention_follows_its_formula(name, scrambled, assert_same, mask_of):
    attention, lengths = scrambled(multi_head(name)), (4, 2)
    x, source = leaf(2, 3, 5), leaf(2, 4, 4)
    contexts = []
    for row, query, head in itertools.product(range(2), range(3), range(2)):
        real, columns = source[row, : lengths[row]], slice(3 * head, 3 * head + 3)
        s = attention.query(x[row, query])[columns]
        scores = torch.stack([FORMULAS[name](attention.score, head, s, h) for h in attention.key(real)[:, columns]])
        contexts.append(scores.softmax(0) @ attention.value(real)[:, columns])
    by_hand = attention.output(torch.cat(contexts).view(2, 3, 6))
    ours = attention(x, attention.remember(source, mask_of(*lengths)))
    assert_same(ours, by_hand, [x, source, *attention.parameters()])


@every_score
@pytest.mark.parametrize(("queries", "causal"), [(1, False), (3, False), (1, True), (2, True), (4, True)])
@pytest.mark.parametrize("lengths", [(4, 4), (4, 1), (4, 0)])
def test_the_fused_path_equals_the_plain_one(name, queries, causal, lengths, scrambled, assert_same, mask_of):
    attention = scrambled(multi_head(name))
    x, source = leaf(2, queries, 5), leaf(2, 4, 4)
    fused = attention(x, attention.remember(source, mask_of(*lengths)), causal)
    with recorded_attention(attention):
        plain = attention(x, attention.remember(source, mask_of(*lengths)), causal)
    assert fused.isfinite().all()
    assert_same(fused, plain, [x, source, *attention.parameters()])


@every_score
def test_weights_sum_to_one_over_the_real_keys(name, scrambled, mask_of):
    attention = scrambled(multi_head(name))
    with recorded_attention(attention) as record:
        attention(leaf(2, 3, 5), attention.remember(leaf(2, 4, 4), mask_of(4, 2)))
    (weights,) = record[""]
    torch.testing.assert_close(weights.sum(-1), torch.ones(2, 2, 3).double())
    assert not weights[1, :, :, 2:].any()
    assert attention.observer is None


@every_score
def test_hypotheses_can_share_a_row_of_memory(name, scrambled, mask_of):
    attention = scrambled(multi_head(name))
    x, source, mask = leaf(6, 1, 5), leaf(2, 4, 4), mask_of(4, 2)
    repeated = attention.remember(source.repeat_interleave(3, 0), mask.repeat_interleave(3, 0))
    torch.testing.assert_close(attention(x, SharedSource(*attention.remember(source, mask))), attention(x, repeated))


@every_score
@torch.no_grad()
def test_a_cache_that_stays_in_place_equals_one_that_is_copied(name, scrambled):
    attention = scrambled(multi_head(name))
    cache = copied = attention.remember(leaf(2, 3, 4))
    for rows, time in [([0, 0, 1, 1, 1], 1), ([4, 2, 2, 0], 1), ([3, 3, 1], 2), ([2], 1), ([0] * 30, 1)]:
        cache = select_rows(cache, torch.tensor(rows), None)
        step, x = attention.remember(leaf(len(rows), time, 4)), leaf(len(rows), time, 5)
        cache, earlier, copied = step.after(cache), cache, step.after(Memory(copied.keys[rows], copied.values[rows]))
        attention.remember(leaf(len(rows), 1, 4)).after(earlier)  # Going on in another way must disturb nothing.
        assert isinstance(cache, BeamCache)
        torch.testing.assert_close(attention(x, cache, True), attention(x, copied, True))


def test_dropout_of_weights_acts_only_in_training_and_keeps_the_mean(scrambled):
    attention = scrambled(multi_head("scaled_dot", dropout=0.3), torch.float32)
    x, memory = torch.randn(1, 1, 5), attention.remember(torch.randn(1, 4, 4))
    exact = attention(x, memory)
    noisy = attention.train()(x.expand(1, 20_000, 5), memory)
    assert noisy.std(1).min() > 0.01
    torch.testing.assert_close(noisy.mean(1, keepdim=True), exact, atol=0.03, rtol=0)


def test_heads_must_share_the_width_equally():
    with pytest.raises(OptionError, match="4 heads"):
        Attention(6, 6, Part("score", "dot"), "self", heads=4)


@pytest.mark.parametrize("on_cpu", [True, False])
@pytest.mark.parametrize(("lengths", "causal"), [((5, 5), True), ((5, 2), False)])
def test_grouped_heads_reach_a_fused_kernel(on_cpu, lengths, causal, mask_of, assert_same):
    """A GPU's kernel for float32 and for masks wants as many key heads as query heads. The CPU's does not."""
    attention = Attention(8, 8, Part("score", "scaled_dot"), "self", width=24, heads=6, key_heads=2)
    queries, both = torch.randn(2, 6, 5, 4, requires_grad=True), torch.randn(2, 2, 2, 5, 4, requires_grad=True)
    memory = Memory(*both, mask_of(*lengths))
    with (
        mock.patch.object(torch.Tensor, "is_cpu", on_cpu),
        mock.patch.object(F, "scaled_dot_product_attention", wraps=F.scaled_dot_product_attention) as kernel,
        sdpa_kernel(SDPBackend.FLASH_ATTENTION),
    ):
        fused = attention.attend(queries, memory, causal)
    assert [part.size(1) for part in kernel.call_args.args[:3]] == ([6, 2, 2] if on_cpu else [6, 6, 6])
    assert kernel.call_args.kwargs["enable_gqa"] == on_cpu
    assert_same(fused, set_fast(attention, False).attend(queries, memory, causal), [queries, both], 1e-5)
