"""A stack on a CPU, with the padding left out of every layer that treats each position alone."""

from typing import Any

from torch import Tensor, nn

from framework.nn.attention import Attention, Source
from framework.nn.blocks import Block, CrossAttentionLayer, FeedForwardLayer, MixingLayer, Residual
from framework.nn.contracts import Encoder
from framework.nn.dispatch import Exactly, all_built_in, fast_path, is_plain_linear
from framework.nn.dropout import Dropout
from framework.nn.fast.linear import linear, linears
from framework.nn.fast.packing import Packing
from framework.nn.fast.rms_norm import rms_norm
from framework.nn.mixers.self_attention import SelfAttention
from framework.nn.mlps import DenseMLP, GatedMLP, GeGLU, SwiGLU
from framework.nn.normalizations import LayerNorm, RMSNorm
from framework.nn.stack import Stack, TransformerDecoder, TransformerEncoder

_LEAST_NUMBERS = 1 << 13  # A smaller input without padding gains less than it takes to check the modules.

_is_position_wise = Exactly(
    nn.Identity, nn.Linear, nn.LayerNorm, LayerNorm, RMSNorm, nn.ReLU, nn.GELU, nn.Tanh, nn.SiLU, Dropout
)
_is_block, _is_dropout, _is_encoder = Exactly(Block), Exactly(Dropout), Exactly(TransformerEncoder)
_is_layer = Exactly(MixingLayer, CrossAttentionLayer, FeedForwardLayer)
_is_self_attention, _is_attention = Exactly(SelfAttention), Exactly(Attention)
_is_dense, _is_gated = Exactly(DenseMLP), Exactly(SwiGLU, GeGLU)


def _is_residual(layer: Residual) -> bool:
    return _is_layer(layer) and _is_dropout(layer.dropout) and all(map(_is_position_wise, (layer.before, layer.after)))


def _projects_plainly(attention: Attention) -> bool:
    return all(map(is_plain_linear, (attention.query, attention.key, attention.value, attention.output)))


def _can_pack(block: nn.Module) -> bool:
    """Whether all that `_packed_block` skips, or gives packed rows to, is built in."""
    if not (_is_block(block) and _is_residual(block.mixing)):
        return False
    mixer, cross, last = block.mixing.mixer, block.cross_attention, block.feed_forward
    if not (_is_self_attention(mixer) and _projects_plainly(mixer)):
        return False
    if cross and not (_is_residual(cross) and _is_attention(cross.attention) and _projects_plainly(cross.attention)):
        return False
    if not isinstance(last, FeedForwardLayer):
        return _is_position_wise(last)
    known = _is_gated(last.mlp) or _is_dense(last.mlp)
    return _is_residual(last) and known and all(map(_is_position_wise, last.mlp.children()))


def _norm(norm: nn.Module, x: Tensor) -> Tensor:
    return rms_norm(norm, x) if type(norm) is RMSNorm else norm(x)


def _add(layer: Residual, x: Tensor, change: Tensor) -> Tensor:
    return _norm(layer.after, x + layer.dropout(change))


def _feed_forward(layer: nn.Module, x: Tensor) -> Tensor:
    if not isinstance(layer, FeedForwardLayer):
        return layer(x)
    mlp = layer.mlp
    if not (isinstance(mlp, DenseMLP | GatedMLP) and is_plain_linear(mlp.expand) and is_plain_linear(mlp.contract)):
        return layer(x)
    rows = _norm(layer.before, x).flatten(0, -2)  # Otherwise the ReLU would change a view, whose gradient is copied.
    inner = linear(mlp.expand, rows)
    if isinstance(mlp, GatedMLP):
        inner = mlp.activation(linear(mlp.gate, rows) if is_plain_linear(mlp.gate) else mlp.gate(rows)) * inner
    else:
        inner = inner.relu_() if type(mlp.activation) is nn.ReLU else mlp.activation(inner)
    return _add(layer, x, linear(mlp.contract, inner).view(x.shape))


def _packed_block(block: Any, x: Tensor, mask: Tensor, state: Any, source: Any, packing: Packing) -> tuple[Tensor, Any]:
    layer, mixer = block.mixing, block.mixing.mixer
    normed = _norm(layer.before, x)
    projected = map(packing.unpack, linears([mixer.query, mixer.key, mixer.value], normed))
    contexts, state = mixer.mix(*projected, mask, state)
    x = _add(layer, x, linear(mixer.output, packing.pack(contexts)))
    if layer := block.cross_attention:
        attention = layer.attention
        queries = packing.unpack(linear(attention.query, _norm(layer.before, x)))
        contexts = attention.attend(attention.split(queries), source)
        x = _add(layer, x, linear(attention.output, packing.pack(contexts)))
    return _feed_forward(block.feed_forward, x), state


def _can_run_packed(stack: Stack) -> bool:
    if stack.checkpoint_activations and stack.training:
        return False
    return _is_position_wise(stack.project) and _is_position_wise(stack.norm) and all(map(_can_pack, stack.blocks))


@fast_path(Stack.run)
def _run(stack: Stack, x: Tensor, mask: Tensor, states: list[Any], sources: list[Any]) -> Any:
    if not x.is_cpu:
        return NotImplemented
    packing = Packing(mask, for_products=True)
    if not ((packing.drops_padding or x.numel() >= _LEAST_NUMBERS) and _can_run_packed(stack)):
        return NotImplemented
    x, next_states = stack.project(packing.pack(x)), []
    for block, state, source in zip(stack.blocks, states, sources, strict=True):
        x, state = _packed_block(block, x, mask, state, source, packing)
        next_states.append(state)
    return packing.unpack(_norm(stack.norm, x)), next_states


@fast_path(TransformerDecoder.remember)
def _remember(decoder: TransformerDecoder, source: Tensor, mask: Tensor) -> Any:
    attentions = [block.cross_attention.attention for block in decoder.blocks]
    if not all(_is_attention(attention) and _projects_plainly(attention) for attention in attentions):
        return NotImplemented
    packing = Packing(mask, for_products=True)
    rows, sources = packing.pack(source), []
    for attention in attentions:
        keys, values = (attention.split(packing.unpack(linear(p, rows))) for p in (attention.key, attention.value))
        sources.append(Source(attention.score.prepare(keys), values, mask))
    return sources


@fast_path(Encoder.states_at)
def _states_at(encoder: Encoder, x: Tensor, mask: Tensor, wanted: Tensor) -> Any:
    """The top block works on the `wanted` positions alone. The others serve it only as keys and values."""
    if not (_is_encoder(encoder) and not encoder.causal and _can_run_packed(encoder)):
        return NotImplemented
    *lower, top = encoder.blocks
    layer, mixer = top.mixing, top.mixing.mixer
    if mixer.positions or mixer.window or not all_built_in(mixer):  # These would notice that queries are missing.
        return NotImplemented
    packing, chosen = Packing(mask, for_products=True), Packing(wanted, for_products=True)
    x = encoder.project(packing.pack(x))
    for block in lower:
        x, _ = _packed_block(block, x, mask, None, None, packing)
    normed = _norm(layer.before, x)
    keys, values = (packing.unpack(linear(project, normed)) for project in (mixer.key, mixer.value))
    x = chosen.pack(packing.unpack(x)[:, : wanted.size(1)])
    contexts, _ = mixer.mix(chosen.unpack(linear(mixer.query, _norm(layer.before, x))), keys, values, mask, None)
    x = _add(layer, x, linear(mixer.output, chosen.pack(contexts)))
    return encoder.norm(chosen.unpack(_feed_forward(top.feed_forward, x)))
