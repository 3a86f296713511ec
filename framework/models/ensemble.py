"""Several models as one."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from framework.core.inputs import member_inputs
from framework.nn import Batch, Encoding


class Ensemble(nn.Module):
    """The weighted mean of its members' outputs. The first member stands for all where a vector is asked for."""

    def __init__(self, members: Sequence[nn.Module], shares: Sequence[float]) -> None:
        super().__init__()
        self.members: Any = nn.ModuleList(members)
        self.shares = list(shares)

    def encode(self, batch: Batch) -> Encoding:
        """The first member's states and summary."""
        return self.members[0].encode(batch)

    def forward(self, batch: Batch) -> Tensor:
        outputs = [member(member_inputs(batch, number)) for number, member in enumerate(self.members)]
        return sum(
            (share * output for share, output in zip(self.shares, outputs, strict=True)), outputs[0].new_zeros(())
        )
