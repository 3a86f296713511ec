"""What data preparation tells a model about a series."""

from collections.abc import Sequence
from dataclasses import dataclass

from framework.core.messages import counted


@dataclass(frozen=True)
class SeriesInput:
    """Windows to forecast from or, with no horizon, whole series."""

    lookback: int  # The most steps that the encoder reads.
    columns: int  # The numbers in each of those steps.
    horizon: int = 0
    targets: int = 0
    ahead: int = 0  # The numbers that are known of each future step.
    season: int = 1
    calendar: Sequence[str] = ()

    def __str__(self) -> str:
        if not self.horizon:
            return f"{counted(self.columns, 'column')}, and at most {counted(self.lookback, 'step')}"
        season = f", season {self.season:,}" * (self.season > 1)
        calendar = f", calendar {', '.join(self.calendar)}" * bool(self.calendar)
        return (
            f"{counted(self.targets, 'target')}, lookback {self.lookback:,}, horizon {self.horizon:,}{season}{calendar}"
        )
