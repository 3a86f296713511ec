"""What a language model keeps of a text that outgrows its context. Tokens are (batch, time), tensors or arrays."""

from typing import Any


def last_in_context(prompts: Any, context: int | None) -> Any:
    """As much of the prompts' end as leaves room for one more token."""
    return prompts[:, max(0, prompts.shape[1] - context + 1) :] if context else prompts


def past_to_keep(tokens: Any, context: int | None) -> Any:
    """Cached keys belong to their positions, so a full window is read again without its first quarter.

    None while there is room.
    """
    return tokens[:, max(1, context // 4) :] if context and tokens.shape[1] >= context else None
