"""Which library multiplies matrices on this processor; `fast/products.py` says why it matters."""

from functools import cache

import torch

MKL_ON_AMD = bool(torch.backends.mkl.is_available() and "AMD" in torch.cpu.get_capabilities().get("cpu_name", ""))


@cache
def _mkl_holds_back() -> bool:
    return bool(MKL_ON_AMD and torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx512_f"))


def onednn_in_float32() -> bool:
    """Whether large float32 products go to oneDNN. The processor's features decide, so that a run repeats."""
    return bool(_mkl_holds_back() and torch.backends.mkldnn.enabled)
