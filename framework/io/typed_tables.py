"""JSON Lines, Parquet and xlsx, whose cells have types, as rows of text."""

import ast
import datetime
import json
import math
import numbers
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path

from framework.core.errors import DataError, SeqlabError
from framework.core.extras import require
from framework.io.compression import check_unpacked, open_bytes
from framework.io.delimited import Record
from framework.io.textfile import read_lines, read_text

# How a file starts that is not JSON Lines.
_ONE_DOCUMENT = re.compile(r'\[(?!")|\{$|\{"classes": ?\[[^]]*\], ?"annotations"')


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


def parse_literal(cell: str) -> object:
    """A list or an object as JSON or as Python writes it; None if the cell is neither."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell, strict=False)
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about backslashes.
        return json.loads(json.dumps(ast.literal_eval(cell.strip()), default=sorted))  # Tuples and sets become lists.
    return None


def json_objects(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, object]]]:
    """The object on each line, or those of a file that is one array, numbered from 1."""
    for number, item in _json_items(path, encoding):
        match item:
            case [str(text), dict(annotations)]:  # spaCy's pairs
                yield number, {"text": text, **annotations}
            case dict() | None:
                yield number, item or {}
            case _:
                raise DataError(f"{path}, line {number}: expected an object with a key for each column.")


def _json_items(path: Path, encoding: str) -> Iterator[tuple[int, object]]:
    if _ONE_DOCUMENT.match(next(line.strip() for line in read_lines(path, encoding) if line.strip())):
        match _parsed(read_text(path, encoding), path, 1):
            case list(items) | {"classes": _, "annotations": list(items)}:  # The second is spaCy's NER Annotator.
                yield from enumerate(items, 1)
            case item:
                yield 1, item
    else:
        for number, line in enumerate(read_lines(path, encoding), 1):
            yield number, _parsed(line.strip() or "{}", path, number)


def _parsed(text: str, path: Path, line: int) -> object:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {line + error.lineno - 1} is not valid JSON: {error.msg}.") from None
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path}, line {line} is not valid JSON: {error}.") from None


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
