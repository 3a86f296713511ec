"""ALiBi against BLOOM's, and the buckets against T5's."""

import pytest
import torch

from framework import ConfigError
from framework.core.registry import Part
from framework.nn.attention import distances
from framework.nn.relative_positions import ALiBi, RelativeBuckets


@pytest.mark.parametrize("heads", [1, 3, 8, 12])
def test_alibi_gives_the_weights_of_bloom(heads):
    bloom = pytest.importorskip("transformers.models.bloom.modeling_bloom")
    # BLOOM adds the slope times the key's position, which differs by a constant for each query.
    theirs = bloom.build_alibi_tensor(torch.ones(1, 9), heads, torch.float32)
    ours = ALiBi(heads, 4, True).bias(distances(9, 9, torch.device("cpu")))
    future = torch.full((9, 9), -torch.inf).triu(1)
    torch.testing.assert_close((ours + future).softmax(-1), (theirs + future).softmax(-1))


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(("buckets", "max_distance"), [(32, 128), (8, 20), (10, 64)])
@pytest.mark.parametrize(("queries", "keys"), [(150, 150), (1, 40)])
def test_the_buckets_give_the_bias_of_t5(causal, buckets, max_distance, queries, keys):
    t5 = pytest.importorskip("transformers.models.t5.modeling_t5")
    sizes = {"relative_attention_num_buckets": buckets, "relative_attention_max_distance": max_distance}
    config = t5.T5Config(d_model=6, d_kv=2, num_heads=3, is_decoder=causal, **sizes)
    peer = t5.T5Attention(config, has_relative_attention_bias=True, layer_idx=0)
    ours = RelativeBuckets(3, 2, causal, buckets=buckets, max_distance=max_distance)
    ours.load_state_dict({"table": peer.relative_attention_bias.weight})
    assert torch.equal(
        ours.bias(distances(queries, keys, torch.device("cpu"))), peer.compute_bias(keys, keys)[0, :, -queries:]
    )


def test_all_blocks_share_one_table():
    stack = Part.from_config("encoder", {"name": "stack", "positions": "relative", "width": 8, "layers": 3})(8)
    assert [name for name, _ in stack.named_parameters() if "positions" in name] == [
        "blocks.0.mixing.mixer.positions.table"
    ]


def test_the_far_buckets_need_room():
    with pytest.raises(ConfigError, match=r"positions\.max_distance: .* beyond the 16 exact"):
        Part.from_config("positions", {"name": "relative", "max_distance": 16})(2, 4, True)
