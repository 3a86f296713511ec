"""Attention in one fused kernel, and over the caches that a beam's hypotheses share."""

from contextlib import nullcontext
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from framework.nn.attention import Attention, Memory
from framework.nn.dispatch import Exactly, fast_path
from framework.nn.dropout import Dropout
from framework.nn.fast.beam_cache import BeamCache, SharedSource
from framework.nn.scores import Bilinear, Dot, ScaledDot

_is_dot_product, _is_dropout = Exactly(Dot, ScaledDot, Bilinear), Exactly(Dropout)
_PLAIN = Attention.show, Attention.visible
# cuDNN's kernel, the default on recent GPUs, plans anew for each shape, and batches of text have hundreds.
_WITHOUT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@fast_path(Attention.attend)
def _share_source(attention: Attention, queries: Tensor, memory: Any, causal: bool = False, bias: Any = None) -> Any:
    """The hypotheses that share a row of memory become that row's queries."""
    if not isinstance(memory, SharedSource):
        return NotImplemented
    batch, _, time, _ = queries.shape
    rows = memory.readers.unpack(queries.transpose(1, 2).flatten(2).flatten(0, 1))
    contexts = attention.attend(attention.split(rows.reshape(len(memory.keys), -1, rows.size(-1))), Memory(*memory))
    return memory.readers.pack(contexts).reshape(batch, time, -1)


@fast_path(Attention.attend, compilable=True)
def _fuse(attention: Attention, queries: Tensor, memory: Any, causal: bool = False, bias: Any = None) -> Any:
    if attention.observer or (type(attention).show, type(attention).visible) != _PLAIN:
        return NotImplemented
    if not (_is_dot_product(attention.score) and _is_dropout(attention.dropout)):
        return NotImplemented
    rate = attention.dropout.rate if attention.dropout.training else 0.0
    if rate and not queries.is_cuda:  # The CPU's kernel has no dropout, and Apple's fails at it in a frozen layer.
        return NotImplemented
    scale, time, grouped = cast(Dot, attention.score).scale, queries.size(2), attention.key_heads != attention.heads
    if isinstance(memory, BeamCache) and time == 1 and bias is None and not attention.window and not grouped:
        return memory.attend(queries, scale).transpose(1, 2).flatten(2)
    keys, values, mask = memory
    if mask is not None and mask.is_cpu and not torch.compiler.is_compiling() and mask.all():
        mask = None
    triangular = causal and mask is None and bias is None and not attention.window and time == keys.size(2)
    all_behind = time == 1 and not attention.window
    visible = None if triangular else attention.visible(queries, keys, mask, causal and not all_behind)
    if grouped and time > 1 and not queries.is_cpu:
        # Of a GPU's fused kernels only one takes grouped heads, and not in float32 or with a mask. torch would fall
        # back to holding every query's weight for every key. Copies of the key heads are only as large as the queries.
        keys, values = (part.repeat_interleave(attention.heads // attention.key_heads, 1) for part in (keys, values))
        grouped = False
    in_full = queries.is_cpu and torch.is_autocast_enabled("cpu")  # Its bfloat16 kernel compiles anew for each shape.
    if in_full:
        queries, keys, values = queries.float(), keys.float(), values.float()
    if bias is not None:
        bias = bias.to(queries.dtype).unsqueeze(0)
        visible = bias if visible is None else torch.where(visible, bias, -torch.inf)
    precision = torch.autocast("cpu", enabled=False) if in_full else nullcontext()
    with precision, sdpa_kernel(_WITHOUT_CUDNN) if queries.is_cuda else nullcontext():
        contexts = F.scaled_dot_product_attention(
            queries, keys, values, visible, rate, is_causal=bool(triangular), scale=scale, enable_gqa=grouped
        )
    return contexts.transpose(1, 2).flatten(2)
