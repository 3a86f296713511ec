"""An encoder that forecasts."""

import torch
from torch import Tensor

from framework.models.assemblies import EncoderModel
from framework.nn import Batch, Embedding, Encoder, Encoding, Head


class Forecaster(EncoderModel):
    """Reads each target on its own, beside the other columns, and all targets with the same weights."""

    def __init__(self, embedding: Embedding, encoder: Encoder, head: Head, targets: int) -> None:
        super().__init__(embedding, encoder, head)
        self.targets = targets

    def windows(self, batch: Batch) -> Tensor:
        """(batch, step, targets + others) to (batch * targets, step, 1 + others)."""
        own, others = batch["series"][..., : self.targets], batch["series"][..., self.targets :]
        own = own.transpose(1, 2).flatten(0, 1).unsqueeze(-1)
        return torch.cat([own, others.repeat_interleave(self.targets, 0)], -1)

    def encode(self, batch: Batch) -> Encoding:
        windows = self.windows(batch)
        steps = torch.full(windows.shape[:1], windows.size(1), device=windows.device)
        return super().encode({"series": windows, "steps": steps})

    def forward(self, batch: Batch) -> Tensor:
        """(batch, horizon, target), relative to each window's level and scale."""
        return self.head(self.encode(batch), self.windows(batch), batch["ahead"])
