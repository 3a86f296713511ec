"""Spellings of dates that pandas does not know or would misread, rewritten as ones that it does."""

import re
from collections.abc import Callable, Sequence

import pandas as pd

MONTH = "(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*"

_WEEK = r"(?:W|WK|WEEK|KW|CW)\.? ?"
_CHINESE_DIGITS = str.maketrans("〇零○一二三四五六七八九", "000123456789")
_CLOCK = re.compile(r"(\d\d?)(?:[.:H]?(\d\d))?(?:[.:]?(\d\d))?(?:\.0)?H?( ?[AP]M)?", re.IGNORECASE)
# A column of plain numbers beside one of years counts months, unless its name says otherwise.
_PERIODS = {r"quarter|qtr|quartal|^q$|季": "Q", r"week|^[kc]?w$|周": "W"}


def full_year(digits: str) -> str:
    """A year of two digits lies between 1945 and 2044."""
    return digits if len(digits) == 4 else ("20" if int(digits) < 45 else "19") + digits


def _from_chinese(match: re.Match[str]) -> str:
    tens, ten, ones = match[0].translate(_CHINESE_DIGITS).partition("十")
    return f"{tens or 1}{ones or 0}" if ten else tens


def _quarter(year: str, number: str) -> str:
    return f"{full_year(year)}-{3 * int(number) - 2}"


# Each pattern, in capitals, and what it becomes. They apply in this order.
_RESPELLED: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[.,]* |\(?(?:星期|周)[一二三四五六日天]\)?": "",
    r"[〇零○一二三四五六七八九十]+": _from_chinese,
    r"^(\d\d) ?年": lambda m: f"{full_year(m[1])}年",
    r"^(\d{4}|\d\d) ?[-/.年]? ?第?(?:Q([1-4])|([1-4])季度?)$": lambda m: _quarter(m[1], m[2] or m[3]),
    r"^(?:Q([1-4])|([1-4])Q)[ /'-]*(\d{4}|\d\d)$": lambda m: _quarter(m[3], m[1] or m[2]),
    r"^(\d{4})[ -]?H([12])$": lambda m: f"{m[1]}-{6 * int(m[2]) - 5}",
    rf"^(\d{{4}})[ ,/.-]*(?:{_WEEK}(\d\d?)|年? ?第?(\d\d?)周)$": r"\1-W\2\3",
    rf"^{_WEEK}(\d\d?)[ ,/.-]+(\d{{4}})$": r"\2-W\1",
    r"^(\d{4}) ?年 ?(\d\d?) ?月份?$|^(\d{4}) ?[M/.](\d\d?)$": r"\1\3-\2\4",
    r"^(\d{4}) ?年 ?(\d\d?) ?月 ?(\d\d?) ?[日号]? ?": r"\1-\2-\3 ",
    r"^(\d{4})(\d\d)(\d\d) ": r"\1-\2-\3 ",
    r"(\d\d?)[时点](?:(\d\d?)分)?(?:(\d\d?)秒)?$": lambda m: f"{m[1]}:{m[2] or '00'}:{m[3] or '00'}",
    r"([上下])午 ?([\d:]+)$": lambda m: f"{m[2]} {'AM' if m[1] == '上' else 'PM'}",
    r"(?<=\d\d) (\d\d?)\.(\d\d)(?:\.(\d\d))?$": lambda m: f" {m[1]}:{m[2]}:{m[3] or '00'}",
    r"^(\d\d?)[./-](\d{4})$": r"\2-\1",
    rf"^({MONTH})[ '-]+(\d\d)$": lambda m: f"{m[1]} {full_year(m[2])}",
    rf"^(\d\d?[ -]?{MONTH}[ -]?)(\d\d)(?![\d:])": lambda m: m[1] + full_year(m[2]),
}


def respell(texts: pd.Series) -> pd.Series:
    """Rewrite texts in capitals. A week becomes `2024-W7`, and a month or a quarter `2024-7`."""
    for spelling, plain in _RESPELLED.items():
        texts = texts.str.replace(spelling, plain, regex=True)
    return texts.str.strip()


def join_time(cells: Sequence[str], names: Sequence[str]) -> str:
    """One time from several columns: a date and an hour, or a year and then its quarter, week, or month and so on."""
    date, *rest = (re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in cells)
    if re.fullmatch(r"\d{4}年?", date):
        period = next((unit for words, unit in _PERIODS.items() if re.search(words, names[1], re.IGNORECASE)), "")
        parts = [part.removesuffix("月").removesuffix("日") for part in rest[:2]]
        date, rest = "-".join([date[:4], period + parts[0] if parts[0].isdigit() else parts[0], *parts[1:]]), rest[2:]
    clock = ":".join(part.zfill(2) for part in rest)
    if clock.isdigit() and len(clock) > 2:  # 930 is half past nine.
        clock = clock.zfill(len(clock) + len(clock) % 2)
    if found := _CLOCK.fullmatch(clock):
        clock = f"{found[1]}:{found[2] or '00'}:{found[3] or '00'}{found[4] or ''}"
    return f"{date} {clock}".strip()
