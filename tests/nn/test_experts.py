"""The mixture of experts."""

import gc

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from framework import ConfigError
from framework.core.registry import Part
from framework.nn import set_fast


def build(**options):
    return Part.from_config("mlp", {"name": "experts", **options})(8, 6)


def loads(mixture, x):
    best = (mixture.router(x).softmax(-1) + mixture.offsets).topk(mixture.active).indices
    return best.flatten().bincount(minlength=len(mixture.experts)) / best.numel()


def test_it_equals_mixtrals(scrambled):
    mixtral = pytest.importorskip("transformers.models.mixtral.modeling_mixtral")
    config = mixtral.MixtralConfig(hidden_size=8, intermediate_size=6, num_local_experts=4, num_experts_per_tok=2)
    peer, ours = scrambled(mixtral.MixtralSparseMoeBlock(config), torch.float32), build(bias=False)
    weights = {"router.weight": peer.gate.weight, "offsets": torch.zeros(4)}
    for index, (up, down) in enumerate(zip(peer.experts.gate_up_proj, peer.experts.down_proj, strict=True)):
        layers = {"gate": up[:6], "expand": up[6:], "contract": down}
        weights |= {f"experts.{index}.{name}.weight": weight for name, weight in layers.items()}
    ours.load_state_dict(weights)
    x = torch.randn(3, 7, 8)
    for fast in (True, False):
        torch.testing.assert_close(set_fast(ours, fast)(x), peer(x))


@settings(max_examples=10)
@given(active=st.integers(1, 3), spare=st.integers(1, 4), time=st.integers(1, 6))
def test_a_row_is_the_same_alone_and_with_every_expert_run(active, spare, time, scrambled, assert_same):
    mixture = scrambled(build(count=active + spare, active=active)).train()
    x = torch.randn(3, time, 8, dtype=torch.float64, requires_grad=True)
    sparse = mixture(x)
    torch.testing.assert_close(mixture(x[1:2]), sparse[1:2])
    assert_same(sparse, set_fast(mixture, False)(x), [x, *mixture.parameters()])
    assert torch.autograd.grad(sparse.sum(), mixture.router.weight)[0].abs().max() > 1e-6


@pytest.mark.parametrize("count", [3, 16])
def test_the_host_waits_for_the_device_once_however_many_experts_there_are(count):
    waits = []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            if function.__name__ in {"nonzero", "masked_select", "bincount", "tolist", "item", "__bool__", "__index__"}:
                waits.append(function.__name__)
            return function(*arguments, **(options or {}))

    mixture, x = build(count=count), torch.randn(2, 9, 8)
    with Watch():
        mixture(x)
    assert waits == ["tolist"]


def test_on_other_devices_no_shape_depends_on_the_data_and_the_host_never_waits():
    mixture = build().to("meta")  # A meta tensor has no values to wait for, and refuses to be asked.
    mixture(torch.randn(2, 9, 8, device="meta")).sum().backward()
    assert all(parameter.grad.shape == parameter.shape for parameter in mixture.parameters())


def test_training_evens_out_the_loads():
    mixture, x = build(active=1), torch.randn(400, 8) + 2
    optimizer = torch.optim.Adam([mixture.offsets], 0.005)
    assert loads(mixture, x).max() > 0.6
    for _ in range(200):
        optimizer.zero_grad()
        mixture(x).square().mean().backward()
        optimizer.step()
    assert loads(mixture, x).max() < 0.3


def test_the_balance_ignores_padding_and_follows_the_scale_of_the_loss():
    mixture, x = build(), torch.randn(1, 30, 8)
    (padded,) = torch.autograd.grad(64 * mixture(x)[:, :9].sum(), mixture.offsets)
    (alone,) = torch.autograd.grad(mixture(x[:, :9]).sum(), mixture.offsets)
    assert alone.any()
    torch.testing.assert_close(padded / 64, alone)


def test_under_autocast_both_forms_agree():
    mixture, x = build(), torch.randn(2, 9, 8)
    with torch.autocast("cpu", torch.bfloat16):
        sparse, dense = mixture(x), set_fast(mixture, False)(x)
    torch.testing.assert_close(sparse, dense, atol=1e-2, rtol=1e-2)
    (sparse + dense).sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in mixture.parameters())


def test_ddp_goes_on_when_an_expert_gets_no_token(tmp_path):
    torch.distributed.init_process_group("gloo", f"file://{tmp_path / 'store'}", rank=0, world_size=1)
    try:
        model = torch.nn.parallel.DistributedDataParallel(build())
        for _ in range(3):  # A missing gradient shows in the next pass.
            model.zero_grad()
            model(torch.randn(1, 1, 8)).sum().backward()
        assert sum(not expert.contract.weight.grad.any() for expert in model.module.experts) == 2
    finally:
        # If DDP outlived the group, it would join Gloo's threads while holding the GIL, which they may be waiting for.
        model = None
        gc.collect()
        torch.distributed.destroy_process_group()


def test_there_must_be_a_choice():
    with pytest.raises(ConfigError, match=r"mlp\.active: 2 of 2 experts"):
        build(count=2)
