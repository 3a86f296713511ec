"""Several labels for a row: as a list in one cell, or as columns of 0 and 1."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from framework.core.errors import DataError
from framework.core.messages import notice
from framework.io.tables import Table
from framework.io.typed_tables import as_cell, parse_literal

LabelReader = Callable[[list[str], int], tuple[str, ...]]  # From a row's cells and its line.

SEPARATORS = ";|,；，、"
_OTHER_SEPARATORS = ("#", "/", "+", "&", "::", ":", "^", "~", "\n", "\t", "／")  # These occur inside labels too.
_NONE = "\0"  # The separator of a column in which no row has two labels.
_ITEM = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|([^\s,'"][^,]*)""")  # As Python, NumPy or PostgreSQL prints it.
_LIST = re.compile(r"""\[(.*)\]|\{(.*)\}|c?\((["'].*["'],?|)\)|(?:set\(\)|character\(0\))()""", re.DOTALL)
_NESTED = re.compile(r"""\s*(\[\s*)?\{\s*["'].*?["']\s*:|\s*\[\s*\[\s*\d""")
_FLAGS = dict.fromkeys(("true", "yes", "y", "是"), True) | dict.fromkeys(("false", "no", "n", "否", ""), False)
_BIT = re.compile(r"[01](?:\.0*)?|true|false", re.IGNORECASE)


def list_items(cell: str) -> list[str] | None:
    """The items of a list in brackets or braces, if the cell is one."""
    if not (found := _LIST.fullmatch(cell := cell.strip())):
        return None
    inside = found[found.lastindex or 0]
    # Python would join the items of NumPy's lists, which have no commas.
    if cell[0] == "[" and inside[:1] != "'" and isinstance(items := parse_literal(cell), list):
        return list(map(as_cell, items))
    return ["".join(groups) for groups in _ITEM.findall(inside) if groups[2] != "NULL"]


def _flag(cell: str) -> bool | None:
    try:
        return {0.0: False, 1.0: True}.get(float(cell))
    except ValueError:
        return _FLAGS.get(cell.strip().lower())


def _bits(cell: str) -> list[str] | None:
    """The items of a cell that holds only zeros and ones."""
    items = re.findall(r"[^\s,;|\[\](){}]+", cell)
    if len(items) == 1 and len(items[0]) > 2 and items[0].isdigit():
        items = list(items[0])
    return items if all(map(_BIT.fullmatch, items)) else None


def _in_object(value: object) -> list[str] | None:
    """The labels of Label Studio's `{"choices": [...]}`, of spaCy's flags, or of a list of objects with names."""
    if isinstance(value, list):
        names = [
            next((item[key] for key in ("name", "label", "value") if isinstance(item.get(key), str)), None)
            for item in value
            if isinstance(item, dict) and not any(key.startswith("start") for key in item)
        ]
        return [name for name in names if name] if len(names) == len(value) and all(names) else None
    match list(value.values()) if isinstance(value, dict) else None:
        case [list(items)] if all(isinstance(item, str) for item in items):
            return items
        case list(values) if isinstance(value, dict) and None not in (flags := [_flag(as_cell(v)) for v in values]):
            return [name for name, flag in zip(value, flags, strict=True) if flag]
    return None


def refuse_objects(cell: str, origin: str) -> None:
    """A JSON object, or a list of objects or of spans, would become a class of its own."""
    if _NESTED.match(cell):
        raise DataError(
            f"{origin}: the label {cell[:60]} is a JSON object or a list of spans. data.labels reads a list, or "
            "flags of 0 and 1. For entities with offsets, use data=spans. For one key of an object, name it "
            "as COLUMN.KEY."
        )


@dataclass(frozen=True)
class ListFormat:
    """How a column writes its lists."""

    separator: str = _NONE
    whole: Collection[str] = ("N/A", "n/a")  # Labels with the separator in them.
    bits: int = 0  # The length of a list of zeros and ones, whose positions from 0 are the labels.

    def labels(self, cell: str, origin: str = "") -> tuple[str, ...]:
        """The labels in a cell, each once. A list in brackets needs no separator."""
        items: list[str] | None
        if self.bits:
            items = self._positions(cell, origin)
        elif _NESTED.match(cell):
            if (items := _in_object(parse_literal(cell))) is None:
                refuse_objects(cell, origin)
        elif (items := list_items(cell)) is None:
            items = self._split(cell)
        return tuple(dict.fromkeys(filter(None, map(str.strip, items or ()))))

    def _positions(self, cell: str, origin: str) -> list[str]:
        if (bits := _bits(cell)) is None or len(bits) not in (0, self.bits):
            raise DataError(
                f'{origin}: expected {self.bits} zeros and ones, as in the other rows, but found "{cell:.60}".'
            )
        return [str(position) for position, bit in enumerate(bits) if _flag(bit)]

    def _split(self, cell: str) -> list[str]:
        if not (kept := "|".join(re.escape(label) for label in self.whole if label in cell)):
            return cell.split(self.separator)
        mark = re.escape(self.separator)
        return re.findall(rf"(?s)\s*((?:{kept})(?=\s*(?:{mark}|$))|.*?)\s*(?:{mark}|$)", cell)


def find_format(table: Table, column: str) -> ListFormat:
    """The right separator leaves the fewest different labels, since a wrong one makes a label of each combination."""
    position, where = table.position(column), f'{table.name}: the labels in "{column}"'
    cells = {row[position].strip() for _, row in table.rows()} - {""}
    if bits := _common_bits(cells):
        notice(f"{where} are read as {bits} zeros and ones, and named by position from 0. data.label_map renames them.")
        return ListFormat(bits=bits)
    cells = {cell for cell in cells if list_items(cell) is None}
    usual = [ListFormat(mark) for mark in SEPARATORS if any(mark in cell for cell in cells)]
    others = [form for mark in _OTHER_SEPARATORS if (form := _if_evident(mark, cells))]
    forms = usual + others or [ListFormat(), ListFormat(" ")]
    best = min(forms, key=lambda form: len({label for cell in cells for label in form.labels(cell)}))
    is_plain = forms == usual == [best] and (best.separator not in ",，、" or _if_evident(best.separator, cells))
    if best.separator != _NONE and not is_plain:
        notice(f"{where} are taken to be separated by {best.separator!r}. If they are not, set data.label_separator.")
    return best


def _common_bits(cells: Collection[str]) -> int:
    """The length that most cells have, if all are zeros and ones. Lists of the labels 0 and 1 differ in length."""
    found = [_bits(cell) for cell in cells]
    lengths = [len(bits) for bits in found if bits]
    if None in found or not lengths:
        return 0
    usual = max(set(lengths), key=lengths.count)
    return usual if usual > 2 or (usual == 2 and set(lengths) == {2}) else 0


def _if_evident(mark: str, cells: Collection[str]) -> ListFormat | None:
    """A mark separates if the parts of some cell all occur in other company too, and that leaves no more labels."""
    if not any(mark in cell for cell in cells):
        return None
    parts = {cell: ListFormat(mark).labels(cell) for cell in cells}
    homes: dict[str, set[str]] = defaultdict(set)
    for cell, own in parts.items():
        for part in own:
            homes[part].add(cell)
    # The parts of `I/O` and of `C#` never occur without each other.
    whole = {cell for cell, own in parts.items() if mark in cell and all(cell in h for p in own for h in homes[p])}
    form = ListFormat(mark, [*ListFormat.whole, *sorted(whole)])
    recurs = any(
        len(own) > 1 and cell not in whole and all(len(homes[p]) > 1 for p in own) for cell, own in parts.items()
    )
    return form if recurs and len({label for cell in cells for label in form.labels(cell)}) <= len(cells) else None


def list_reader(table: Table, column: str, form: ListFormat) -> LabelReader:
    """For one column of lists."""
    position = table.position(column)
    return lambda cells, line: form.labels(cells[position], f"{table.name}, line {line}")


def flag_reader(table: Table, columns: Sequence[str]) -> LabelReader:
    """For columns of 0 and 1, whose names are the labels."""
    positions = {column: table.position(column) for column in columns}

    def is_set(column: str, cell: str, line: int) -> bool:
        if (flag := _flag(cell)) is None:
            raise DataError(
                f'{table.name}, line {line}: "{cell[:60]}" in column "{column}" is neither 0 nor 1. '
                f"For one column of lists, leave out the brackets: data.labels={column}."
            )
        return flag

    return lambda cells, line: tuple(name for name, index in positions.items() if is_set(name, cells[index], line))
