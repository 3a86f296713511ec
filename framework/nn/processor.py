"""Which library multiplies matrices on this processor; `fast/products.py` says why it matters."""

from functools import cache

import torch


@cache
def _mkl_holds_back() -> bool:
    processor = torch.cpu.get_capabilities()
    libraries = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    return bool(libraries and processor.get("avx512_f") and "AMD" in processor.get("cpu_name", ""))


def onednn_in_float32() -> bool:
    """Whether large float32 products go to oneDNN. The processor's features decide, so that a run repeats."""
    return bool(_mkl_holds_back() and torch.backends.mkldnn.enabled)
