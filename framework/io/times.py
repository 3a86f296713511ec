"""A column of times as people spell them. pandas parses them, once nothing is left for it to guess."""

import re
import warnings
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from framework.core.errors import ConfigError, DataError
from framework.core.messages import notice
from framework.io.time_spellings import MONTH, full_year, respell

Where = Callable[[int], str]  # The file, line and cell of a row, for messages.
# What a column's figures stand for, where they could stand for something else.
Order = Literal["day first", "month first", "year first", "weeks", "numbers"]

_OPTION = "data.day_first (--day-first or --no-day-first in predict)"
_DIGITS_ONLY = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S", 7: "%Y.%m"}
_ZONE = (
    r"^(?P<time>.*\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?) ?(?=[A-Z+-])(?![AP]M)(?P<name>Z|UTC|GMT|[A-Z]{2,4}T)? ?"
    r"(?:(?P<hours>[+-]\d\d??):?(?P<minutes>\d\d)?)?(?: ?\(.*\))?(?P<year> \d{4})?$"
)
_THREE_PARTS = r"^(\d\d?) ?[./-] ?(\d\d?) ?[./-] ?(\d{4}|\d\d)(?!\d)(.*)$"
_YEAR_AND_NUMBER = r"^([12]\d{3})[-.]?(W?)(\d\d?)(?:-([1-7]))?$"


class Times(NamedTuple):
    """What a column of times holds."""

    values: pd.Index  # Dates or numbers.
    zone: str = ""
    order: Order | None = None


def looks_like_date(cell: str) -> bool:
    """Whether a cell starts as the commonest spellings of a date do."""
    starts = rf"\d{{4}}[-/年]\d|\d{{4}}[ -]?[QWM]\d|Q[1-4]\W\d\d|(\d\d?\W)?{MONTH}\W+\d|{_THREE_PARTS}"
    return bool(re.match(starts, cell.strip().upper()))


def read_times(
    cells: Sequence[str],
    where: Where,
    form: str | None = None,
    day_first: bool | None = None,
    usual: Order | None = None,
) -> Times:
    """Dates, or numbers such as years. `usual` is the order for a column that does not show its own."""
    codes, distinct = pd.factorize(np.array(cells, object))  # Many series repeat the same times.
    rows = np.unique(codes, return_index=True)[1]
    texts = pd.Series(distinct, dtype=object).str.normalize("NFKC").str.strip().str.replace(r"\s+", " ", regex=True)

    def place(index: int) -> str:
        return where(rows[index])

    times = _formatted(texts, place, form) if form else None
    times = times or _numeric(texts, place, usual) or _spelled(texts.str.upper(), place, day_first, usual)
    return times._replace(values=times.values[codes])


def _formatted(texts: pd.Series, where: Where, form: str) -> Times | None:
    try:
        dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.tz_localize(None)
    except (ValueError, re.error) as error:
        raise ConfigError(f"data.time_format: {error}") from None
    if dates.notna().all():
        return Times(pd.DatetimeIndex(dates), "+00:00" if "%z" in form else "")
    if not texts.str.match(r"\d{4}-\d\d-\d\d").all():  # Such as a data frame's dates.
        raise DataError(f'{where(dates.isna().argmax())} does not fit data.time_format, "{form}".')
    return None


def _numeric(texts: pd.Series, where: Where, usual: Order | None) -> Times | None:
    """Numbers, or dates that are written as such: 20240131, 202401 for a month or a week, or 240131."""
    numbers = pd.to_numeric(texts.str.removesuffix("年"), errors="coerce")
    if np.isfinite(numbers).mean() <= 0.5:
        return None
    _refuse_unread(~np.isfinite(numbers), where)
    length = len(texts[0]) if texts.str.len().nunique() == 1 and usual != "numbers" else 0
    if length in (6, 7) and usual != "year first" and (weeks := _weeks(texts, where, usual)):
        return weeks
    forms: dict[str | None, Order | None] = {} if usual == "year first" else {_DIGITS_ONLY.get(length): None}
    if length == 6 and (usual == "year first" or (numbers // 100).nunique() > 1):  # A mere count has no leaps.
        forms["%y%m%d"] = "year first"
    for form, order in forms.items():
        dates = pd.to_datetime(texts, format=form, errors="coerce") if form else None
        if dates is not None and dates.dt.year.between(1800, 2200).all():
            return Times(pd.DatetimeIndex(dates), order=order)
    return Times(pd.Index(numbers), order="numbers")


def _spelled(texts: pd.Series, where: Where, day_first: bool | None, usual: Order | None) -> Times:
    zoned = texts.str.extract(_ZONE)
    texts, order = (zoned["time"] + zoned["year"].fillna("")).fillna(texts), None
    if not texts.str.match(r"\d{4}-\d\d-\d\d").all():
        texts = respell(texts)
        if weeks := _weeks(texts, where, usual):
            return weeks
        texts, order = _in_order(texts, where, day_first, usual)
    # With a part left out, pandas would take it from today. With a month over 12, it would swap it with the day.
    whole = texts.str.match(r"\d{4}[./-](?:0?[1-9]|1[0-2])(?!\d)|\d{8}T")
    whole |= texts.str.contains(MONTH) & texts.str.contains(r"\d{4}")
    midnight = texts.str.contains(r"[ T]24:00(?::00)?$")  # The end of that day.
    texts = texts.mask(midnight, texts.str.replace("24:00", "00:00"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about names of time zones.
        dates = pd.to_datetime(texts.where(whole), format="mixed", errors="coerce", utc=True).dt.tz_localize(None)
    _refuse_unread(dates.isna(), where)
    return Times(*_in_one_zone(dates.mask(midnight, dates + pd.Timedelta(days=1)), zoned), order)


def _refuse_unread(unread: pd.Series, where: Where) -> None:
    if unread.any():
        raise DataError(
            f"{where(unread.argmax())} is no time like the others. Mend or remove the row, or give the spelling "
            "with data.time_format, as in data.time_format=%d.%m.%Y."
        )


def _weeks(texts: pd.Series, where: Where, usual: Order | None) -> Times | None:
    """The first day of each week, if the numbers after the years are marked as weeks or cannot be months."""
    parts = texts.str.extract(_YEAR_AND_NUMBER)
    marked = parts[1] == "W"
    if marked.any():
        _refuse_unread(~marked, where)
    if parts[0].isna().any() or (parts[3].notna() & ~marked).any():
        return None
    years, weeks = parts[0].astype(int), parts[2].astype(int)
    if not (marked.any() or usual == "weeks"):
        runs_out = weeks.max() >= 50 or (years.nunique() == 1 and (weeks > 12).sum() > 1)
        if not (runs_out and weeks.between(1, 53).all() and years.between(1900, 2200).all()):
            return None
        notice(f"{where(weeks.argmax())} is read as a year and its week. If that is wrong, set data.time_format.")
    fourth = pd.to_datetime(parts[0] + "-01-04")  # Week 1 is the one with this day.
    for shift in (0, 1):  # Weeks start on Monday, as in ISO 8601, or else on Sunday, which gives other years a 53rd.
        starts = fourth + pd.to_timedelta(7 * (weeks - 1) - (fourth.dt.day_of_week + shift) % 7, unit="D")
        if (exists := (starts + pd.Timedelta(days=3)).dt.year == years).all():
            days = pd.to_timedelta(parts[3].fillna("1").astype(int) - 1, unit="D")
            return Times(pd.DatetimeIndex(starts + days), order="weeks")
    raise DataError(f"{where((~exists).argmax())} has no such week. Give the date of each week's first day instead.")


def _in_order(
    texts: pd.Series, where: Where, day_first: bool | None, usual: Order | None
) -> tuple[pd.Series, Order | None]:
    """Rewrite dates like 01/02/24, all in the same order of day, month and year."""
    parts = texts.str.extract(_THREE_PARTS).dropna()
    if parts.empty:
        return texts, None
    first, second, third, rest = (parts[index] for index in range(4))
    order: Order | None
    if day_first is None and (third.str.len() == 2).all() and _is_year_first(first, second, third, where, usual):
        order = "year first"
    elif day_first is None:
        order = _day_or_month(first.astype(int), second.astype(int), third, where, usual)
    else:
        order = "day first" if day_first else "month first"
    places = {"year first": (first, second, third), "day first": (third, second, first)}
    year, month, day = places.get(order or "", (third, first, second))
    if (wrong := month.astype(int) > 12).any():
        raise DataError(f"{where(wrong.idxmax())} has no such month. See {_OPTION}.")
    rewritten = year.str.zfill(2).map(full_year) + "-" + month + "-" + day + rest
    return rewritten.reindex(texts.index).fillna(texts), order


def _day_or_month(
    first: pd.Series, second: pd.Series, years: pd.Series, where: Where, usual: Order | None
) -> Order | None:
    """Which comes first; None if it makes no difference."""
    if first.max() > 12 and second.max() > 12:
        one, other = where((first > 12).idxmax()), where((second > 12).idxmax())
        raise DataError(f"{one} has its day first, but {other} has its month first. Spell all dates alike.")
    if first.max() > 12 or second.max() > 12:
        return "day first" if first.max() > 12 else "month first"
    if (first == second).all():
        return None
    place = where((first != second).idxmax())
    # Over several years, the number that never changes is the day of a monthly or quarterly series.
    if years.nunique() > 1 and (first.nunique() == 1) != (second.nunique() == 1):
        usual = "day first" if first.nunique() == 1 else "month first"
    elif usual not in ("day first", "month first"):
        raise DataError(f"{place} may have its day or its month first, and no other row tells. Set {_OPTION}.")
    notice(f"{place} is read with its {usual}. If that is wrong, set {_OPTION}.")
    return usual


def _is_year_first(first: pd.Series, second: pd.Series, third: pd.Series, where: Where, usual: Order | None) -> bool:
    """For dates like 24/01/31: the reading that gives the likelier series."""
    texts = (first.str.zfill(2) + " " + second + " " + third).drop_duplicates()
    early, *late = (_likeness(texts, form) for form in ("%y %m %d", "%d %m %y", "%m %d %y"))
    if not early or not max(late) or usual in ("day first", "month first", "year first"):
        return bool(early) and (usual == "year first" or not max(late))
    if early >= max(late):
        side = "first" if early > max(late) else "last"
        notice(f"{where(texts.index[0])} is read with its year {side}. If that is wrong, set data.time_format.")
    return early > max(late)


def _likeness(texts: pd.Series, form: str) -> tuple[float, ...]:
    """How much some dates look like a series: in order, evenly spaced, and on no odd day of each month."""
    dates = pd.to_datetime(texts, format=form, errors="coerce")
    if dates.isna().any():
        return ()
    days = dates.sort_values().diff().dt.days.dropna()
    steps = days.where(days < 28, (days / 30.44).round() * 30)
    evenness = steps.value_counts(normalize=True).max() if len(steps) else 1
    odd_day = dates.dt.day.nunique() == 1 and 1 < dates.dt.day.iloc[0] < 28
    return dates.is_monotonic_increasing or dates.is_monotonic_decreasing, evenness, not odd_day


def _in_one_zone(dates: pd.Series, zoned: pd.DataFrame) -> tuple[pd.DatetimeIndex, str]:
    """Where summer time changes the offset, hours are counted in the latest one. Whole days stay as they are."""
    given = zoned["hours"].notna() | zoned["name"].isin(["Z", "UTC", "GMT"])  # Other names are not unique.
    if not given.any():
        return pd.DatetimeIndex(dates), ""
    hours, minutes = zoned["hours"].fillna("+0"), zoned["minutes"].fillna("0").astype(int)
    offsets = 60 * hours.astype(int) + minutes.mask(hours.str.startswith("-"), -minutes)
    latest = offsets[dates[given].idxmax()]
    if dates.dt.time.nunique() > 1:
        dates = dates + pd.to_timedelta((latest - offsets).where(given, 0), unit="min")
    return pd.DatetimeIndex(dates), f"{'-' if latest < 0 else '+'}{abs(latest) // 60:02}:{abs(latest) % 60:02}"
