"""Finding a table's header among its first rows: below any title, and perhaps on several lines."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

Rows = Sequence[list[str]]

_MOST_LINES = 4
_HAS_VALUE = re.compile(r"\d|^(?:true|false|yes|no|是|否)$", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d]|[%°$€£¥]")
_NO_VALUE = frozenset("na n/a n.a. #n/a #na <na> nan -nan null none nil missing \\n".split())


def plain_name(name: str) -> str:
    """What spellings of a column's name share that differ in case, width or spacing."""
    return re.sub(r"[\s_\-\u200b\ufeff]", "", unicodedata.normalize("NFKC", name[:200])).casefold()


def matches(cells: list[str], wanted: Sequence[str]) -> int:
    """How many of the wanted columns a row names."""
    return len(set(map(plain_name, wanted)).intersection(map(plain_name, cells)))


def filled(cells: list[str]) -> int:
    """How many cells hold something."""
    return sum(bool(cell.strip()) for cell in cells)


def has_header(rows: Rows, wanted: Sequence[str]) -> bool:
    """A model that was trained on a file without a header can meet one with."""
    first = next((cells for cells in rows if filled(cells) > 1), rows[0])
    return matches(first, wanted) == len(wanted) > 0


def header_row(rows: Rows, wanted: Sequence[str]) -> int:
    """The first row that names the most wanted columns. A title has one cell, so it loses against a wider row."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    ranks = [(matches(cells, wanted), len(cells) >= width and filled(cells) > 1) for cells in rows]
    best = ranks.index(max(ranks))
    # A cell of the data may spell a column's name by chance. What stands above a header is never a table itself.
    full = [i for i in range(best) if filled(rows[i]) >= max(2, filled(rows[best]))]
    return full[0] if full and ranks[best][0] < max(2, len(wanted)) else best


def find_header(rows: Rows, wanted: Sequence[str], valued: Sequence[str]) -> tuple[int, int, list[str]]:
    """The header's first row, the row after its last, and the names. `valued` columns hold numbers or times."""
    best = header_row(rows, wanted)
    first, end, names = best, best + 1, [cell.strip() for cell in rows[best]]
    if not _names_all(names, wanted):
        spans = ((start, start + size) for size in range(2, _MOST_LINES + 1) for start in range(len(rows) - size))
        for start, stop in (span for span in spans if abs(span[0] - best) < _MOST_LINES):
            merged = _merged(rows[start:stop], wanted)
            ends_here = any(map(_HAS_VALUE.match, rows[stop])) and not any(map(_is_data, rows[start:stop]))
            if ends_here and _names_all(merged, wanted):
                first, end, names = start, stop, merged
                break
    positions = [index for index, name in enumerate(names) if matches([name], valued)]
    while end - first < _MOST_LINES and end + 1 < len(rows) and _is_units(rows[end], positions):
        end += 1
    return first, end, names


def _names_all(names: list[str], wanted: Sequence[str]) -> bool:
    counts = Counter(map(plain_name, names))
    return all((name in names and names.count(name) == 1) or counts[plain_name(name)] == 1 for name in wanted)


def _is_data(cells: list[str]) -> bool:
    """Whether a cell is a number other than a year."""
    return any(re.fullmatch(r"(?!(?:19|20)\d\d$)[-+]?\d[\d.,]*", cell.strip()) for cell in cells)


def _merged(lines: Rows, wanted: Sequence[str]) -> list[str]:
    """A column goes by any one of its headings, or by all of them together. A merged cell heads those to its right."""
    columns = [[cell.strip() for cell in column] for column in zip_longest(*lines, fillvalue="")]
    top, names = "", []
    for column in columns:
        top = column[0] or top
        joined = " ".join(filter(None, [top if any(column[1:]) else column[0], *column[1:]]))
        names.append(next((name for name in (joined, *column) if name and matches([name], wanted)), joined))
    return names


def _is_units(cells: list[str], positions: list[int]) -> bool:
    """Whether a row has words, such as units, wherever numbers and times belong. One word alone may be a slip."""
    own = [cells[index].strip() for index in positions if index < len(cells)]
    words = [cell for cell in own if _WORD.search(cell) and cell.lower() not in _NO_VALUE]
    if not words or any(_HAS_VALUE.search(re.sub(r"(?<=[a-z])[23]\b|[(\[（].*", "", cell)) for cell in own):
        return False
    return len(own) > 1 or filled(cells) < len(cells) or words[0][0] in "([（"
