"""The days and hours of a week that a series has steps in, written as `Mon Tue 09:00-11:00 14:00-17:00; Sat`.

Both ends of a stretch are steps. Days with no stretch after them have all hours.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_DAY = 86_400
_CHANCE = 0.01  # A time counts as closed if gaps at random would leave it empty less often than this.


def _seconds(times: pd.DatetimeIndex) -> np.ndarray:
    return np.asarray((times - times.normalize()).total_seconds())


def _stretches(hours: str) -> list[tuple[int, float, float]]:
    """Each weekday with the first and the last second of one of its stretches."""
    found = []
    for words in map(str.split, hours.split(";")):
        days = [_DAYS.index(word) for word in words if word.isalpha()]
        clocks = [word.split("-") for word in words if not word.isalpha()] or [["00:00", "23:59:59.999"]]
        if not days:
            raise ValueError(hours)
        for start, end in (map(_second_of, pair) for pair in clocks):
            found += [(day, start, end) for day in days]
    return found


def _second_of(clock: str) -> float:
    return sum(float(part) * unit for part, unit in zip(clock.split(":"), (3600, 60, 1), strict=False))


def is_open(times: pd.DatetimeIndex, hours: str) -> np.ndarray:
    """Whether each time lies within the hours."""
    days, seconds = times.day_of_week, _seconds(times)
    return np.any([(days == day) & (start <= seconds) & (seconds <= end) for day, start, end in _stretches(hours)], 0)


def daily_steps(hours: str, step: float) -> list[int]:
    """How many steps of so many seconds each open day has."""
    counts = np.zeros(7, int)
    for day, start, end in _stretches(hours):
        counts[day] += (end - start) // step + 1
    return counts[counts > 0].tolist()


def find(series: Sequence[pd.DatetimeIndex], step: float) -> str:
    """The hours of some sorted series whose step divides a day; empty if they are never closed."""
    times = pd.DatetimeIndex(np.unique(np.concatenate([one.to_numpy() for one in series])))
    seconds, per_day = _seconds(times), round(_DAY / step)
    phase = seconds[0] % step
    if step < 60 or np.any(seconds % step != phase) or (times[-1] - times[0]).total_seconds() > 200 * step * len(times):
        return ""

    def tally(some: pd.DatetimeIndex) -> np.ndarray:
        """How often each step of each weekday occurs."""
        slots = some.day_of_week * per_day + (_seconds(some) // step).astype(int)
        return np.bincount(slots, minlength=7 * per_day).reshape(7, per_day)

    seen, due = tally(times), tally(pd.date_range(times[0], times[-1], freq=pd.Timedelta(seconds=step)))
    missing = 1 - seen.sum() / due[seen > 0].sum()

    def never(found: np.ndarray, occasions: np.ndarray) -> np.ndarray:
        return (found == 0) & (occasions > 1) & (found.size * missing**occasions < _CHANCE)

    closed = never(seen, due) | never(seen.sum(0), due.sum(0)) | never(seen.sum(1), due.max(1))[:, None]
    if closed.any() and seen[5:].sum() == 0 and due[5:].all():  # One empty weekend is enough beside closed nights.
        closed[5:] = True
    return _written(~closed, phase, step) if closed.any() else ""


def _written(is_step: np.ndarray, phase: float, step: float) -> str:
    """From (weekday, step of the day). Days with the same hours stand together."""
    days: dict[str, list[str]] = {}
    for day, steps in zip(_DAYS, is_step, strict=True):
        edges = np.flatnonzero(np.diff(steps, prepend=False, append=False)).reshape(-1, 2) - [0, 1]
        stretches = "".join(f" {_clock(first)}-{_clock(last)}" for first, last in phase + edges * step)
        if stretches:
            days.setdefault("" if steps.all() else stretches, []).append(day)
    return "; ".join(" ".join(names) + stretches for stretches, names in days.items())


def _clock(second: float) -> str:
    return f"{second // 3600:02.0f}:{second // 60 % 60:02.0f}:{second % 60:02.0f}".removesuffix(":00")
