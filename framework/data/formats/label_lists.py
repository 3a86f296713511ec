"""Several labels for a row: as a list in one cell, or as columns of 0 and 1."""

import json
import re
from collections.abc import Callable, Sequence

from framework.core.errors import DataError
from framework.core.messages import notice
from framework.io.tables import Table
from framework.io.typed_tables import as_cell

LabelReader = Callable[[list[str], int], tuple[str, ...]]  # From a row's cells and its line.

SEPARATORS = ";|,；，、"
_NONE = "\n"  # The separator of a column in which no row has two labels.
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,'"][^,]*)""")  # In a list as Python or NumPy prints it.
_NESTED = re.compile(r"""\s*(\[\s*)?\{\s*["'].*?["']\s*:|\s*\[\s*\[\s*\d""")
_FLAGS = dict.fromkeys(("true", "yes", "y", "是"), True) | dict.fromkeys(("false", "no", "n", "否", ""), False)


def list_items(cell: str) -> list[str] | None:
    """The items of a list in brackets, if the cell is one."""
    if not ((cell := cell.strip()).startswith("[") and cell.endswith("]")):
        return None
    try:
        return list(map(as_cell, json.loads(cell)))
    except (ValueError, RecursionError):
        return ["".join(groups) for groups in _ITEM.findall(cell[1:-1])]


def split_labels(cell: str, separator: str) -> tuple[str, ...]:
    """The labels in a cell, each once. A list in brackets needs no separator."""
    items = cell.split(separator) if (listed := list_items(cell)) is None else listed
    return tuple(dict.fromkeys(filter(None, map(str.strip, items))))


def refuse_objects(cell: str, origin: str) -> None:
    """A JSON object, or a list of objects or of spans, would become a class of its own."""
    if _NESTED.match(cell):
        raise DataError(
            f"{origin}: the label {cell[:60]} is a JSON object or a list of spans. For entities with offsets, use "
            "data=spans. For one key of an object, name it as COLUMN.KEY."
        )


def find_separator(table: Table, column: str) -> str:
    """The separator that leaves the fewest different labels, since a wrong one makes a label of each combination."""
    position = table.position(column)
    cells = {cell for _, row in table.rows() if list_items(cell := row[position].strip()) is None}
    present = [mark for mark in SEPARATORS if any(mark in cell for cell in cells)]
    best = min(present or [_NONE, " "], key=lambda mark: len({x for cell in cells for x in split_labels(cell, mark)}))
    if len(present) > 1 or best == " ":
        notice(
            f'{table.name}: the labels in "{column}" are taken to be separated by "{best}". If they are not, set '
            "data.label_separator."
        )
    return best


def list_reader(table: Table, column: str, separator: str) -> LabelReader:
    """For one column of lists."""
    position = table.position(column)

    def read(cells: list[str], line: int) -> tuple[str, ...]:
        refuse_objects(cells[position], f"{table.name}, line {line}")
        return split_labels(cells[position], separator)

    return read


def flag_reader(table: Table, columns: Sequence[str]) -> LabelReader:
    """For columns of 0 and 1, whose names are the labels."""
    positions = {column: table.position(column) for column in columns}

    def is_set(column: str, cell: str, line: int) -> bool:
        try:
            flag = {0.0: False, 1.0: True}.get(float(cell))
        except ValueError:
            flag = _FLAGS.get(cell.strip().lower())
        if flag is None:
            raise DataError(
                f'{table.name}, line {line}: "{cell[:60]}" in column "{column}" is neither 0 nor 1. '
                f"For one column of lists, leave out the brackets: data.labels={column}."
            )
        return flag

    return lambda cells, line: tuple(name for name, index in positions.items() if is_set(name, cells[index], line))
