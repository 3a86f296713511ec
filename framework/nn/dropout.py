"""Dropout (Srivastava et al., 2014)."""

from torch import Tensor, nn
from torch.nn import functional as F

from framework.nn.dispatch import has_fast_path


class Dropout(nn.Module):
    """Zero each element with probability `rate` in training, and scale the rest up to keep the mean."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        return self.drop(x) if self.training and self.rate else x

    @has_fast_path
    def drop(self, x: Tensor) -> Tensor:
        """What it does in training."""
        return F.dropout(x, self.rate)
