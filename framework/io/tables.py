"""Tables of any format as a header and rows of text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from framework.core.errors import ConfigError, DataError, suggest
from framework.core.messages import counted, notice
from framework.io import typed_tables
from framework.io.compression import byte_blocks, content_suffix
from framework.io.delimited import Record, is_blank, split_records, tabs_are_quoted
from framework.io.textfile import detect_encoding, read_lines

Records = Callable[[], Iterator[Record]]

_JSON = (".jsonl", ".ndjson", ".json")
_DELIMITERS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_WHOLE_LINE = "\n"  # The delimiter of a table with one column.
_OPTION = "data.delimiter (--delimiter in predict)"
_SAMPLE = 100  # The header is sought among so many rows.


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
        found = found or [index for index, name in enumerate(self.header) if _plain(name) == _plain(column)]
        if len(found) > 1:
            raise DataError(f'{self.name} has {len(found)} columns called "{column}". Rename all but one.')
        if not found:
            hint = suggest(column, self.header)
            if not hint.startswith("Did"):
                hint = "If that is no header, add one or set data.columns." if self.delimiter else ""
                if self.delimiter == _WHOLE_LINE:
                    hint += f" If it is several names, set {_OPTION}."
            names = ", ".join(f'"{name[:60]}"' for name in self.header[:100])
            raise DataError(f'{self.name} has no column "{column}". It has {names}. {hint}'.rstrip())
        return found[0]


def _plain(name: str) -> str:
    return re.sub(r"[\s_\-\u200b\ufeff]", "", unicodedata.normalize("NFKC", name[:200])).casefold()


def is_table(path: Path) -> bool:
    """Whether the name is that of a table."""
    return content_suffix(path) in (".csv", ".tsv", ".parquet", ".xlsx", ".xls", *_JSON)


def open_table(
    path: Path,
    wanted: Sequence[str],
    *,
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    quoted: bool | None = None,
) -> Table:
    """Open a table that should have the `wanted` columns. `columns` names those of a file with no header."""
    name, suffix, head = str(path), content_suffix(path), next(byte_blocks(path), b"")
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{path} is an old or password-protected Excel file. Save it as plain xlsx or as CSV.")
    if suffix == ".parquet" or head.startswith(b"PAR1\x15"):
        records = partial(typed_tables.parquet_records, path)
        table = Table(name, next(records())[1], lambda: islice(records(), 1, None))
    elif suffix == ".xlsx" or head.startswith(b"PK\x03\x04"):
        table = _workbook(path, wanted, columns)
    else:
        encoding = detect_encoding(path, encoding)
        first = next((line for line in read_lines(path, encoding) if line.strip()), "")
        if first and (suffix in _JSON or re.match(r'\s*\{\s*"', first)):
            table = _json(path, encoding)
        else:
            table = _delimited(path, wanted, columns, encoding, delimiter, quoted)
    for column in wanted:
        table = _with_nested(table, column)
        if (found := table.header[table.position(column)]) != column:
            notice(f'{name}: the column "{found}" is taken for "{column}".')
    return table


def _with_nested(table: Table, column: str) -> Table:
    """Add a column such as `translation.en`, from the objects in the column `translation`."""
    outer, *keys = column.split(".")
    if not keys or _matches(table.header, [column]) or not _matches(table.header, [outer]):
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


def _workbook(path: Path, wanted: Sequence[str], columns: Sequence[str] | None) -> Table:
    sheets = {title: rows for title, rows in typed_tables.xlsx_sheets(path).items() if _sample(rows)}
    if not sheets:
        raise DataError(f"{path} is empty.")
    title = max(sheets, key=lambda title: max(_matches(cells, wanted) for _, cells in _sample(sheets[title])))
    if len(sheets) > 1:
        notice(f'{path} has {len(sheets)} sheets, of which only "{title}" is read.')
    width = max(len(columns or ()), *(len(cells) for _, cells in sheets[title]))
    rows = [(line, cells + [""] * (width - len(cells))) for line, cells in sheets[title]]
    return _headed(str(path), partial(iter, rows), wanted, columns, None)


def _delimited(
    path: Path,
    wanted: Sequence[str],
    columns: Sequence[str] | None,
    encoding: str,
    delimiter: str | None,
    quoted: bool | None,
) -> Table:
    lines = partial(read_lines, path, encoding)
    if not any(line.strip() for line in lines()):
        raise DataError(f"{path} is empty.")
    if delimiter:
        delimiter = _DELIMITER_NAMES.get(delimiter, delimiter)
        if '"' in delimiter:
            raise ConfigError(f"{_OPTION}: a quote cannot separate fields.")
    else:
        usual = "\t" if content_suffix(path) in (".tsv", ".tab") else ","

        def fitness(candidate: str) -> tuple[float, ...]:
            sample = _sample(split_records(lines(), candidate, quoted is not False))
            widths = Counter(len(cells) for _, cells in sample)
            if not sample:
                return (-1,)
            if columns:
                return _has_header(sample, wanted), widths[len(columns)], candidate == _WHOLE_LINE
            header = sample[_header_row(sample, wanted)][1]
            several = len(header) > 1
            return _matches(header, wanted), several or candidate == _WHOLE_LINE, several * widths[len(header)]

        delimiter = max([usual, *_DELIMITERS, _WHOLE_LINE], key=fitness)
        if delimiter not in (usual, _WHOLE_LINE):
            notice(f"{path}: the fields are taken to be separated by {_DELIMITERS[delimiter]}. If not, set {_OPTION}.")
    if quoted is None:
        quoted = delimiter != "\t" or tabs_are_quoted(str(path), lines)
    return _headed(str(path), lambda: split_records(lines(), delimiter, quoted), wanted, columns, delimiter)


def _sample(records: Iterable[Record]) -> list[Record]:
    return list(islice((record for record in records if not is_blank(record[1])), _SAMPLE))


def _matches(cells: list[str], wanted: Sequence[str]) -> int:
    return len(set(map(_plain, wanted)).intersection(map(_plain, cells)))


def _has_header(sample: list[Record], wanted: Sequence[str]) -> bool:
    """A model that was trained on a file without a header can meet one with."""
    first = next((cells for _, cells in sample if _filled(cells) > 1), sample[0][1])
    return _matches(first, wanted) == len(wanted) > 0


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _header_row(sample: list[Record], wanted: Sequence[str]) -> int:
    """The first row that names the most wanted columns. A title has one cell, so it loses against a wider row."""
    width = Counter(len(cells) for _, cells in sample).most_common(1)[0][0]
    ranks = [(_matches(cells, wanted), len(cells) >= width and _filled(cells) > 1) for _, cells in sample]
    best = ranks.index(max(ranks))
    # A cell of the data may spell a column's name by chance. What stands above a header is never a table itself.
    full = [i for i in range(best) if _filled(sample[i][1]) >= max(2, _filled(sample[best][1]))]
    return full[0] if full and ranks[best][0] < max(2, len(wanted)) else best


def _headed(
    name: str, records: Records, wanted: Sequence[str], columns: Sequence[str] | None, delimiter: str | None
) -> Table:
    """Find where the data starts, and check each row against the header."""
    sample = _sample(records())
    if not sample:
        raise DataError(f"{name} is empty.")
    if columns and _has_header(sample, wanted):
        columns = None
    if columns:
        header = list(columns)
        above = next((i for i, (_, cells) in enumerate(sample) if _filled(cells) > 1 or len(cells) == len(header)), 0)
        start = sample[above][0]
    else:
        above = _header_row(sample, wanted)
        start, header = sample[above][0] + 1, [cell.strip() for cell in sample[above][1]]
        body = [cells for _, cells in sample[above + 1 :]]
        numbered = all(len(row) == len(header) + 1 and row[0] == str(n) for n, row in enumerate(body, 1))
        if len(body) > 2 and numbered and any(row[-1] for row in body):  # R gives its row numbers no heading.
            header.insert(0, "")
    if above:
        notice(f"{name}: skipped {counted(above, 'line')} above the table, first line {sample[0][0]}.")
    width, names = len(header), [_plain(cell) for cell in header]
    named = max((index for index, cell in enumerate(header, 1) if cell), default=width)
    last, announced = header[named - 1].casefold(), False

    def rows() -> Iterator[Record]:
        nonlocal announced
        skipped: dict[str, list[int]] = {"blank row": [], "repeated header": []}
        blanks: list[int] = []
        for line, cells in records():
            if line < start:
                continue
            if is_blank(cells) and not (width == 1 and type(cells[0]) is not str):  # `""` is an empty text.
                blanks.append(line)
                continue
            if len(cells) != width:
                if len(cells) < named or not is_blank(cells[width:]):
                    raise DataError(_ragged(name, line, len(cells), width, "data.columns" if columns else "the header"))
                cells = (cells + [""] * width)[:width]
            if width > 1 and cells[named - 1].strip().casefold() == last and [_plain(cell) for cell in cells] == names:
                skipped["repeated header"].append(line)
                continue
            skipped["blank row"] += blanks  # Those that end the file are not worth a word.
            blanks.clear()
            yield line, cells
        for kind, lines in skipped.items():
            if lines and not announced:
                notice(f"{name}: skipped {counted(len(lines), kind)}, first at line {lines[0]}.")
        announced = True

    return Table(name, header, rows, delimiter)


def _ragged(name: str, line: int, found: int, width: int, source: str) -> str:
    return (
        f"{name}, line {line}: this row has {counted(found, 'field')}, but {source} has {width}. A field with the "
        f"delimiter or a line break in it needs quotes around it. If the delimiter is wrong, set {_OPTION}."
    )
