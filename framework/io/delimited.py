"""Lines of CSV or TSV to fields.

The csv module cannot tell a quote that is only text from one that opens a field, and silently merges rows at it.
"""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator

from framework.core.messages import counted, notice
from framework.io.textfile import LONGEST_LINE

Record = tuple[int, list[str]]  # The number of the first line, and the fields.
Lines = Callable[[], Iterator[str]]

_OPENING = re.compile(' *"')
_INSIDE = re.compile('(?:[^"]++|"")*+')


class Quoted(str):
    """A field that stood in quotes."""


def split_records(lines: Iterable[str], delimiter: str, quoted: bool) -> Iterator[Record]:
    """With `quoted`, a field that opens with a quote loses it, if a lone quote closes it just before its end."""
    source = iter(lines)
    ahead: deque[str] = deque()  # Read in the search for a closing quote that was not found.
    closing = re.compile(f'" *?(?={re.escape(delimiter)}|\\Z)')

    def following() -> str | None:
        return ahead.popleft() if ahead else next(source, None)

    def quoted_field(line: str, start: int) -> tuple[list[str], str, int] | None:
        parts, taken, size = [], [], 0
        current: str | None = line
        while current is not None and size <= LONGEST_LINE:
            end = _INSIDE.match(current, start).end()  # type: ignore[union-attr]
            parts.append(current[start:end])
            if end < len(current):
                if closed := closing.match(current, end):
                    return parts, current, closed.end()
                break
            size, start = size + len(current) + 1, 0
            if (current := following()) is not None:
                taken.append(current)
        ahead.extendleft(reversed(taken))
        return None

    number = 0
    while (line := following()) is not None:
        first = number = number + 1
        if not quoted or '"' not in line:
            yield first, line.split(delimiter)
            continue
        cells: list[str] = []
        position = 0
        while position <= len(line):
            opening = _OPENING.match(line, position)
            if field := opening and quoted_field(line, opening.end()):
                parts, line, end = field
                number += len(parts) - 1
                cells.append(Quoted("\n".join(parts).replace('""', '"')))
            else:
                end = found if (found := line.find(delimiter, position)) >= 0 else len(line)
                cells.append(line[position:end])
            position = end + len(delimiter)
        yield first, cells


def is_blank(cells: list[str]) -> bool:
    """Whether a row holds nothing."""
    return not "".join(cells).strip()


def tabs_are_quoted(name: str, lines: Lines) -> bool:
    """Whether a tab-separated file quotes its fields as a spreadsheet does, or its quotes are text."""
    plain: Counter[int] = Counter()
    opened = []
    for number, cells in split_records(lines(), "\t", quoted=False):
        plain[len(cells)] += not is_blank(cells)
        if any(cell.startswith('"') for cell in cells):
            opened.append(number)
    if not opened:
        return False
    widths: Counter[int] = Counter()
    as_text = needed = rows_with_quotes = 0
    for _, cells in split_records(lines(), "\t", quoted=True):
        widths[len(cells)] += not is_blank(cells)
        rows_with_quotes += any(type(cell) is Quoted for cell in cells)
        for cell in cells:
            if '"' in cell and type(cell) is not Quoted:
                as_text += 1
            elif type(cell) is Quoted:  # Excel quotes a field with a comma even here.
                needed += '"' in cell or "," in cell or not cell
    if _ragged(plain) != _ragged(widths) or plain != widths:
        quoted = _ragged(widths) < _ragged(plain)
    else:
        quoted = not as_text and (needed > 0 or rows_with_quotes >= widths.total() - 1 > 0)
    reading = "quoting, as a spreadsheet writes it" if quoted else "part of the text"
    other, flag = ("false", "--no-quoted") if quoted else ("true", "--quoted")
    notice(
        f"{name}: the quotes that open a field in {counted(len(opened), 'line')}, first line {opened[0]}, are read as "
        f"{reading}. If that is wrong, set data.quoted={other} ({flag} in predict)."
    )
    return quoted


def _ragged(widths: Counter[int]) -> int:
    return widths.total() - max(widths.values())
