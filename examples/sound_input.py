"""A kind of input of one's own: seqlab train model=gru data=tones plugins=[examples/sound_input.py]"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from framework import register
from framework.data import Example, Reader
from framework.data.fields import InputField
from framework.nn import Batch, Embedding

FRAME = 16  # Samples in one time step.


@register("data", "tones")
@dataclass(eq=False, kw_only=True)
class Tones(Reader):
    """Short low and high tones."""

    gives, generated = "sound", True

    def generate(self) -> Iterator[Example]:
        rng = np.random.default_rng(0)
        for pitch in rng.uniform(0.1, 1.1, 400):
            yield Example(
                value=np.sin(pitch * np.arange(rng.integers(40, 99))), target="high" if pitch > 0.6 else "low"
            )


@register("input", "sound")
class Sound(InputField):
    """Samples, cut to whole frames."""

    def describe(self) -> int:
        return FRAME

    def encode(self, example: Example) -> dict[str, np.ndarray]:
        frames = len(example.value) // FRAME
        return {"samples": np.asarray(example.value[: frames * FRAME], np.float32), "real": np.ones(frames, np.uint8)}


@register("embedding", "spectrum")
class Spectrum(Embedding):
    """The strength of each frequency in each frame."""

    reads = "sound"

    def __init__(self, frame: int, needs_positions: bool) -> None:
        super().__init__()
        self.frame, self.output_width = frame, frame // 2 + 1

    def forward(self, batch: Batch, offset: int = 0) -> tuple[Tensor, Tensor]:
        return torch.fft.rfft(batch["samples"].unflatten(1, (-1, self.frame))).abs(), batch["real"].bool()
