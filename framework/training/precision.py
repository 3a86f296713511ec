"""Which precision a device trains in."""

import torch

from framework.core.messages import notice
from framework.nn.torch_private import cpu_has_bfloat16

_PRECISIONS = {"32": "32-true", "16": "16-mixed", "bf16": "bf16-mixed"}
# Of a forward pass. On a CPU, a step of 40 million took 1.4 times as long in bfloat16, and one of 900 million 0.8.
LEAST_OPERATIONS = 500_000_000


def mixed_precisions(device: str) -> list[str]:
    """The mixed precisions that a kind of device computes natively. One that is not known here is taken on trust."""
    if device == "cuda":
        return ["bf16-mixed", "16-mixed"] if torch.cuda.is_bf16_supported(including_emulation=False) else ["16-mixed"]
    if device == "cpu":
        return ["bf16-mixed"] if cpu_has_bfloat16() else []
    if device == "mps":
        return ["16-mixed"]
    # Lightning's strategies for XLA have no mixed precision.
    return ["bf16-mixed", "16-mixed"] if device != "xla" and torch.amp.is_autocast_available(device) else []


def automatic_precision(device: str) -> str:
    """Never float16. Its numbers end at 65,504, and nothing at the start of a run shows that it will stay below."""
    return "bf16-mixed" if device in ("cuda", "cpu") and "bf16-mixed" in mixed_precisions(device) else "32-true"


def choose_precision(wanted: str | int, device: str) -> str:
    """Emulated half precision can be 80 times slower than float32, so it is never used."""
    name = _PRECISIONS.get(str(wanted), str(wanted))
    if name == "auto":
        return automatic_precision(device)
    if name != "32-true" and name not in mixed_precisions(device):
        notice(f"trainer.precision={wanted}: this {device} lacks it, so training is in 32-true.")
        return "32-true"
    return name
