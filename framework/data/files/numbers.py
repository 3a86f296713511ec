"""Numbers as people and spreadsheets write them."""

import math
from collections.abc import Callable

from framework.core.errors import DataError
from framework.data.files.tables import Table


def is_missing(cell: str) -> bool:
    """Whether a cell of a numeric column says that there is no value."""
    return cell.strip().lower() in ("", "?", "na", "n/a", "nan", "null")


def number_reader(table: Table, column: str, decimal: str | None) -> Callable[[str, int], float]:
    """A function from a cell of this column and its line to a number; NaN if it is missing."""

    def read(cell: str, line: int) -> float:
        try:
            return math.nan if is_missing(cell) else float(cell)
        except ValueError:
            raise DataError(f'{table.name}, line {line}: "{cell}" in column "{column}" is no number.') from None

    return read
