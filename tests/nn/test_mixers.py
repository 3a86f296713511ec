"""The mixers with a state of constant size: each parallel form against its step, and each step against a peer."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from framework import ConfigError
from framework.checks import check
from framework.core.registry import Part
from framework.nn import set_fast
from framework.nn.state import map_state, state_tensors

RECURRENT = [
    *({"name": name} for name in ("min_gru", "slstm", "mlstm", "mamba", "delta_net")),
    {"name": "delta_net", "negative_eigenvalues": True},
]
every_recurrent = pytest.mark.parametrize("config", RECURRENT, ids=lambda config: "-".join(map(str, config.values())))


def build(config, width=8, **inherited):
    return Part.from_config("mixer", config).inheriting(heads=2, **inherited)(width)


def run(mixer, x, state=None):
    """The outputs, and then the tensors of the last state."""
    outputs, state = mixer(
        x, torch.ones(x.shape[:2], dtype=torch.bool), mixer.initial_state(len(x)) if state is None else state
    )
    return [outputs, *state_tensors(state)]


def both_ways(mixer, x):
    return run(set_fast(mixer, True), x), run(set_fast(mixer, False), x)


@every_recurrent
@settings(max_examples=6)
@given(first=st.integers(1, 70), second=st.integers(1, 40))
def test_a_parallel_form_equals_its_step(config, first, second, scrambled, assert_same):
    """In two calls, so that the gradient also passes through a state that is not the initial one."""
    torch.manual_seed(first)
    mixer = scrambled(build(config))
    x = torch.randn(2, first + second, 8, dtype=torch.float64, requires_grad=True)
    early, state = mixer(x[:, :first], None, mixer.initial_state(2))
    late, state = mixer(x[:, first:], None, state)
    ours, theirs = [torch.cat([early, late], 1), *state_tensors(state)], run(set_fast(mixer, False), x)
    torch.testing.assert_close(ours, theirs)
    learned = [[part for part in side if part.requires_grad] for side in (ours, theirs)]
    assert_same(*learned, [x, *mixer.parameters()], tolerance=1e-7)


@every_recurrent
def test_a_parallel_form_takes_the_place_of_the_loop(config, monkeypatch):
    mixer, calls = build(config), []
    stack = torch.stack
    monkeypatch.setattr(torch, "stack", lambda parts, *rest: calls.append(len(parts)) or stack(parts, *rest))
    run(mixer, torch.randn(1, 50, 8))
    assert 50 not in calls
    run(set_fast(mixer, False), torch.randn(1, 50, 8))
    assert 50 in calls


@every_recurrent
@pytest.mark.parametrize("size", [1, 30])
def test_long_and_large_inputs_stay_accurate_in_float32(config, size):
    mixer, x = build(config, 16), size * torch.randn(1, 1030, 16)
    x[:, 600:] = x[:, 600:601]  # One token over and over is the worst case for a sum, and for the delta rule.
    outputs = run(mixer, x)[0]
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(outputs.sum(), list(mixer.parameters())))
    with torch.no_grad():
        exact = run(set_fast(mixer.double(), False), x.double())[0]
    assert (outputs - exact).norm() < 2e-3 * exact.norm()


@every_recurrent
def test_under_autocast_the_state_keeps_its_precision_and_size(config):
    mixer, x = build(config, 16), torch.randn(2, 70, 16)
    exact, initial = run(mixer, x)[0], state_tensors(mixer.initial_state(2))
    with torch.autocast("cpu", torch.bfloat16):
        sides = both_ways(mixer, x)
    for outputs, *state in sides:
        assert [(part.shape, part.dtype) for part in state] == [(part.shape, torch.float32) for part in initial]
        assert (outputs - exact).norm() < 0.05 * exact.norm()
        assert all(g.isfinite().all() for g in torch.autograd.grad(outputs.sum(), list(mixer.parameters())))


@every_recurrent
def test_a_hook_on_any_linear_layer_acts_in_both_forms(config):
    mixer, x = build(config), torch.randn(2, 5, 8)
    for layer in (module for module in mixer.modules() if isinstance(module, nn.Linear)):
        before = run(mixer, x)[0]
        layer.register_forward_hook(lambda _, inputs, output: output + output.square())
        fast, plain = both_ways(mixer, x)
        torch.testing.assert_close(fast[0], plain[0], atol=1e-4, rtol=1e-4)
        assert not torch.allclose(fast[0], before, atol=1e-4)


@every_recurrent
def test_a_subclass_keeps_its_own_step(config):
    mixer = build(config)

    class Forgetful(type(mixer)):
        def step(self, state, *inputs):
            output, state = super().step(state, *inputs)
            return output, map_state(lambda part: part / 2, state)

    x = torch.randn(2, 5, 8)
    before, mixer.__class__ = run(mixer, x)[0], Forgetful
    fast, plain = both_ways(mixer, x)
    assert torch.equal(fast[0], plain[0]) and not torch.allclose(fast[0], before)


@pytest.mark.parametrize(
    "config",
    [
        {"name": "convolution", "window": 1},
        {"name": "delta_net", "negative_eigenvalues": True, "heads": 3, "head_width": 5, "bias": False},
    ],
)
def test_other_options_keep_the_contract(config):
    check("mixer", **config)


def test_heads_must_share_the_width():
    with pytest.raises(ConfigError, match=r"mixer\.heads: 3 heads cannot share a width of 8"):
        build({"name": "mlstm", "heads": 3})


def test_the_convolution_is_torchs_with_padding_on_the_left(scrambled):
    mixer, x = scrambled(build({"name": "convolution", "window": 3})), torch.randn(2, 6, 8, dtype=torch.float64)
    peer = nn.Conv1d(8, 8, 3, padding=2, groups=8, dtype=torch.float64)
    peer.load_state_dict({"weight": mixer.filter.weight.unsqueeze(1), "bias": mixer.filter.bias})
    filtered = peer(mixer.value(x).mT).mT[:, :6]
    torch.testing.assert_close(
        mixer(x, None, mixer.initial_state(2))[0], mixer.output(filtered * nn.SiLU()(mixer.gate(x)))
    )


def test_the_minimal_gru_is_a_weighted_sum_of_its_candidates(scrambled):
    mixer, x = scrambled(build({"name": "min_gru"})), torch.randn(1, 5, 8, dtype=torch.float64)
    z, candidates = mixer.gate(x[0]).sigmoid(), mixer.candidate(x[0])
    last = sum(z[t] * candidates[t] * (1 - z[t + 1 :]).prod(0) for t in range(5))
    torch.testing.assert_close(run(mixer, x)[1][0], last)


def test_the_slstm_is_the_papers_equations_without_a_stabilizer(scrambled, assert_same):
    mixer, x = scrambled(build({"name": "slstm"})), torch.randn(3, 12, 8, dtype=torch.float64)
    h, c, n, outputs = torch.zeros(3, 8, dtype=torch.float64), 0, 0, []
    for item in x.unbind(1):
        gates = mixer.input(item) + h @ torch.block_diag(*mixer.recurrent)
        i, f, z, o = gates.view(3, 2, 4, 4).transpose(1, 2).flatten(2).unbind(1)
        c, n = f.sigmoid() * c + i.exp() * z.tanh(), f.sigmoid() * n + i.exp()
        h = o.sigmoid() * c / n
        outputs.append(mixer.output(nn.functional.group_norm(h, 2, mixer.norm.weight)))
    assert_same(run(mixer, x)[0], torch.stack(outputs, 1), mixer.parameters())


def assert_like_peer(mixer, peer, x):
    """In outputs, and in the gradient of the input."""
    theirs, weights = peer(x.requires_grad_()), torch.randn_like(x)
    expected = [theirs, *torch.autograd.grad(theirs, x, weights)]
    for ours, *_ in both_ways(mixer, x):
        torch.testing.assert_close([ours, *torch.autograd.grad(ours, x, weights)], expected, atol=1e-4, rtol=1e-3)


def test_mamba_equals_a_whole_model_of_transformers(scrambled):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 8, "num_heads": 2, "head_dim": 8, "state_size": 5, "n_groups": 1, "chunk_size": 16}
    peer = transformers.Mamba2Model(transformers.Mamba2Config(**sizes, num_hidden_layers=2, vocab_size=10))
    peer = scrambled(peer, torch.float32)
    options = {"width": 8, "heads": 2, "feed_forward": 0, "bias": False, "normalization": "rms", "causal": True}
    stack = Part.from_config("encoder", {"name": "stack", "mixers": {"name": "mamba", "state_width": 5}, **options})(8)
    weights = {"norm.weight": peer.norm_f.weight}
    for depth, block in enumerate(peer.layers):
        theirs = block.mixer
        gate, inputs, step_size = theirs.in_proj.weight.split([16, 26, 2])
        own = {"gate.weight": gate, "input.weight": inputs, "output.weight": theirs.out_proj.weight}
        own |= {"filter.weight": theirs.conv1d.weight[:, 0], "filter.bias": theirs.conv1d.bias, "skip": theirs.D}
        own |= {"decay.step_size.weight": step_size, "decay.step_size.bias": theirs.dt_bias}
        own |= {"decay.log_rate": theirs.A_log, "norm.weight": theirs.norm.weight}
        weights |= {f"blocks.{depth}.mixing.mixer.{name}": weight for name, weight in own.items()}
        weights[f"blocks.{depth}.mixing.before.weight"] = block.norm.weight
    stack.eval().load_state_dict(weights)
    x = torch.randn(2, 45, 8)
    expected = peer(inputs_embeds=x).last_hidden_state
    for fast in (True, False):
        found = set_fast(stack, fast)(x, torch.ones(2, 45, dtype=torch.bool)).states
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_mlstm_equals_that_of_transformers(scrambled):
    xlstm = pytest.importorskip("transformers.models.xlstm.modeling_xlstm")
    config = xlstm.xLSTMConfig(hidden_size=8, num_heads=2, qk_dim_factor=1.0, chunk_size=8, mode="train", eps=0.0)
    peer, mixer = (
        scrambled(xlstm.xLSTMLayer(config), torch.float32),
        build({"name": "mlstm"}, bias=False, norm_eps=1e-6),
    )
    names = {"query": "q", "key": "k", "value": "v", "gate": "ogate_preact", "norm": "multihead_norm"}
    theirs = peer.state_dict()
    weights = {f"{own}.weight": theirs[f"{name}.weight"] for own, name in (names | {"output": "out_proj"}).items()}
    for kind in ("weight", "bias"):
        weights[f"input_and_forget.{kind}"] = torch.cat([theirs[f"{gate}gate_preact.{kind}"] for gate in "if"])
    mixer.load_state_dict(weights)
    assert_like_peer(mixer, lambda x: peer(x)[0], torch.randn(2, 40, 8))


def test_delta_net_equals_that_of_qwen3_next(scrambled):
    qwen = pytest.importorskip("transformers.models.qwen3_next.modeling_qwen3_next")
    sizes = {f"linear_num_{part}_heads": 2 for part in ("key", "value")}
    sizes |= {f"linear_{part}_head_dim": 4 for part in ("key", "value")}
    peer = scrambled(qwen.Qwen3NextGatedDeltaNet(qwen.Qwen3NextConfig(hidden_size=8, **sizes), 0), torch.float32)
    inputs, gate = peer.in_proj_qkvz.weight.view(2, 4, 4, 8).transpose(0, 1).reshape(32, 8).split([24, 8])
    strength, step_size = peer.in_proj_ba.weight.view(2, 2, 8).unbind(1)
    weights = {"input.weight": inputs, "gate.weight": gate, "strength.weight": strength, "decay.log_rate": peer.A_log}
    weights |= {"decay.step_size.weight": step_size, "decay.step_size.bias": peer.dt_bias}
    weights |= {"filter.weight": peer.conv1d.weight[:, 0], "norm.weight": peer.norm.weight}
    mixer = build({"name": "delta_net"}, bias=False, norm_eps=1e-6)
    mixer.load_state_dict(weights | {"output.weight": peer.out_proj.weight})
    assert_like_peer(mixer, peer, torch.randn(2, 45, 8))


@pytest.mark.parametrize(("negative", "factor"), [(False, 0.0), (True, -1.0)])
def test_at_full_strength_a_write_erases_or_with_negative_eigenvalues_flips(negative, factor):
    mixer = build({"name": "delta_net", "heads": 1, "head_width": 1, "negative_eigenvalues": negative})
    with torch.no_grad():
        mixer.input.weight.zero_()
        mixer.input.bias.copy_(torch.tensor([5.0, 5.0, 0.0]))  # A constant query and key, and no value.
        mixer.filter.weight.fill_(1)
        mixer.strength.bias.fill_(30)
        mixer.decay.log_rate.fill_(-30)
    earlier, memory = mixer.initial_state(1)
    assert run(mixer, torch.randn(1, 3, 8), (earlier, memory + 1))[-1].item() == pytest.approx(factor, abs=1e-4)
