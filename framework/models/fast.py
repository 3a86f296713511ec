"""The assemblies' fast paths; see `nn/dispatch.py`."""

from typing import Any

from torch import Tensor

from framework.models.assemblies import EncoderModel, Generator
from framework.nn import Batch, Encoding, Head
from framework.nn.dispatch import Exactly, all_built_in, fast_path
from framework.nn.fast.beam_cache import select_rows
from framework.nn.heads import PooledHead

_is_encoder_model, _is_pooled_head = Exactly(EncoderModel), Exactly(PooledHead)


@fast_path(EncoderModel.encode_for)
def _encode_for(model: EncoderModel, head: Head | None, batch: Batch, places: Tensor | None = None) -> Any:
    """In training the encoder may skip the positions that nothing reads. Outside it, all are kept for inspection."""
    if not (model.training and _is_encoder_model(model) and (head is None or _reads_first_only(head))):
        return NotImplemented
    x, mask = model.embedding(batch)
    wanted = mask.new_zeros(len(mask), 1 if places is None else mask.size(1))
    if places is not None:
        wanted.view(-1)[places] = True
    wanted[:, 0] = True
    states = model.encoder.states_at(x, mask, wanted)
    return Encoding(states, wanted, states[:, 0])


def _reads_first_only(head: Head) -> bool:
    # A subclass inherits the pooled head's word for it, and may read more.
    return head.reads_first_only and (_is_pooled_head(head) or not isinstance(head, PooledHead))


@fast_path(Generator.row_selector)
def _row_selector(model: Generator) -> Any:
    return select_rows if all_built_in(model) else NotImplemented
