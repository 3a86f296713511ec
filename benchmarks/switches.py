"""A switch for each fast path, which turns that one off and leaves all others on."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import torch

from framework.decoding import tensors
from framework.models.assemblies import EncoderModel
from framework.nn import Cell, Head
from framework.nn.attention import Attention
from framework.nn.dropout import Dropout
from framework.nn.experts import Experts
from framework.nn.fast import attention, beam_cache, compiled, stack
from framework.nn.fast.linear import linear
from framework.nn.fast.packing import UNPACKED
from framework.nn.mixers.min_gru import MinGRU
from framework.nn.mixers.recurrent import RecurrentMixer
from framework.nn.mixers.slstm import SLSTM
from framework.nn.positions import RotaryPositions
from framework.nn.stack import Stack, TransformerDecoder

Switch = Callable[[], AbstractContextManager[Any]]


def _plain(definition: Any, only: Callable[..., Any] | None = None) -> Switch:
    """Withdraw the fast paths of a definition, or `only` one of them."""

    @contextmanager
    def switch() -> Iterator[None]:
        offered = list(definition.fast_paths)
        definition.fast_paths[:] = [entry for entry in offered if only and entry[0] is not only]
        try:
            yield
        finally:
            definition.fast_paths[:] = offered

    return switch


def _replaced(module: Any, name: str, value: Any) -> Switch:
    return partial(patch.object, module, name, value)


@contextmanager
def _unpacked() -> Iterator[None]:
    with _plain(Stack.run)(), _plain(TransformerDecoder.remember)():
        yield


SWITCHES: dict[str, Switch] = {
    "whole sequences": _plain(Cell.run),
    "merged products": _replaced(compiled, "_compiled", cache(lambda _: torch.compile(compiled._steps))),
    "chunks": _plain(RecurrentMixer.scan),
    "parallel scan": _plain(MinGRU.scan),
    "sLSTM loop": _plain(SLSTM.scan),
    "fused attention": _plain(Attention.attend, attention._fuse),
    "packed stack": _unpacked,
    "last block": _plain(EncoderModel.encode_for),
    "RMSNorm": _replaced(stack, "rms_norm", lambda norm, x: norm(x)),
    "rotary": _plain(RotaryPositions.rotate),
    "joined projections": _replaced(stack, "linears", lambda layers, x: [linear(layer, x) for layer in layers]),
    "fused loss": _plain(Head.loss),
    "dropout": _plain(Dropout.drop),
    "chosen experts": _plain(Experts.combine),
    "shared source": _replaced(beam_cache, "Source", type("NoSource", (), {})),
    "cache in place": _replaced(beam_cache, "_can_stay", lambda _: False),
    "hopeless beams": _replaced(tensors, "Packing", lambda _: UNPACKED),
}
