"""Which precision a device trains in."""

import torch

from framework.core.messages import notice
from framework.nn.torch_private import cpu_has_bfloat16

_PRECISIONS = {"32": "32-true", "16": "16-mixed", "bf16": "bf16-mixed"}


def mixed_precisions(device: str) -> list[str]:
    """The mixed precisions that a kind of device computes natively, best first."""
    if device == "cuda":
        return ["bf16-mixed"] * torch.cuda.is_bf16_supported(including_emulation=False) + ["16-mixed"]
    if device == "cpu":
        return ["bf16-mixed"] * cpu_has_bfloat16()
    return ["16-mixed"] * (device == "mps")


def choose_precision(wanted: str | int, device: str) -> str:
    """Emulated half precision can be 80 times slower than float32, so it is never used."""
    name, native = _PRECISIONS.get(str(wanted), str(wanted)), mixed_precisions(device)
    if name == "auto":
        return native[0] if device == "cuda" else "32-true"
    if name != "32-true" and name not in native:
        notice(f"trainer.precision={wanted}: this {device} lacks it, so training is in 32-true.")
        return "32-true"
    return name
