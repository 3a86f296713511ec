"""The time between the steps of a series: finding it, counting in it, and the season that goes with it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

# The time between two steps: a frequency of pandas, `N months` on one day of the month, or a number.
Frequency = str | float

_DAY = 86_400.0
_MONTH = 30.44 * _DAY


def _offset(frequency: str) -> pd.DateOffset:
    count, _, unit = frequency.partition(" ")
    return pd.DateOffset(months=int(count)) if unit == "months" else to_offset(frequency)


def grid(start: pd.Timestamp | float, frequency: Frequency, steps: int) -> pd.Index:
    """So many evenly spaced times from `start` on, or back from it if `steps` is negative."""
    if not isinstance(frequency, str):
        return pd.Index(start + frequency * (np.arange(steps) if steps > 0 else np.arange(steps, 0) + 1))
    return pd.date_range(**{"start" if steps > 0 else "end": start}, periods=abs(steps), freq=_offset(frequency))


def duration(frequency: Frequency) -> float:
    """The usual length of a step: in seconds, or in the unit of times that are numbers."""
    if not isinstance(frequency, str):
        return frequency
    return float(np.median(_intervals(grid(pd.Timestamp("2001-01-01"), frequency, 6))))


def _intervals(times: pd.Index) -> np.ndarray:
    gaps = np.diff(times.to_numpy())
    return gaps / np.timedelta64(1, "s") if gaps.dtype.kind == "m" else gaps


def span(times: pd.Index, frequency: Frequency) -> float:
    """About how many steps lie between the first time and the last."""
    return float(_intervals(times[[0, -1]])[0] / duration(frequency))


def places(times: pd.Index, frequency: Frequency) -> np.ndarray:
    """The step of each of some sorted times, from 0; -1 for one that lies between two steps."""
    if not isinstance(frequency, str):
        exact = (times.to_numpy() - times[0]) / frequency
        return np.where(abs(exact - exact.round()) < 0.1, exact.round(), -1).astype(int)
    return pd.date_range(times[0], times[-1], freq=_offset(frequency)).get_indexer(times)


def candidates(series: Sequence[pd.Index]) -> list[Frequency]:
    """The frequencies that fit the commonest interval between sorted times, the likeliest first."""
    intervals = np.concatenate([_intervals(times) for times in series])
    if not len(intervals):
        return []
    if series[0].dtype.kind != "M":
        usual = pd.Series(intervals).round(9).mode()[0]
        return [float(f"{intervals[abs(intervals - usual) < 0.1 * usual].mean():.12g}")]
    months = np.round(intervals / _MONTH)
    whole_months = (months > 0) & (abs(intervals - months * _MONTH) < 4 * _DAY)
    usual = pd.Series(np.where(whole_months, months * _MONTH, intervals)).mode()[0]
    if whole_months.mean() > 0.5:
        count = max(1, round(usual / _MONTH))
        monthly = [f"{count}{unit}" for unit in ("MS", "ME", " months", "BMS", "BME")]
        return [*monthly, f"{round(np.median(intervals) / _DAY)}D"]  # The last is for steps of four weeks.
    if usual % _DAY:
        return [to_offset(pd.Timedelta(seconds=usual)).freqstr]
    if usual == _DAY and intervals.max() > _DAY and all(times.dayofweek.max() < 5 for times in series):
        return ["B"]
    days = f"{usual / _DAY:.0f}D"
    return [days, "SMS", "SME"] if 13 <= usual / _DAY <= 17 else [days]


def season_of(frequency: Frequency) -> int | None:
    """The steps in a day, a week or a year, whichever is the shortest to hold several."""
    if not isinstance(frequency, str):
        return None
    if frequency == "B":
        return 5
    counts = (period / duration(frequency) for period in (_DAY, 7 * _DAY, 365.25 * _DAY))
    return next((round(count) for count in counts if count > 1.9), None)


def calendar_of(frequency: Frequency, steps: int) -> list[str]:
    """The parts of a date that change from step to step, and come round at least twice in so many steps."""
    if not isinstance(frequency, str):
        return []
    step = duration(frequency)
    periods = {"hour": _DAY, "weekday": 7 * _DAY, "month": 365 * _DAY}
    return [name for name, period in periods.items() if 1.9 * step < period <= steps * step / 2]
