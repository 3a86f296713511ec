"""Telling that memory has run out."""

import torch


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a class for that on CUDA. On a CPU and on MPS, only the wording of a RuntimeError tells."""
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and any(words in str(error) for words in ("out of memory", "can't allocate"))


def memory_advice(error: BaseException) -> str:
    """What to tell the user of such an error."""
    cause = f"{type(error).__name__}: {error}"
    return f"Out of memory. Lower data.batch_size, data.max_length or the model's width. ({cause})"
