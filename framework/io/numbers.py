"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import regex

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
_CURRENCY_NAMES = (
    "USD EUR GBP JPY CNY RMB CHF CAD AUD NZD HKD TWD SGD KRW INR IDR BRL MXN RUB PLN CZK HUF SEK NOK DKK TRY ZAR "
    "kr zł Kč Ft lei Rs Rp RM Fr TL руб грн 元 円 원 美元 欧元"
)
_SIGN = rf"(?:[A-Z]{{0,3}}\p{{Sc}}|(?:{'|'.join(_CURRENCY_NAMES.split())})\.?)"
_CURRENCY = regex.compile(rf"^([+-]?) ?{_SIGN} ?| ?{_SIGN}$")
_NO_CENTS = re.compile(r"(?<=\d)([.,])--?$")  # As in 12,-
_FACTORS = {"%": 0.01, "万": 1e4, "亿": 1e8, "-": -1.0}


def is_missing(cell: str) -> bool:
    """Whether a cell of a numeric column says that there is no value."""
    return cell.strip().lower() in _MISSING


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(_PLAIN.fullmatch(cell) or _readings(_bare(cell)[0]))


def _bare(cell: str) -> tuple[str, float]:
    """A cell without its currency, percent sign or accountant's minus, and the factor that those stand for."""
    text, factor = unicodedata.normalize("NFKC", cell).strip().replace("−", "-").replace("–", "-"), 1.0
    text = _CURRENCY.sub(r"\1", text)
    if text.startswith("(") and text.endswith(")"):
        text, factor = _CURRENCY.sub(r"\1", text[1:-1].strip()), -1.0
    text = _NO_CENTS.sub(r"\g<1>00", text)
    if text[-1:] in _FACTORS:
        text, factor = text[:-1].rstrip(), factor * _FACTORS[text[-1]]
    return text, factor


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


def _has_thousands(cells: Iterable[str]) -> bool:
    """Whether whole numbers in the hundreds stand beside some like 1.024, which as fractions would be far smaller."""
    whole, marked = 0.0, math.inf
    for text, _ in map(_bare, cells):
        if _AMBIGUOUS.fullmatch(text):
            marked = min(marked, abs(float(text.replace(",", "."))))
        elif re.fullmatch(r"[+-]?\d{3}", text):
            whole = max(whole, abs(float(text)))
    return whole > 10 * marked


class NumberColumn:
    """Reads the cells of one column. Only a number like 1,234 needs to know the decimal `mark`.

    Unless that is given as `decimal`, the rest of the column says which it is. Failing that, it is the one that was
    `trained` on, or that of the numeric columns `beside` this one, or the one that gives about the `size` in training.
    """

    def __init__(
        self,
        table: Table,
        name: str,
        decimal: str | None,
        beside: Sequence[str] = (),
        trained: str | None = None,
        size: float = 0.0,
    ) -> None:
        self.table, self.name, self.position = table, name, table.position(name)
        self.mark = decimal  # None until a cell has shown or needed it.
        self._settled, self._beside, self._trained = decimal is not None, beside, trained
        self._size = abs(size)

    def read(self, cell: str, line: int) -> float:
        """A cell's number; NaN if it is missing."""
        text = cell.strip()
        if _PLAIN.fullmatch(text) and (type(cell) is Number or not _AMBIGUOUS.fullmatch(text)):
            value = float(cell)
            if not self.mark and "." in text and type(cell) is not Number:
                self.mark = "."
        elif is_missing(cell):
            return math.nan
        else:
            value = self._spelled(cell, line)
        if abs(value) > _LARGEST:
            raise DataError(f"{self._where(cell, line)} is too large a number.")
        return value

    def _where(self, cell: str, line: int) -> str:
        return f'{self.table.name}, line {line}: "{cell[:60]}" in column "{self.name}"'

    def _spelled(self, cell: str, line: int) -> float:
        text, factor = _bare(cell)
        if not (values := _readings(text)):
            raise DataError(
                f"{self._where(cell, line)} is no number. Mend or empty the cell. A column of words belongs in "
                "data.categorical, or for a series in data.known."
            )
        if len(values) == 1:
            self.mark = self.mark or next(iter(values))
        elif values["."] != values[","] and not self._settled:
            self.mark, self._settled = self._settle(text, line), True
        return factor * values.get(self.mark or ".", next(iter(values.values())))

    def _cells(self, names: Sequence[str]) -> Iterable[str]:
        positions = [self.table.position(name) for name in names]
        return (cells[position] for _, cells in self.table.rows() for position in positions)

    def _settle(self, text: str, line: int) -> str:
        own = _shown_marks(self._cells([self.name]))
        if self._trained and own in (set(), {self._trained}):
            return self._trained
        delimiter, where = self.table.delimiter, self._where(text, line)
        shown = own or _shown_marks(self._cells(self._beside))
        if len(shown) == 1:
            (mark,) = shown
            if mark == "." and mark in text and delimiter != ";" and not self._trained:
                return mark  # The usual form needs no word.
        elif not own and _has_thousands(self._cells([self.name])):
            mark = "," if "." in text else "."
        elif not own and (delimiter == "," or ("." in text and delimiter != ";")):
            mark = "."
        elif not own and (
            alike := [m for m, v in _readings(text).items() if 0.1 * self._size < abs(v) < 10 * self._size]
        ):
            (mark,) = alike
        else:
            raise DataError(f"{where} has a decimal mark or a thousands separator. Set {_OPTION} to the decimal mark.")
        notice(f"{where} is read as {_readings(text)[mark]:g}. If that is wrong, set {_OPTION}.")
        return mark
