"""Stacks of any parts: against `transformers`' Llama, and through the config."""

import pytest
import torch

import framework
from framework.config.composition import plan
from framework.core.registry import Part
from framework.nn.attention import recorded_attention
from framework.tasks import build_task

QUICK = ["trainer.max_steps=2", "trainer.logger=false", "data.examples=60", "encoder.width=16"]


def model_of(overrides):
    return build_task(plan(overrides.split()).config).build()


@pytest.mark.parametrize("key_heads", [4, 2])
def test_rotary_positions_rmsnorm_and_swiglu_make_llama(key_heads, scrambled, mask_of):
    transformers = pytest.importorskip("transformers")
    sizes = {"width": 16, "layers": 2, "heads": 4, "feed_forward": 24, "bias": False, "causal": True}
    parts = {"positions": "rotary", "normalization": "rms", "mlp": "swiglu"}
    mixers = [{"name": "attention", "key_heads": key_heads}]
    ours = scrambled(
        Part.from_config("encoder", {"name": "stack", "mixers": mixers} | sizes | parts)(16), torch.float32
    )
    config = transformers.LlamaConfig(
        hidden_size=16, num_hidden_layers=2, num_attention_heads=4, num_key_value_heads=key_heads,
        intermediate_size=24, rms_norm_eps=1e-5, vocab_size=3,
    )  # fmt: skip
    theirs = transformers.LlamaModel(config).eval()
    theirs.norm.weight = ours.norm.weight
    for layer, block in zip(theirs.layers, ours.blocks, strict=True):
        mixer, mlp, attention = block.mixing.mixer, block.feed_forward.mlp, layer.self_attn
        attention.q_proj, attention.k_proj, attention.v_proj = mixer.query, mixer.key, mixer.value
        attention.o_proj = mixer.output
        layer.mlp.gate_proj, layer.mlp.up_proj, layer.mlp.down_proj = mlp.gate, mlp.expand, mlp.contract
        layer.input_layernorm.weight = block.mixing.before.weight
        layer.post_attention_layernorm.weight = block.feed_forward.before.weight
    x, mask = torch.randn(2, 7, 16), mask_of(7, 3)
    expected = theirs(inputs_embeds=x, attention_mask=mask).last_hidden_state
    torch.testing.assert_close(ours(x, mask).states[mask], expected[mask], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("causal", [True, False])
def test_a_window_hides_exactly_the_far_keys(causal, mask_of):
    mixer = Part.from_config("mixer", {"name": "attention", "window": 2, "causal": causal})(4)
    with recorded_attention(mixer) as record:
        mixer(torch.randn(1, 5, 4), mask_of(5), None)
    seen = [[key - query in ((-1, 0) if causal else (-1, 0, 1)) for key in range(5)] for query in range(5)]
    assert (record[""][0][0, 0] > 0).tolist() == seen


def test_recomputed_activations_give_the_same_gradients_and_keep_fewer_tensors(mask_of):
    found = []
    for recomputed in (False, True):
        torch.manual_seed(0)
        stack, kept = Part.from_config("encoder", {"name": "stack", "checkpoint_activations": recomputed})(128), []
        with torch.autograd.graph.saved_tensors_hooks(lambda t, kept=kept: kept.append(t.numel()) or t, lambda t: t):
            states = framework.nn.set_fast(stack, False)(torch.randn(2, 9, 128), mask_of(9, 4)).states
        found.append((torch.autograd.grad(states[:, 0].square().sum(), list(stack.parameters())), sum(kept)))
    torch.testing.assert_close(found[0][0], found[1][0])
    assert found[1][1] < found[0][1] / 10


def test_the_list_of_mixers_repeats_up_both_stacks():
    model = model_of("model=stack data=dates encoder.mixers=[gru,attention] encoder.layers=3 mixer.window=4")
    kinds = [[type(block.mixing.mixer).__name__ for block in stack.blocks] for stack in (model.encoder, model.decoder)]
    assert kinds == [["Bidirectional", "SelfAttention", "Bidirectional"], ["Recurrence", "SelfAttention", "Recurrence"]]
    assert model.decoder.blocks[1].mixing.mixer.window == 4


def test_a_cell_is_chosen_as_a_mixer_with_its_options():
    for choice in ("mixer=gru mixer.reset=before", "encoder.mixers=[gru] cell=gru cell.reset=before"):
        model = model_of(f"model=stack data=python_docs {choice}")
        assert model.encoder.blocks[1].mixing.mixer.cell.state_bias is None and model.context is None


@pytest.mark.parametrize(
    ("overrides", "added", "inside"),
    [
        ("model=transformer", "SinusoidalPositions", "NoneType"),
        ("model=transformer positions=rotary", "NoPositions", "RotaryPositions"),
        ("model=transformer positions=learned", "LearnedPositions", "NoneType"),
        ("model=transformer positions=none", "NoPositions", "NoneType"),
        ("model=transformer_lm positions=rotary positions.base=500", "NoPositions", "RotaryPositions"),
        ("model=transformer_lm positions=rotary embedding.positions=learned", "LearnedPositions", "RotaryPositions"),
        ("model=stack encoder.mixers=[attention,gru]", "NoPositions", "NoneType"),
    ],
)
def test_positions_go_where_their_sort_acts(overrides, added, inside):
    model = model_of(overrides)
    assert type(model.embedding.positions).__name__ == added
    assert type(model.encoder.blocks[0].mixing.mixer.positions).__name__ == inside


def test_parts_chosen_at_the_top_reach_both_stacks_and_a_stacks_own_wins():
    model = model_of("model=transformer normalization=rms mlp=swiglu decoder.mlp=dense decoder.activation=gelu")
    encoder, decoder = (stack.blocks[0].feed_forward for stack in (model.encoder, model.decoder))
    assert [type(part).__name__ for part in (encoder.mlp, decoder.mlp.activation, decoder.before)] == [
        *("SwiGLU", "GELU", "RMSNorm")
    ]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("model=lstm mlp=swiglu", "nothing uses it"),
        ("model=lstm positions=rotary", "nothing uses it"),
        ("model=stack encoder.mixers=[gru,atention]", 'Did you mean "attention"'),
        ("model=stack encoder.mixers=[gru,gru,gru]", "2 layers take"),
        ("model=stack encoder.mixers=[]", "2 layers take"),
        ("model=stack mixer.key_heads=3", "key heads"),
        ("model=stack mixer.windwo=3", 'Did you mean "window"'),
        ("model=stack embedding.positions=rotary", "inside attention"),
        ("model=stack encoder.positions=learned", "added to the embedding"),
        ("model=stack data=python_docs mixer.causal=false", "looks ahead"),
    ],
)
def test_parts_that_do_not_fit_are_refused(overrides, words):
    with pytest.raises(framework.ConfigError, match=words):
        plan(overrides.split())


@pytest.mark.parametrize(
    ("overrides", "key"),
    [
        ("model=lstm encoder.dropout=0.5", "encoder.dropout"),
        ("model=lstm head.activation=relu", "head.activation"),
        ("model=seq2seq decoder.heads=2", "decoder.heads"),
        ("model=stack mixer=gru encoder.heads=2", "encoder.heads"),
        ("model=stack mixer=gru positions=rotary", "positions"),
        ("model=stack mlp=swiglu encoder.activation=gelu", "encoder.activation"),
        ("model=stacked_rnn encoder.dropout=0.5", None),
        ("model=stack mixer=gru data=dates encoder.width=32 decoder.heads=2", None),
    ],
)
def test_an_option_with_no_effect_is_announced(overrides, key):
    assert [text.partition(" has no effect")[0] for text in plan(overrides.split()).notices] == [key] * bool(key)


def test_the_pictures_show_any_mixer_that_offers_weights(private_registry):
    @framework.register("mixer", "mean")
    class RunningMean(framework.nn.Mixer):
        def __init__(self, width: int):
            super().__init__()

        def forward(self, x, mask, state):
            weights = torch.ones(x.size(1), x.size(1)).tril()
            weights = weights / weights.sum(1, keepdim=True)
            self.show(weights.expand(len(x), 1, -1, -1))
            return weights @ x, state

    run = framework.train(["model=stack", "mixer=mean", "encoder.layers=1", *QUICK])
    onward, backward = (found.weights[0] for found in framework.load(run.dir).attention("a b"))
    assert onward[1].tolist() == [0.5, 0.5, 0, 0] and backward[2].tolist() == [0, 0, 0.5, 0.5]
