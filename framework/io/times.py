"""A column of times as people spell them. pandas parses them, once nothing is left for it to guess."""

import re
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from framework.core.errors import ConfigError, DataError
from framework.core.messages import notice

Where = Callable[[int], str]  # The file, line and cell of a row, for messages.

_OPTION = "data.day_first (--day-first or --no-day-first in predict)"
_DIGITS_ONLY = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S", 7: "%Y.%m"}
_ZONE = r"^(.*\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?) ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
_YEAR_LAST = r"^(\d\d?) ?[./-] ?(\d\d?) ?[./-] ?(\d{4}|\d\d)(?!\d)(.*)$"
_MONTH = "(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*"


def _year(digits: str) -> str:
    return digits if len(digits) == 4 else ("20" if int(digits) < 45 else "19") + digits


# Spellings that pandas does not know or would misread, in capitals, and what each becomes.
_RESPELLED: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[.,]* | ?\(?(?:星期|周)[一二三四五六日天]\)?": "",
    r"^(\d{4}) ?[-年]?第?(?:Q([1-4])|([1-4])季度)$": lambda m: f"{m[1]}-{3 * int(m[2] or m[3]) - 2}",
    r"^Q([1-4])[ /-]?(\d{4})$": lambda m: f"{m[2]}-{3 * int(m[1]) - 2}",
    r"^(\d{4}) ?年 ?(\d\d?) ?月份?$|^(\d{4})[M/](\d\d?)$": r"\1\3-\2\4",
    r"^(\d{4}) ?年 ?(\d\d?) ?月 ?(\d\d?) ?[日号] ?": r"\1-\2-\3 ",
    r"(\d\d?)[时点](?:(\d\d?)分)?(?:(\d\d?)秒)?$": lambda m: f"{m[1]}:{m[2] or '00'}:{m[3] or '00'}",
    r"^(\d\d?)[./-](\d{4})$": r"\2-\1",
    rf"^({_MONTH})-(\d\d)$": lambda m: f"{m[1]} {_year(m[2])}",
    rf"^(\d\d?[ -]{_MONTH}[ -])(\d\d)(?![\d:])": lambda m: m[1] + _year(m[2]),
}


class Times(NamedTuple):
    """What a column of times holds."""

    values: pd.Index  # Dates or numbers.
    zone: str = ""
    day_first: bool | None = None  # None if no date had its day and month before the year.


def looks_like_date(cell: str) -> bool:
    """Whether a cell starts as the commonest spellings of a date do."""
    return bool(re.match(rf"\d{{4}}[-/年]\d|{_YEAR_LAST}", cell.strip()))


def read_times(
    cells: Sequence[str],
    where: Where,
    form: str | None = None,
    day_first: bool | None = None,
    usual: bool | None = None,
) -> Times:
    """Dates, or numbers such as years. `usual` is the order of day and month for a column that does not show it."""
    codes, distinct = pd.factorize(np.array(cells, object))  # Many series repeat the same times.
    rows = np.unique(codes, return_index=True)[1]
    texts = pd.Series(distinct, dtype=object).str.normalize("NFKC").str.strip().str.replace(r"\s+", " ", regex=True)
    times = _read(texts, lambda index: where(rows[index]), form, day_first, usual)
    return times._replace(values=times.values[codes])


def _read(texts: pd.Series, where: Where, form: str | None, day_first: bool | None, usual: bool | None) -> Times:
    if form:
        try:
            dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.tz_localize(None)
        except (ValueError, re.error) as error:
            raise ConfigError(f"data.time_format: {error}") from None
        if dates.isna().any() and not texts.str.match(r"\d{4}-\d\d-\d\d").all():  # Such as a data frame's dates.
            raise DataError(f'{where(dates.isna().argmax())} does not fit data.time_format, "{form}".')
        if dates.notna().all():
            return Times(pd.DatetimeIndex(dates), "+00:00" if "%z" in form else "")
    numbers = pd.to_numeric(texts.str.removesuffix("年"), errors="coerce")
    if np.isfinite(numbers).mean() > 0.5:
        _refuse_unread(~np.isfinite(numbers), where)
        if texts.str.len().nunique() == 1 and (form := _DIGITS_ONLY.get(len(texts[0]))):
            dates = pd.to_datetime(texts, format=form, errors="coerce")
            if dates.dt.year.between(1800, 2200).all():
                return Times(pd.DatetimeIndex(dates))
        return Times(pd.Index(numbers))
    texts = texts.str.upper()
    zoned = texts.str.extract(_ZONE)
    texts = zoned[0].fillna(texts)
    if not texts.str.match(r"\d{4}-\d\d-\d\d").all():
        for spelling, plain in _RESPELLED.items():
            texts = texts.str.replace(spelling, plain, regex=True)
        texts, day_first = _year_first(texts.str.strip(), where, day_first, usual)
    dates = _dates(texts)
    _refuse_unread(dates.isna(), where)
    return Times(*_in_one_zone(dates, zoned[1]), day_first)


def _refuse_unread(unread: pd.Series, where: Where) -> None:
    if unread.any():
        raise DataError(
            f"{where(unread.argmax())} is no time like the others. Mend or remove the row, or give the spelling "
            "with data.time_format, as in data.time_format=%d.%m.%Y."
        )


def _year_first(
    texts: pd.Series, where: Where, day_first: bool | None, usual: bool | None
) -> tuple[pd.Series, bool | None]:
    """Rewrite dates like 01/02/2024, all in the same order of day and month."""
    parts = texts.str.extract(_YEAR_LAST).dropna()
    if parts.empty:
        return texts, day_first
    first, second, years = parts[0].astype(int), parts[1].astype(int), parts[2].map(_year)
    if day_first is None and first.max() > 12 and second.max() > 12:
        one, other = where((first > 12).idxmax()), where((second > 12).idxmax())
        raise DataError(f"{one} has its day first, but {other} has its month first. Spell all dates alike.")
    if day_first is None and (first.max() > 12 or second.max() > 12):
        day_first = bool(first.max() > 12)
    elif day_first is None and (first != second).any():
        # Over several years, the number that never changes is the day of a monthly or quarterly series.
        monthly = years.nunique() > 1 and (first.nunique() == 1) != (second.nunique() == 1)
        day_first, place = first.nunique() == 1 if monthly else usual, where((first != second).idxmax())
        if day_first is None:
            raise DataError(f"{place} may have its day or its month first, and no other row tells. Set {_OPTION}.")
        notice(f"{place} is read with its {'day' if day_first else 'month'} first. If that is wrong, set {_OPTION}.")
    day, month = (parts[0], parts[1]) if day_first else (parts[1], parts[0])
    if (wrong := month.astype(int) > 12).any():
        raise DataError(f"{where(wrong.idxmax())} has no such month. See {_OPTION}.")
    return (years + "-" + month + "-" + day + parts[3]).reindex(texts.index).fillna(texts), day_first


def _dates(texts: pd.Series) -> pd.Series:
    weeks = texts.str.fullmatch(r"\d{4}-?W\d\d")
    if weeks.all():
        return pd.to_datetime(texts.str.replace("-", "") + "1", format="%GW%V%u", errors="coerce")
    # With a part left out, pandas would take it from today. With a month over 12, it would swap it with the day.
    whole = texts.str.match(r"\d{4}[./-](?:0?[1-9]|1[0-2])(?!\d)|\d{8}T")
    whole |= texts.str.contains(_MONTH) & texts.str.contains(r"\d{4}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about names of time zones.
        return pd.to_datetime(texts.where(whole), format="mixed", errors="coerce", utc=True).dt.tz_localize(None)


def _in_one_zone(dates: pd.Series, zones: pd.Series) -> tuple[pd.DatetimeIndex, str]:
    """Where summer time changes the offset, hours are counted in the latest one. Whole days stay as they are."""
    if zones.isna().all():
        return pd.DatetimeIndex(dates), ""
    stamps = {zone: pd.Timestamp(f"2000-01-01 00:00 {zone}") for zone in zones.dropna().unique()}
    latest = stamps[zones[dates[zones.notna()].idxmax()]]
    if dates.dt.time.nunique() > 1:
        dates = dates + pd.to_timedelta(zones.map({zone: s - latest for zone, s in stamps.items()})).fillna(
            pd.Timedelta(0)
        )
    return pd.DatetimeIndex(dates), latest.isoformat()[-6:]
