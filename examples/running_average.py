"""A mixer of one's own: seqlab train model=stack mixer=average plugins=[examples/running_average.py]"""

import torch
from torch import Tensor, nn

from framework import register
from framework.nn import Mixer


@register("mixer", "average")
class RunningAverage(Mixer):
    """An average of the inputs so far, in which each channel forgets at a learned rate of its own.

    Options:
        slowest: The share of its average that the slowest channel keeps at each step, at the start.
    """

    def __init__(self, width: int, *, slowest: float = 0.95) -> None:
        super().__init__()
        self.keep = nn.Parameter(torch.linspace(0.1, slowest, width).logit())
        self.value, self.output = nn.Linear(width, width), nn.Linear(width, width)

    def initial_state(self, batch_size: int) -> Tensor:
        return self.keep.new_zeros(batch_size, len(self.keep))

    def forward(self, x: Tensor, mask: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        keep, averages = self.keep.sigmoid(), []
        for value in self.value(x).unbind(1):
            state = keep * state + (1 - keep) * value
            averages.append(state)
        return self.output(torch.stack(averages, 1)), state
