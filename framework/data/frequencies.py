"""The time between the steps of a series: finding it, counting in it, and the season that goes with it."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from framework.data import opening_hours

# The time between two steps. A number, a frequency of pandas, `2 months` on one day of the month, `1 months on day 30`
# (or the month's last, if it is shorter), or one of pandas within opening hours, as in `h on Mon Tue 09:00-16:00`.
Frequency = str | float

_DAY = 86_400.0
_MONTH = 30.44 * _DAY


def _offset(frequency: str) -> pd.DateOffset:
    """The step, whatever the opening hours."""
    step, _, days = frequency.partition(" on ")
    count, _, unit = step.partition(" ")
    if unit == "months":
        return pd.DateOffset(months=int(count), **({"day": int(days.removeprefix("day "))} if days else {}))
    return to_offset(step)


def hours_of(frequency: Frequency) -> str:
    """Its opening hours; empty if it has none."""
    return "" if "months" in str(frequency) else str(frequency).partition(" on ")[2]


def _open(times: pd.DatetimeIndex, frequency: str) -> pd.DatetimeIndex:
    """Those of some times that are within the frequency's opening hours."""
    return times[opening_hours.is_open(times, hours)] if (hours := hours_of(frequency)) else times


def grid(start: pd.Timestamp | float, frequency: Frequency, steps: int) -> pd.Index:
    """So many steps from `start` on, or back from it if `steps` is negative."""
    if not isinstance(frequency, str):
        return pd.Index(start + frequency * (np.arange(steps) if steps > 0 else np.arange(steps, 0) + 1))
    periods = abs(steps)
    if counts := _daily_steps(frequency):  # Enough whole weeks.
        periods = math.ceil(periods / sum(counts)) * round(7 * _DAY / duration(frequency))
    if steps > 0:
        return _open_range(start, None, periods, frequency)[:steps]
    return _open_range(None, start, periods, frequency)[steps:]


@lru_cache(32)  # pandas counts months one by one, and the series of a file mostly share their times.
def _open_range(start: pd.Timestamp | None, end: pd.Timestamp | None, periods: int | None, frequency: str) -> pd.Index:
    return _open(pd.date_range(start, end, periods, _offset(frequency)), frequency)


def _daily_steps(frequency: Frequency) -> list[int]:
    """For a frequency with opening hours, how many steps each open day of the week has."""
    return opening_hours.daily_steps(hours, duration(frequency)) if (hours := hours_of(frequency)) else []


def duration(frequency: Frequency) -> float:
    """The usual length of a step: in seconds, or in the unit of times that are numbers."""
    if not isinstance(frequency, str):
        return frequency
    return float(np.median(_intervals(pd.date_range("2001-01-01", periods=6, freq=_offset(frequency)))))


def _mean_duration(frequency: Frequency) -> float:
    """The same with closed hours and days shared out among the steps."""
    counts = _daily_steps(frequency)
    return 7 * _DAY / sum(counts) if counts else duration(frequency)


def is_valid(frequency: str) -> bool:
    """Whether this is a frequency that moves forward."""
    try:
        return _mean_duration(frequency) > 0
    except ValueError:
        return False


def _intervals(times: pd.Index) -> np.ndarray:
    gaps = np.diff(times.to_numpy())
    return gaps / np.timedelta64(1, "s") if gaps.dtype.kind == "m" else gaps


def span(times: pd.Index, frequency: Frequency) -> float:
    """About how many steps lie between the first time and the last."""
    return float(_intervals(times[[0, -1]])[0] / _mean_duration(frequency))


def places(times: pd.Index, frequency: Frequency) -> np.ndarray:
    """The step of each of some sorted times, from 0; -1 for one that lies between two steps."""
    if not isinstance(frequency, str):
        exact = (times.to_numpy() - times[0]) / frequency
        return np.where(abs(exact - exact.round()) < 0.1, exact.round(), -1).astype(int)
    return _open_range(times[0], times[-1], None, frequency).get_indexer(times)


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
        count, day = max(1, round(usual / _MONTH)), max(times.day.max() for times in series)
        same_day = f" months on day {day}" if day > 28 else " months"
        monthly = [f"{count}{unit}" for unit in ("MS", "ME", same_day, "BMS", "BME")]
        return [*monthly, f"{round(np.median(intervals) / _DAY)}D"]  # The last is for steps of four weeks.
    if usual == _DAY and intervals.max() > _DAY and _is_working_week(series):
        return ["B"]
    step = to_offset(pd.Timedelta(seconds=usual)).freqstr if usual % _DAY else f"{usual / _DAY:.0f}D"
    if _DAY % usual == 0:
        return [f"{step} on {hours}" if (hours := opening_hours.find(series, usual)) else step]
    if _DAY < usual < 7 * _DAY and (days := opening_hours.find(series, _DAY)):  # Such as three days in a week.
        return [step, f"1D on {days}"]
    return [step, "SMS", "SME"] if 13 <= usual / _DAY <= 17 else [step]


def _is_working_week(series: Sequence[pd.Index]) -> bool:
    """Whether no time is on a weekend, and no other day is left out week after week."""
    if any(times.day_of_week.max() > 4 for times in series):
        return False
    return opening_hours.find(series, _DAY) in ("", "Mon Tue Wed Thu Fri")


def season_of(frequency: Frequency) -> int | None:
    """The steps in a day, a week or a year, whichever is the shortest to hold several."""
    if not isinstance(frequency, str):
        return None
    if frequency == "B":
        return 5
    if daily := _daily_steps(frequency):
        return daily[0] if min(daily) == max(daily) > 1 else sum(daily)
    counts = (period / duration(frequency) for period in (_DAY, 7 * _DAY, 365.25 * _DAY))
    return next((round(count) for count in counts if count > 1.9), None)


def calendar_of(frequency: Frequency, steps: int) -> list[str]:
    """The parts of a date that change from step to step, and come round at least twice in so many steps."""
    if not isinstance(frequency, str):
        return []
    step, length = duration(frequency), steps * _mean_duration(frequency)
    periods = {"hour": _DAY, "weekday": 7 * _DAY, "month": 365 * _DAY}
    return [name for name, period in periods.items() if 1.9 * step < period <= length / 2]
