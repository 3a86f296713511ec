"""One time series, as a reader gives it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

    from framework.data.frequencies import Frequency


@dataclass(frozen=True)
class Series:
    """Evenly spaced steps, from the oldest on."""

    values: np.ndarray  # (step, column): the targets, the past columns and the known ones. NaN is missing.
    times: pd.Index  # Dates or numbers.
    frequency: Frequency = 1
    id: str | None = None
    zone: str = ""  # The times' offset from UTC, as in +08:00.
    first: int = 0  # The steps before this one are only history: they are neither learned nor scored.

    def __len__(self) -> int:
        return len(self.values)

    def until(self, end: int, first: int = 0) -> Series:
        """The steps before `end`."""
        return replace(self, values=self.values[:end], times=self.times[:end], first=first)

    def continued(self, steps: int) -> Series:
        """With so many further steps, whose values are missing."""
        from framework.data.frequencies import grid

        values = np.pad(self.values, ((0, steps), (0, 0)), constant_values=np.nan)
        return replace(self, values=values, times=grid(self.times[0], self.frequency, len(values)))

    def written_times(self) -> list[Any]:
        """Numbers, or dates in ISO 8601."""
        if self.times.dtype.kind != "M":
            return [int(time) if time == int(time) else round(time, 10) for time in self.times.tolist()]
        whole_days = (self.times == self.times.normalize()).all()
        return [time if whole_days else time + self.zone for time in self.times.astype(str)]

    def period(self) -> list[Any]:
        """The first time that is not just history, and the last."""
        return replace(self, times=self.times[[self.first, -1]]).written_times()

    def __str__(self) -> str:
        start, end = self.period()
        return f"{'' if self.id is None else f'{self.id}: '}{len(self) - self.first:,} steps, {start} to {end}"
