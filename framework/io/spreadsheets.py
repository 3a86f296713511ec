"""Writing tables that open rightly in a spreadsheet: Chinese stays readable, and text never runs as a formula."""

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from framework.core.errors import ConfigError
from framework.core.extras import require
from framework.core.messages import counted, notice, printable
from framework.io.storage import replacing

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*[+-]?[\d.,]*(?:(?<=\d)[eE][+-]?\d+|%)?\s*")
_XLSX_ROWS, _XLSX_CHARACTERS = 1_048_576, 32_767


class Numeral(str):
    """A number as it was typed. It stays that text in CSV, and is its `value` where cells have types."""

    value: float | None

    @classmethod
    def of(cls, text: str, value: float) -> "Numeral":
        """NaN is a missing number."""
        numeral = cls(text)
        numeral.value = value if value == value else None
        return numeral


def typed(cell: object) -> object:
    """A cell for a format that has numbers."""
    return cell.value if isinstance(cell, Numeral) else cell


def flat(cell: object) -> object:
    """A cell for a format that has no lists: texts are separated by semicolons, and anything else is JSON."""
    if isinstance(cell, list) and all(isinstance(item, str) and ";" not in item for item in cell):
        return ";".join(cell)
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell


def is_spreadsheet(path: Path) -> bool:
    """Whether the name asks for columns."""
    return path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")


def escape_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def write_spreadsheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write xlsx, JSON Lines, Parquet or TSV if the extension says so, and otherwise CSV."""
    suffix = path.suffix.lower()
    with replacing(path) as partial:
        if suffix == ".xlsx":
            _write_xlsx(partial, header, ([flat(typed(cell)) for cell in row] for row in rows))
        elif suffix == ".parquet":
            arrow, parquet = (require(name, "tables", "Writing Parquet") for name in ("pyarrow", "pyarrow.parquet"))
            columns = list(zip(*rows, strict=True)) or [()] * len(header)
            parquet.write_table(
                arrow.table(dict(zip(distinct_names(header), map(_of_one_type, columns), strict=True))), partial
            )
        elif suffix == ".jsonl":
            keys = distinct_names(header)
            with partial.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(json_line(dict(zip(keys, map(typed, row), strict=True))) + "\n" for row in rows)
        else:
            # Without the byte-order mark Excel reads UTF-8 in the system's code page.
            with partial.open("w", encoding="utf-8-sig", newline="") as file:
                writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
                writer.writerow(map(escape_formula, header))
                writer.writerows([escape_formula(flat(cell)) for cell in row] for row in rows)


def json_line(value: object) -> str:
    """JSON that is one line for every reader, also those that end a line at U+0085, U+2028 or U+2029."""
    return json.dumps(value, ensure_ascii=False).translate({c: f"\\u{c:04x}" for c in (0x85, 0x2028, 0x2029)})


def _of_one_type(column: Sequence[object]) -> list[object]:
    """Numbers, if every cell is one or is empty; otherwise text."""
    values = [flat(typed(cell)) for cell in column]
    kinds = {isinstance(value, str) for value in values if value not in ("", None)}
    if len(kinds) > 1:
        return [None if cell is None else str(flat(cell)) for cell in column]
    return [None if value == "" else value for value in values] if kinds == {False} else values


def distinct_names(header: Sequence[str]) -> list[str]:
    """Distinct names, so that no column replaces another."""
    keys: list[str] = []
    for name in header:
        while name in keys:
            name += "_"
        keys.append(name)
    return keys


def _write_xlsx(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    openpyxl = require("openpyxl", "tables", "Writing xlsx")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    cut: list[int] = []

    def cell(value: object, number: int) -> object:
        if isinstance(value, float) and math.isfinite(value):  # openpyxl itself would write only 16 digits.
            exact = openpyxl.cell.WriteOnlyCell(sheet, repr(value))
            exact.data_type = "n"
            return exact
        if not isinstance(value, str):
            return value
        shown = printable(value).translate({0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD})  # XML forbids all of these.
        if len(shown) > _XLSX_CHARACTERS:
            cut.append(number)
        text = openpyxl.cell.WriteOnlyCell(sheet, shown[:_XLSX_CHARACTERS])
        text.data_type = "s"
        return text

    try:
        for number, row in enumerate(chain([header], rows), 1):
            if number > _XLSX_ROWS:
                raise ConfigError(f"A sheet holds at most {_XLSX_ROWS:,} rows. Write a .csv instead.")
            sheet.append([cell(value, number) for value in row])
    except BaseException:
        sheet.close()  # Left open, it prints a traceback when it is collected.
        raise
    book.save(path)
    if cut:
        notice(f"Cut {counted(len(cut), 'cell')} to Excel's {_XLSX_CHARACTERS:,} characters, first in row {cut[0]}.")
