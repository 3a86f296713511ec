"""JSON Lines, Parquet and xlsx, whose cells have types, as rows of text."""

import datetime
import json
import math
import numbers
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

from framework.core.errors import DataError, SeqlabError
from framework.core.extras import require
from framework.io.compression import check_unpacked, open_bytes
from framework.io.delimited import Record
from framework.io.textfile import read_lines, read_text


class Number(str):
    """A cell that was stored as a number, so that its point is a decimal point."""


def as_cell(value: object) -> str:
    """Any value as the text of a cell; a missing one is empty."""
    if isinstance(value, str):  # A crawler that cuts a text can leave half of an emoji in JSON.
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if value is None:
        return ""
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
        return "" if value != value else Number(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def nested_cell(cell: str, keys: list[str]) -> str:
    """What lies under some keys, or positions in lists, of a cell of JSON; empty if nothing does."""
    try:
        value = json.loads(cell, strict=False)
        for key in keys:
            value = value[int(key) if isinstance(value, list) else key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
    return as_cell(value)


def json_objects(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, object]]]:
    """The object on each line, or those of a file that is one array, numbered from 1."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        whole = number == 1 and line.lstrip().startswith("[")
        try:
            value = json.loads(read_text(path, encoding) if whole else line.strip() or "{}", strict=False)
        except json.JSONDecodeError as error:
            raise DataError(f"{path}, line {number + error.lineno - 1} is not valid JSON: {error.msg}.") from None
        except (ValueError, RecursionError) as error:
            raise DataError(f"{path}, line {number} is not valid JSON: {error}.") from None
        for place, item in enumerate(value, 1) if whole else [(number, value)]:
            if not isinstance(item, dict):
                raise DataError(f"{path}, line {place}: expected an object with a key for each column.")
            yield place, item
        if whole:
            return


@contextmanager
def _parsing(path: Path, form: str) -> Iterator[None]:
    try:
        yield
    except SeqlabError:
        raise
    except Exception as error:  # Neither library has one class for a damaged file.
        raise DataError(f"{path} is damaged, or is not {form}: {error}") from error


def parquet_records(path: Path) -> Iterator[Record]:
    """The names as row 0, and then the rows."""
    parquet = require("pyarrow.parquet", "tables", "Reading Parquet")
    with open_bytes(path) as file, _parsing(path, "Parquet"):
        table = parquet.ParquetFile(file)
        yield 0, list(table.schema_arrow.names)
        batches = table.iter_batches(1024, use_threads=False)
        rows = (row for batch in batches for row in zip(*(c.to_pylist() for c in batch.columns), strict=True))
        for number, row in enumerate(rows, 1):
            yield number, [as_cell(value) for value in row]


def xlsx_sheets(path: Path) -> dict[str, list[Record]]:
    """The rows of each visible sheet. A formula gives the value that was last computed."""
    openpyxl = require("openpyxl", "tables", "Reading xlsx")
    with open_bytes(path) as file, _parsing(path, "an xlsx workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles.
        check_unpacked(path, sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
        sheets = {}
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # Some programs state too small a size, which would cut rows off.
                rows = sheet.iter_rows(values_only=True)
                sheets[sheet.title] = [(n, [_sheet_cell(v) for v in row]) for n, row in enumerate(rows, 1)]
        return sheets


def _sheet_cell(value: object) -> str:
    if isinstance(value, str) and "_x00" in value:  # How Excel stores a CR.
        from openpyxl.utils.escape import unescape

        value = unescape(value).replace("\r\n", "\n")
    return as_cell(int(value) if isinstance(value, float) and math.isfinite(value) and value == int(value) else value)
