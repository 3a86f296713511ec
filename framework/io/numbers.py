"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from framework.core.errors import DataError
from framework.core.messages import notice
from framework.io.tables import Table
from framework.io.typed_tables import Number

_MISSING = frozenset({"", *r"? - -- – — . .. na n/a n.a. #n/a #na <na> nan -nan null none nil missing \n".split()})
_OPTION = "data.decimal (--decimal in predict)"
_LARGEST = 1e38  # Models compute in 32 bits.

_PLAIN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_WITH_MARK = {
    mark: re.compile(
        rf"[+-]?(?:\d*|[1-9]\d{{0,2}}(?P<group>[{other} '’])(?:\d{{2,3}}(?P=group))*\d{{3}})"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_CURRENCY = re.compile(r"^([+-]?)[$€£¥] ?| ?[$€£¥元]$")


def is_missing(cell: str) -> bool:
    """Whether a cell of a numeric column says that there is no value."""
    return cell.strip().lower() in _MISSING


def _bare(cell: str) -> tuple[str, float]:
    """A cell without its currency, percent sign or accountant's minus, and the factor that those stand for."""
    text, factor = unicodedata.normalize("NFKC", cell).strip().replace("−", "-"), 1.0
    if text.startswith("(") and text.endswith(")"):
        text, factor = text[1:-1], -1.0
    elif text.endswith("-"):
        text, factor = text[:-1], -1.0
    if text.endswith("%"):
        text, factor = text[:-1].rstrip(), factor / 100
    return _CURRENCY.sub(r"\1", text, count=1), factor


def _readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that gives one."""
    values = {}
    for mark, pattern in _WITH_MARK.items():
        if match := pattern.fullmatch(text):
            digits = (text.replace(match["group"], "") if match["group"] else text).replace(",", ".")
            if _PLAIN.fullmatch(digits):
                values[mark] = float(digits)
    return values


def _shown_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks of the cells that can be read in only one way."""
    readings = (
        _readings(_bare(cell)[0]) for cell in cells if type(cell) is not Number and ("," in cell or "." in cell)
    )
    return {mark for values in readings if len(values) == 1 for mark in values}


def number_reader(
    table: Table, column: str, decimal: str | None, beside: Sequence[str] = ()
) -> Callable[[str, int], float]:
    """A function from a cell of this column and its line to a number; NaN if it is missing.

    Only a number like 1,234 needs to know the decimal mark. Without `decimal`, the rest of its column says
    which it is, or else the numeric columns `beside` it.
    """
    position = table.position(column)
    settled: list[str] = [decimal] if decimal else []

    @cache
    def shown() -> set[str]:
        if in_column := _shown_marks(cells[position] for _, cells in table.rows()):
            return in_column
        others = [table.position(name) for name in beside]
        elsewhere = _shown_marks(cells[index] for _, cells in table.rows() for index in others)
        return elsewhere if len(elsewhere) == 1 else set()

    def settle(text: str, line: int) -> str:
        where = f'{table.name}, line {line}: "{text}" in column "{column}"'
        if len(shown()) == 1:
            (mark,) = shown()
        elif not shown() and (table.delimiter == "," or ("." in text and table.delimiter != ";")):
            mark = "."
        else:
            raise DataError(f"{where} has a decimal mark or a thousands separator. Set {_OPTION} to the decimal mark.")
        if mark != "." or "," in text or table.delimiter == ";":
            notice(f"{where} is read as {_readings(text)[mark]:g}. If that is wrong, set {_OPTION}.")
        return mark

    def read(cell: str, line: int) -> float:
        text = cell.strip()
        if _PLAIN.fullmatch(text) and (type(cell) is Number or not _AMBIGUOUS.fullmatch(text)):
            value = float(cell)
        elif is_missing(cell):
            return math.nan
        else:
            text, factor = _bare(cell)
            values = _readings(text)
            if not values:
                raise DataError(
                    f'{table.name}, line {line}: "{cell[:60]}" in column "{column}" is no number. Mend or empty the '
                    "cell. A column of words belongs in data.categorical, or for a series in data.known."
                )
            if len(set(values.values())) > 1 and not settled:
                settled.append(settle(text, line))
            value = factor * (values[settled[0]] if settled and len(values) > 1 else next(iter(values.values())))
        if abs(value) > _LARGEST:
            raise DataError(f'{table.name}, line {line}: "{cell[:60]}" in column "{column}" is too large a number.')
        return value

    return read
