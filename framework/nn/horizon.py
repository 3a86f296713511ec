"""The head that forecasts."""

from typing import Literal

import torch
from torch import Tensor, nn

from framework.core.options import Count, Rate
from framework.core.registry import register
from framework.core.series_input import SeriesInput
from framework.nn.contracts import Encoding, Head
from framework.nn.dropout import Dropout


def _silent(inputs: int, outputs: int) -> nn.Linear:
    """A layer that starts at zero, so that the first forecast is the window's level."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


@register("head", "horizon")
class HorizonHead(Head):
    """Forecasts all steps at once from the encoder's states, and adds the effect of what is known of each step.

    Options:
        pooling: The encoder's own `summary`, or `flatten` for all its states side by side.
        shortcut: Add a linear forecast from the window itself, so that the encoder learns what that misses.
        hidden: The width of a layer on the known columns and the calendar; null makes their effect linear.
        dropout: Applied before the output.
    """

    predicts = "horizon"

    def __init__(
        self,
        input_width: int,
        series: SeriesInput,
        positions: int,
        *,
        pooling: Literal["summary", "flatten"] = "summary",
        shortcut: bool = True,
        hidden: Count | None = 32,
        dropout: Rate = 0.1,
    ) -> None:
        super().__init__()
        self.flatten, self.targets = pooling == "flatten", series.targets
        self.dropout = Dropout(dropout)
        self.output = _silent(input_width * (positions if self.flatten else 1), series.horizon)
        self.shortcut = _silent(series.lookback * series.columns, series.horizon) if shortcut else None
        self.known = None
        if series.ahead:
            below = [nn.Linear(series.ahead, hidden), nn.GELU()] if hidden else []
            self.known = nn.Sequential(*below, _silent(hidden or series.ahead, series.targets))

    def forward(self, encoding: Encoding, windows: Tensor, ahead: Tensor) -> Tensor:
        """(batch, horizon, target). The encoding and the windows have a row for each target of each example."""
        forecast = self.output(self.dropout(encoding.states.flatten(1) if self.flatten else encoding.summary))
        if self.shortcut is not None:
            forecast = forecast + self.shortcut(windows.flatten(1))
        forecast = torch.unflatten(forecast, 0, (-1, self.targets)).transpose(1, 2)
        return forecast if self.known is None else forecast + self.known(ahead)
