"""The Transformer stacks against torch.nn's, with the same weights."""

import pytest
import torch
from torch import nn
from torch.func import functional_call

from framework.nn import Encoding
from framework.nn.positions import sinusoids
from framework.nn.stack import TransformerDecoder, TransformerEncoder

SIZE = {"width": 8, "layers": 2, "heads": 2, "feed_forward": 12, "dropout": 0.0}
styles = pytest.mark.parametrize(("norm", "activation"), [("before", "relu"), ("after", "gelu")])


def torch_names(stack):
    """The stack's own tensors under torch.nn's names, so that gradients reach the same leaves."""
    modules = {"norm": stack.norm}
    weights = {}
    for depth, block in enumerate(stack.blocks):
        prefix = f"layers.{depth}."
        layers = [layer for layer in (block.mixing, block.cross_attention, block.feed_forward) if layer]
        for number, layer in enumerate(layers, 1):
            modules[f"{prefix}norm{number}"] = layer.before if isinstance(layer.before, nn.LayerNorm) else layer.after
        modules |= {
            f"{prefix}linear1": block.feed_forward.mlp.expand,
            f"{prefix}linear2": block.feed_forward.mlp.contract,
        }
        for name, layer in zip(("self_attn", "multihead_attn"), layers[:-1], strict=False):
            attention = layer.mixer if layer is block.mixing else layer.attention
            modules[f"{prefix}{name}.out_proj"] = attention.output
            projections = attention.query, attention.key, attention.value
            for part in ("weight", "bias"):
                weights[f"{prefix}{name}.in_proj_{part}"] = torch.cat([getattr(p, part) for p in projections])
    return weights | {f"{name}.{part}": p for name, module in modules.items() for part, p in module.named_parameters()}


def torch_parts(layer, norm, activation):
    block = layer(8, 2, 12, 0.0, activation, batch_first=True, norm_first=norm == "before")
    return block, 2, nn.LayerNorm(8) if norm == "before" else None


def leaf(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


def future(length):
    return torch.ones(length, length, dtype=torch.bool).triu(1)


@styles
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("lengths", [(5, 5), (5, 2)])
def test_the_encoder_equals_torchs(norm, activation, causal, lengths, scrambled, assert_same, mask_of):
    ours = scrambled(TransformerEncoder(8, norm=norm, activation=activation, causal=causal, **SIZE)).train()
    theirs = nn.TransformerEncoder(*torch_parts(nn.TransformerEncoderLayer, norm, activation), False)
    x, mask = leaf(2, 5, 8), mask_of(*lengths)
    expected = functional_call(theirs, torch_names(ours), (x, future(5) if causal else None, ~mask), strict=True)
    assert_same(ours(x, mask).states[mask], expected[mask], [x, *ours.parameters()])
    with torch.inference_mode():
        torch.testing.assert_close(ours.eval()(x, mask).states[mask], expected[mask])


@styles
@pytest.mark.parametrize("lengths", [(4, 4), (2, 4)])
def test_the_decoder_equals_torchs(norm, activation, lengths, scrambled, assert_same, mask_of):
    ours = scrambled(TransformerDecoder(8, 8, norm=norm, activation=activation, **SIZE)).train()
    theirs = nn.TransformerDecoder(*torch_parts(nn.TransformerDecoderLayer, norm, activation))
    x, mask, source, source_mask = leaf(2, 4, 8), mask_of(*lengths), leaf(2, 5, 8), mask_of(5, 3)
    masks = {"tgt_mask": future(4), "memory_key_padding_mask": ~source_mask}
    expected = functional_call(theirs, torch_names(ours), (x, source), masks, strict=True)
    outputs, _ = ours(x, ours.start(Encoding(source, source_mask, source[:, 0])), mask)
    assert_same(outputs[mask], expected[mask], [x, source, *ours.parameters()])


@pytest.mark.parametrize("width", [5, 6])
def test_sinusoids_follow_the_paper(width):
    table = sinusoids(3, 2, width)
    for index in range(width):
        angle = torch.tensor(4 / 10_000 ** (2 * (index // 2) / width))
        torch.testing.assert_close(table[1, index], angle.cos() if index % 2 else angle.sin())
