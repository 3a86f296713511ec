"""A series in each row or in each column, rewritten as a table with a row for each step."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.data.example import label_key
from framework.io.delimited import Record, is_blank
from framework.io.footers import is_total
from framework.io.headers import filled, matches
from framework.io.numbers import is_missing, is_number
from framework.io.tables import Table
from framework.io.times import looks_like_date

ID, TIME, VALUE, LABEL = "series", "time", "value", "label"  # The columns of the new table.

_SAMPLE = 100
_NO_SERIES = re.compile(
    r"|unnamed: ?\d+|index|step|t|time|date|year|month|week|day|period|日期|时间|年份?|序号", re.IGNORECASE
)


def _holds_numbers(cells: Sequence[str]) -> bool:
    given = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_number, given)) > len(given)


def _notice_unused(table: Table, names: list[str], advice: str = "") -> None:
    if names:
        shown = ", ".join(f'"{name:.60}"' for name in names[:10])
        notice(f"{table.name}: left out {counted(len(names), 'column')} that no series is in: {shown}.{advice}")


def from_columns(table: Table, times: Sequence[str], chosen: Sequence[str]) -> Table:
    """Each `chosen` column, or else each column of numbers, is a series up to its last value."""
    records, clock = list(table.rows()), [table.position(name) for name in times]
    positions = [table.position(name) for name in chosen]
    if not chosen:
        others = [index for index in range(len(table.header)) if index not in clock]
        named = [i for i in others if not (_NO_SERIES.fullmatch(table.header[i]) or is_total(table.header[i]))]
        positions = [i for i in named if _holds_numbers([cells[i] for _, cells in records])]
        unused = [table.header[i] for i in others if i not in positions and table.header[i]]
        _notice_unused(table, unused, "" if times else " If one holds the times, name it with data.time.")
    if not positions:
        raise DataError(f"{table.name} has no column of numbers. If a row is a series, set data.layout=rows.")
    for position in positions:
        table.position(table.header[position])  # Two columns of one name would become one series.

    def rows() -> Iterator[Record]:
        for position in positions:
            given = [step for step, (_, cells) in enumerate(records) if not is_missing(cells[position])]
            for line, cells in records[given[0] if times else 0 : given[-1] + 1] if given else ():
                yield line, [table.header[position], cells[position], *(cells[index] for index in clock)]

    return Table(table.name, [ID, VALUE, *times], rows, table.delimiter)


def from_rows(grid: Table, id: str | None, label: str | None, classes: Sequence[str] | None = None) -> Table:
    """Each row is a series, up to its last value. `id` and `label` are names in the header, or positions from 0.

    The new table has a time only if the header is made of dates or years. Rows to predict may lack the label:
    it is taken to be there if it has one of the `classes`.
    """
    keys = [name for name in (id, label) if name]
    header, start = (grid.header, 0) if grid.header else _header_of(grid, keys)
    named = Table(grid.name, header, grid.rows, grid.delimiter)
    body = [cells for line, cells in islice(grid.rows(), _SAMPLE) if line >= start and filled(cells) > 1]
    if label and classes is not None and (label.isdecimal() or not matches(header, [label])):
        is_there = label.isdecimal() and all(_class_of(_cell(cells, int(label))) in classes for cells in body)
        label = label if is_there else None
    id_at, label_at = (_position(named, name) if name else None for name in (id, label))
    dates = {i for i, name in enumerate(header) if _is_time(name)} - {id_at, label_at}
    is_dated = 2 * len(dates) > len(header)
    unused = [
        i
        for i in range(max([len(header), *map(len, body)]))
        if i not in (id_at, label_at) and (i not in dates if is_dated else _is_no_step(header, body, i))
    ]
    _notice_unused(grid, [name for i in unused if (name := header[i] if i < len(header) else str(i))])
    skipped = {id_at, label_at, *unused}

    def rows() -> Iterator[Record]:
        lines: dict[str, int] = {}
        notes = []
        for line, cells in grid.rows():
            steps = [i for i in range(len(cells)) if i not in skipped and (i in dates or not is_dated)]
            given = [n for n, i in enumerate(steps) if not is_missing(cells[i])]
            if line < start or is_blank(cells):
                continue
            name, kind = _cell(cells, id_at), _class_of(_cell(cells, label_at))
            if not any(is_number(cells[steps[n]]) for n in given) or (lines and is_total(name)):
                notes.append(line)
                continue
            if lines.setdefault(name := name if id else str(len(lines) + 1), line) != line:
                raise DataError(f'{grid.name}, line {line}: the id "{name:.60}" is that of line {lines[name]} too.')
            for i in steps[given[0] if is_dated else 0 : given[-1] + 1]:
                yield line, [name, cells[i], kind, header[i] if is_dated else ""]
        if notes:
            notice(f"{grid.name}: skipped {counted(len(notes), 'line')} with no series, first at line {notes[0]}.")

    return Table(grid.name, [ID, VALUE, LABEL, TIME if is_dated else ""], rows, grid.delimiter)


def _cell(cells: list[str], position: int | None) -> str:
    return "" if position is None or position >= len(cells) else cells[position].strip()


def _class_of(cell: str) -> str:
    """UCR's older files write the class 1 as 1.0000000e+00."""
    return f"{float(cell):g}" if re.fullmatch(r"-?\d\.\d+e[+-]\d+", cell) else label_key(cell)


def _is_time(name: str) -> bool:
    return looks_like_date(name) or bool(re.fullmatch(r"(?:19|20)\d\d(?:[0-5]\d(?:\d\d)?|年)?", name))


def _is_no_step(header: list[str], body: list[list[str]], index: int) -> bool:
    """Whether a column is a total, a data frame's index, or made of words."""
    if header and index < len(header) and (is_total(header[index]) or (index == 0 and not header[0])):
        return True
    cells = [row[index] for row in body if index < len(row)]
    return not _holds_numbers(cells) and not all(map(is_missing, cells))


def _position(table: Table, name: str) -> int:
    """A number is a position, also in a header that numbers the steps."""
    return int(name) if name.isdecimal() else table.position(name)


def _header_of(grid: Table, keys: list[str]) -> tuple[list[str], int]:
    """The header, which is empty if there is none, and the line at which the series start."""
    top = [(line, [cell.strip() for cell in cells]) for line, cells in islice(grid.rows(), _SAMPLE)]
    line, first = next(((line, cells) for line, cells in top if filled(cells) > 2), top[0])
    if names := [key for key in keys if not key.isdecimal()]:
        line, header = next(((line, cells) for line, cells in top if matches(cells, names)), (line, first))
        return header, line + 1
    steps = [cell for cell in first[1:] if cell]
    counts_up = any(steps == [str(start + n) for n in range(len(steps))] for start in (0, 1))
    is_header = not _holds_numbers(steps) or (counts_up and (first[0] in ("", "0") or not is_number(first[0])))
    if is_header or (all(map(_is_time, steps)) and steps == sorted(set(steps)) and not is_number(first[0])):
        notice(f"{grid.name}: line {line} is read as a header.")
        return first, line + 1
    if any(filled(cells) for above, cells in top if above < line):
        notice(f"{grid.name}: the lines above line {line} are skipped as a title.")
    return [], line
