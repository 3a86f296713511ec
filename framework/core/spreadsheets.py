"""Writing tables that open rightly in a spreadsheet: Chinese stays legible, and text never runs as a formula."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from framework.core.errors import ConfigError
from framework.core.extras import require
from framework.core.messages import counted, notice, printable
from framework.core.storage import replacing

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*[+-]?[\d.,]*(?:(?<=\d)[eE][+-]?\d+|%)?\s*")
_XLSX_ROWS, _XLSX_CHARACTERS = 1_048_576, 32_767


def is_spreadsheet(path: Path) -> bool:
    """Whether the name asks for columns."""
    return path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")


def inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def write_spreadsheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write xlsx, JSON Lines, Parquet or TSV if the extension says so, and otherwise CSV."""
    suffix = path.suffix.lower()
    with replacing(path) as partial:
        if suffix == ".xlsx":
            _write_xlsx(partial, header, rows)
        elif suffix == ".parquet":
            arrow, parquet = (require(name, "tables", "Writing Parquet") for name in ("pyarrow", "pyarrow.parquet"))
            columns = list(zip(*rows, strict=True)) or [()] * len(header)
            parquet.write_table(arrow.table(dict(zip(_keys(header), map(list, columns), strict=True))), partial)
        elif suffix == ".jsonl":
            keys = _keys(header)
            with partial.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(json.dumps(dict(zip(keys, r, strict=True)), ensure_ascii=False) + "\n" for r in rows)
        else:
            # Without the byte-order mark Excel reads UTF-8 in the system's code page.
            with partial.open("w", encoding="utf-8-sig", newline="") as file:
                writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
                writer.writerow(map(inert, header))
                writer.writerows(map(inert, row) for row in rows)


def _keys(header: Sequence[str]) -> list[str]:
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
