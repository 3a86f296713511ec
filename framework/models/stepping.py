"""Whether a model can go on from a cache, or must read all earlier tokens again at each step."""

import torch
from torch import nn

from framework.core.messages import notice
from framework.core.registry import is_built_in
from framework.nn.attention import Attention


def can_cache(stack: nn.Module) -> bool:
    """A score is not told where its queries and keys stand. One that counts them is right only in a whole pass."""
    for attention in stack.modules():
        if isinstance(attention, Attention) and not is_built_in(type(attention.score)) and _counts_positions(attention):
            if not vars(stack).get("_told_of_rereading"):
                vars(stack)["_told_of_rereading"] = True
                notice(
                    f"The score {type(attention.score).__name__} depends on positions, so each generated token reads "
                    "all earlier ones again. Written as AttentionPositions, it would use the cache and be faster."
                )
            return False
    return True


@torch.no_grad()
def _counts_positions(attention: Attention) -> bool:
    like, score = next(attention.parameters(), torch.zeros(())), attention.score
    random = torch.randn(2, 1, attention.key_heads, 3, attention.head_width, generator=torch.Generator().manual_seed(0))
    queries, keys = random.to(like.device, like.dtype)
    stepped = score(queries[:, :, -1:], torch.cat([score.prepare(key) for key in keys.split(1, 2)], 2))
    return not torch.allclose(stepped, score(queries, score.prepare(keys))[:, :, -1:], rtol=1e-4, atol=1e-5)
