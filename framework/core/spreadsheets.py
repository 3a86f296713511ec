"""Writing tables that open rightly in a spreadsheet: Chinese stays legible, and text never runs as a formula."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from framework.core.extras import require
from framework.core.messages import printable
from framework.core.storage import replacing

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*[+-]?[\d.,]*(?:(?<=\d)[eE][+-]?\d+|%)?\s*")


def is_spreadsheet(path: Path) -> bool:
    """Whether the name asks for columns."""
    return path.suffix.lower() in (".csv", ".tsv", ".xlsx")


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
            parquet.write_table(arrow.Table.from_pylist([dict(zip(header, r, strict=True)) for r in rows]), partial)
        elif suffix == ".jsonl":
            with partial.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(json.dumps(dict(zip(header, r, strict=True)), ensure_ascii=False) + "\n" for r in rows)
        else:
            # Without the byte-order mark Excel reads UTF-8 in the system's code page.
            with partial.open("w", encoding="utf-8-sig", newline="") as file:
                writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
                writer.writerow(map(inert, header))
                writer.writerows(map(inert, row) for row in rows)


def _write_xlsx(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    openpyxl = require("openpyxl", "tables", "Writing xlsx")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = openpyxl.cell.WriteOnlyCell(sheet, printable(value))
        text.data_type = "s"
        return text

    sheet.append([cell(name) for name in header])
    for row in rows:
        sheet.append([cell(value) for value in row])
    book.save(path)
