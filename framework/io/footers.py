"""The totals and footnotes that stand among and below a table's rows."""

import re
from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence

from framework.io.delimited import Record, is_blank

Skipped = dict[str, list[int]]  # The lines that are no rows, by what they are called in a notice.

_TOTAL = re.compile(
    r"(?:(?:grand |sub-? ?)?totals?|sum|summe|gesamt(?:summe)?|insgesamt|totale|totaal|итого|всего"
    r"|[合总總小累共] *[计計]|总和|(?P<mean>average|mean|平均值?))\W*(?:\d{4}\W*)?|\d{4}年? ?(?:total|合计)",
    re.IGNORECASE,
)
_NOTE = re.compile(r"[*#©†]|(?:sources?|notes?|quelle|注|备注|说明|\w\w来源)\s*\d*\s*[:：]", re.IGNORECASE)
_LONGEST = 50  # Lines of a footer.


def is_total(cell: str) -> bool:
    """Whether a cell is the heading of a total or an average."""
    return bool(_TOTAL.fullmatch(cell.strip()))


def _shape(cell: str) -> str:
    """`a 0` for `Jan 2024`."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", cell.strip()[:200]))


class FooterFinder:
    """Tells a table's rows from the lines that only look like some, by its first rows.

    Anything may stand in the columns of `texts`. Those that are `numeric` hold the numbers that are read.
    """

    def __init__(self, body: Sequence[list[str]], width: int, texts: set[int], numeric: set[int]) -> None:
        self.width, self.texts, self.numeric = width, texts, numeric
        rows = [cells for cells in body[: 1 + len(body) // 2] if len(cells) >= width]
        found = {column: [_shape(cells[column]) for cells in rows] for column in {0, 1} - texts if column < width}
        # How the cells look in a leading column of dates, numbers or numbered ids.
        self.shapes = {column: set(own) for column, own in found.items() if 2 * sum("0" in s for s in own) > len(own)}
        self.has_totals = bool(numeric) and len(body) > 3

    def rows_of(self, records: Iterable[Record], blanks: Container[int], skipped: Skipped) -> Iterator[Record]:
        """Those that are neither totals nor a footer. None is blank; the lines that were are in `blanks`."""
        held: list[Record] = []  # They are a footer only if no row follows.
        names: set[str] = set()  # Where `Total` occurs twice, it is the name of something.
        for line, cells in records:
            first = cells[0].strip()
            column = 0 if first or len(cells) == 1 else 1
            total = _TOTAL.fullmatch(cells[column].strip())
            if total and column in self.shapes:
                skipped["total"].append(line)
                continue
            if total and first:
                closes = self.has_totals and not total["mean"] and first not in names
                names.add(first)
            else:
                closes = self._is_note(cells, bool(held) or line - 1 in blanks) if first else self._is_bare_total(cells)
            held.append((line, cells))
            if not closes or len(held) > _LONGEST:
                yield from held
                held.clear()
        skipped["closing line"] += [line for line, _ in held]

    def _is_note(self, cells: list[str], is_apart: bool) -> bool:
        """A note starts in the first column, and has the rest empty, or is marked, or stands apart from the rows."""
        is_marked, is_alone = is_apart or bool(_NOTE.match(cells[0])), is_blank(cells[1:])
        if not (is_marked or is_alone):
            return False
        if 0 not in self.shapes:
            return is_marked and (len(cells) < self.width or (is_alone and self.width > 1 and 0 not in self.texts))
        is_prose = sum(map(str.isalpha, cells[0])) > 5
        return _shape(cells[0]) not in self.shapes[0] and (is_prose or (is_marked and is_alone and self.width > 1))

    def _is_bare_total(self, cells: list[str]) -> bool:
        """It has no heading, where every row has a date."""
        is_dated = 0 not in self.numeric and all(len(shape) > 2 for shape in self.shapes.get(0, {""}))
        return self.has_totals and is_dated and is_blank([cell for i, cell in enumerate(cells) if i in self.texts])


def without_last(records: Iterable[Record], count: int, skipped: Skipped) -> Iterator[Record]:
    """All but the last so many."""
    held: deque[Record] = deque()
    for record in records:
        held.append(record)
        if len(held) > count:
            yield held.popleft()
    skipped["closing line"] += [line for line, _ in held]
