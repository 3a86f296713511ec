"""Tables of any format as a header and rows of text."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from framework.core.errors import ConfigError, DataError, suggest
from framework.core.messages import counted, notice
from framework.io import headers, typed_tables
from framework.io.compression import byte_blocks, content_suffix
from framework.io.delimited import Record, is_blank, split_records, tabs_are_quoted
from framework.io.footers import FooterFinder, Skipped, without_last
from framework.io.headers import matches, plain_name
from framework.io.textfile import detect_encoding, read_lines

Records = Callable[[], Iterator[Record]]

_JSON = (".jsonl", ".ndjson", ".json")
_DELIMITERS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_WHOLE_LINE = "\n"  # The delimiter of a table with one column.
_OPTION = "data.delimiter (--delimiter in predict)"
_TWICE = 'Rename all but one. If the header has several lines, give all of the headings, as in "Close XMPL".'
_SAMPLE = 100  # The header is sought among so many rows.


class Schema(NamedTuple):
    """What is known of a table beforehand, and helps to find its header and its footer."""

    wanted: Sequence[str]
    numeric: Sequence[str]  # Those of the wanted columns that hold numbers,
    times: Sequence[str]  # and those that hold times.
    columns: Sequence[str] | None  # The names of all columns, for a file with no header.
    footer: int | None  # How many lines end the file and are no rows; None detects them, and totals too.


@dataclass(frozen=True)
class Table:
    """A table whose rows can be read any number of times."""

    name: str  # For messages.
    header: list[str]
    rows: Records  # Each with the number of its first line.
    delimiter: str | None = None

    def position(self, column: str) -> int:
        """Where a column is. Case and spacing count only if they tell two columns apart."""
        found = [index for index, name in enumerate(self.header) if name == column]
        found = found or [index for index, name in enumerate(self.header) if plain_name(name) == plain_name(column)]
        if len(found) > 1:
            raise DataError(f'{self.name} has {len(found)} columns called "{column}". {_TWICE}')
        if not found:
            hint = suggest(column, self.header)
            if not hint.startswith("Did"):
                hint = "If that is no header, add one or set data.columns." if self.delimiter else ""
                if self.delimiter == _WHOLE_LINE:
                    hint += f" If it is several names, set {_OPTION}."
            names = ", ".join(f'"{name[:60]}"' for name in self.header[:100])
            raise DataError(f'{self.name} has no column "{column}". It has {names}. {hint}'.rstrip())
        return found[0]


def is_table(path: Path) -> bool:
    """Whether the name is that of a table."""
    return content_suffix(path) in (".csv", ".tsv", ".parquet", ".xlsx", ".xls", *_JSON)


def open_table(
    path: Path,
    wanted: Sequence[str],
    *,
    numeric: Sequence[str] = (),
    times: Sequence[str] = (),
    columns: Sequence[str] | None = None,
    footer: int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    quoted: bool | None = None,
) -> Table:
    """Open a table that should have the `wanted` columns. The arguments after that are as in `Schema`."""
    name, schema = str(path), Schema(wanted, numeric, times, columns, footer)
    form, encoding = _format(path, encoding)
    if form == "xlsx":
        table = _headed(name, _sheet(path, wanted, len(columns or ())), schema, None)
    elif form == "text":
        delimiter = _named_delimiter(delimiter) or _fittest_delimiter(path, encoding, schema, quoted)
        table = _headed(name, _split(path, encoding, delimiter, quoted), schema, delimiter)
    else:
        table = _parquet(path) if form == "parquet" else _json(path, encoding)
    for column in wanted:
        table = _with_nested(table, column)
        if (found := table.header[table.position(column)]) != column:
            notice(f'{name}: the column "{found}" is taken for "{column}".')
    return table


def open_grid(path: Path, encoding: str | None, delimiter: str | None, quoted: bool | None) -> Table:
    """A file's rows as they are, of any length and any header among them. Runs of spaces may separate the fields."""
    form, encoding = _format(path, encoding)
    if form in ("parquet", "json"):
        return _parquet(path) if form == "parquet" else _json(path, encoding)
    if form == "xlsx":
        return Table(str(path), [], _sheet(path, [], 0))
    longest = max(islice(read_lines(path, encoding), _SAMPLE), key=len)
    # Between semicolons, each number may have a decimal comma.
    marks = [mark for mark in "\t;|," if mark in longest and 3 * longest.count(mark) >= longest.count(",")]
    delimiter = _named_delimiter(delimiter) or next(iter(marks), " ")
    if delimiter == " ":
        return Table(str(path), [], lambda: enumerate(map(str.split, read_lines(path, encoding)), 1), delimiter)
    return Table(str(path), [], _split(path, encoding, delimiter, quoted), delimiter)


def _format(path: Path, encoding: str | None) -> tuple[Literal["parquet", "xlsx", "json", "text"], str]:
    """What a file is, by its name or its content, and the encoding of one that is text."""
    suffix, head = content_suffix(path), next(byte_blocks(path), b"")
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{path} is an old or password-protected Excel file. Save it as plain xlsx or as CSV.")
    if suffix == ".parquet" or head.startswith(b"PAR1\x15"):
        return "parquet", ""
    if suffix == ".xlsx" or head.startswith(b"PK\x03\x04"):
        return "xlsx", ""
    encoding = detect_encoding(path, encoding)
    if not (first := next((line for line in read_lines(path, encoding) if line.strip()), "")):
        raise DataError(f"{path} is empty.")
    return "json" if suffix in _JSON or re.match(r'\s*\{\s*"', first) else "text", encoding


def _parquet(path: Path) -> Table:
    records = partial(typed_tables.parquet_records, path)
    return Table(str(path), next(records())[1], lambda: islice(records(), 1, None))


def _with_nested(table: Table, column: str) -> Table:
    """Add a column such as `translation.en`, from the objects in the column `translation`."""
    outer, *keys = column.split(".")
    if not keys or matches(table.header, [column]) or not matches(table.header, [outer]):
        return table
    position = table.position(outer)

    def rows() -> Iterator[Record]:
        return ((line, [*cells, typed_tables.nested_cell(cells[position], keys)]) for line, cells in table.rows())

    if not any(cells[-1] for _, cells in rows()):
        first = next((cells[position] for _, cells in table.rows() if cells[position]), "")
        raise DataError(f'{table.name} has no column "{column}". Its first "{outer}" is: {first[:100]}')
    return replace(table, header=[*table.header, column], rows=rows)


def _json(path: Path, encoding: str) -> Table:
    objects = partial(typed_tables.json_objects, path, encoding)
    keys = list(dict.fromkeys(key for _, item in objects() for key in item))

    def rows() -> Iterator[Record]:
        return ((line, [typed_tables.as_cell(item.get(key)) for key in keys]) for line, item in objects() if item)

    if not keys:
        raise DataError(f"{path} is empty.")
    return Table(str(path), keys, rows)


def _sheet(path: Path, wanted: Sequence[str], width: int) -> Records:
    sheets = {title: rows for title, rows in typed_tables.xlsx_sheets(path).items() if _sample(rows)}
    if not sheets:
        raise DataError(f"{path} is empty.")
    title = max(sheets, key=lambda title: max(matches(cells, wanted) for _, cells in _sample(sheets[title])))
    if len(sheets) > 1:
        notice(f'{path} has {len(sheets)} sheets, of which only "{title}" is read.')
    width = max(width, *(len(cells) for _, cells in sheets[title]))
    return partial(iter, [(line, cells + [""] * (width - len(cells))) for line, cells in sheets[title]])


def _named_delimiter(name: str | None) -> str | None:
    if '"' in (name or ""):
        raise ConfigError(f"{_OPTION}: a quote cannot separate fields.")
    return _DELIMITER_NAMES.get(name or "", name)


def _fittest_delimiter(path: Path, encoding: str, schema: Schema, quoted: bool | None) -> str:
    usual = "\t" if content_suffix(path) in (".tsv", ".tab") else ","

    def fitness(candidate: str) -> tuple[float, ...]:
        top = [cells for _, cells in _sample(split_records(read_lines(path, encoding), candidate, quoted is not False))]
        widths = Counter(map(len, top))
        if not top:
            return (-1,)
        if schema.columns:
            return headers.has_header(top, schema.wanted), widths[len(schema.columns)], candidate == _WHOLE_LINE
        _, _, header = headers.find_header(top, schema.wanted, ())
        several = len(header) > 1
        return matches(header, schema.wanted), several or candidate == _WHOLE_LINE, several * widths[len(header)]

    delimiter = max([usual, *_DELIMITERS, _WHOLE_LINE], key=fitness)
    if delimiter not in (usual, _WHOLE_LINE):
        notice(f"{path}: the fields are taken to be separated by {_DELIMITERS[delimiter]}. If not, set {_OPTION}.")
    return delimiter


def _split(path: Path, encoding: str, delimiter: str, quoted: bool | None) -> Records:
    lines = partial(read_lines, path, encoding)
    if quoted is None:
        quoted = delimiter != "\t" or tabs_are_quoted(str(path), lines)
    return lambda: split_records(lines(), delimiter, quoted)


def _sample(records: Iterable[Record]) -> list[Record]:
    return list(islice((record for record in records if not is_blank(record[1])), _SAMPLE))


def _headed(name: str, records: Records, schema: Schema, delimiter: str | None) -> Table:
    """Find where the data starts and ends, and check each row against the header."""
    sample = _sample(records())
    if not sample:
        raise DataError(f"{name} is empty.")
    top = [cells for _, cells in sample]
    columns = None if headers.has_header(top, schema.wanted) else schema.columns
    if columns:
        header = list(columns)
        above = end = next((i for i, row in enumerate(top) if headers.filled(row) > 1 or len(row) == len(header)), 0)
    else:
        above, end, header = headers.find_header(top, schema.wanted, [*schema.numeric, *schema.times])
        numbered = all(len(row) == len(header) + 1 and row[0] == str(n) for n, row in enumerate(top[end:], 1))
        if len(top) > end + 2 and numbered and any(row[-1] for row in top[end:]):  # R's row numbers have no heading.
            header.insert(0, "")
    if above:
        notice(f"{name}: skipped {counted(above, 'line')} above the table, first line {sample[0][0]}.")
    if end - above > 1:
        notice(f"{name}: lines {sample[above][0]} to {sample[end - 1][0]} are read as one header.")
    start = sample[above][0] if columns else sample[end - 1][0] + 1
    width, names = len(header), [plain_name(cell) for cell in header]
    named = max((index for index, cell in enumerate(header, 1) if cell), default=width)
    last, announced = header[named - 1].casefold(), False
    wanted, numeric, times = ({i for i, cell in enumerate(header) if matches([cell], own)} for own in schema[:3])
    footers = FooterFinder(top[end:], named, wanted - numeric - times, numeric)

    def filled_rows(blanks: set[int]) -> Iterator[Record]:
        for line, cells in records():
            if line < start:
                continue
            if is_blank(cells) and not (width == 1 and type(cells[0]) is not str):  # `""` is an empty text.
                blanks.add(line)
            else:
                yield line, cells

    def rows() -> Iterator[Record]:
        nonlocal announced
        skipped: Skipped = defaultdict(list)
        blanks: set[int] = set()
        if schema.footer is None:
            kept = footers.rows_of(filled_rows(blanks), blanks, skipped)
        else:
            kept = without_last(filled_rows(blanks), schema.footer, skipped)
        line = 0
        for line, cells in kept:
            if len(cells) != width:
                if len(cells) < named or not is_blank(cells[width:]):
                    raise DataError(_ragged(name, line, len(cells), width, "data.columns" if columns else "the header"))
                cells = (cells + [""] * width)[:width]
            if width > 1 and cells[named - 1].strip().casefold() == last and list(map(plain_name, cells)) == names:
                skipped["repeated header"].append(line)
            else:
                yield line, cells
        skipped["blank row"] = sorted(blank for blank in blanks if blank < line)  # The last ones are not worth a word.
        for kind, lines in skipped.items():
            if lines and not announced:
                advice = " If they are data, set data.footer=0." if kind in ("total", "closing line") else ""
                notice(f"{name}: skipped {counted(len(lines), kind)}, first at line {lines[0]}.{advice}")
        announced = True

    return Table(name, header, rows, delimiter)


def _ragged(name: str, line: int, found: int, width: int, source: str) -> str:
    return (
        f"{name}, line {line}: this row has {counted(found, 'field')}, but {source} has {width}. A field with the "
        f"delimiter or a line break in it needs quotes around it. If the delimiter is wrong, set {_OPTION}; if the "
        "line is a note below the table, set data.footer."
    )
