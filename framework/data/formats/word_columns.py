"""A series' column of words, such as the kind of holiday, as a column of 0 and 1 for each word."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from framework.core.messages import notice
from framework.io.numbers import is_missing, is_number
from framework.io.tables import Table

FLAGS = {"true": 1.0, "yes": 1.0, "是": 1.0, "false": 0.0, "no": 0.0, "否": 0.0}  # These are numbers.
_MOST_WORDS = 50


def _word(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def find_words(table: Table, names: Sequence[str]) -> dict[str, list[str]]:
    """Those of some columns whose different values are mostly words, each with its values by falling frequency."""
    counts: dict[int, Counter[str]] = {table.position(name): Counter() for name in names}
    for _, cells in table.rows() if names else ():
        for position, seen in counts.items():
            seen[cells[position]] += 1
    found = {}
    for name in names:
        seen = counts[table.position(name)]
        are_numbers = [_word(cell) in FLAGS or is_number(cell) for cell in seen if not is_missing(cell)]
        if are_numbers and 2 * sum(are_numbers) <= len(are_numbers):
            words = [*dict.fromkeys(_word(cell) for cell, _ in seen.most_common() if cell.strip())]
            found[name] = words[:_MOST_WORDS]
            notice(f'{table.name}: "{name}" holds words, such as "{words[0]:.60}", and is read as a category.')
    return found


def flag_names(name: str, words: Sequence[str]) -> list[str]:
    """What the columns of 0 and 1 are called."""
    return [f"{name}={word}" for word in words]


class WordColumn:
    """Reads the cells of one such column. An empty cell is none of the words."""

    def __init__(self, table: Table, name: str, words: Sequence[str]) -> None:
        self.table, self.name, self.position = table, name, table.position(name)
        self.words, self.names = words, flag_names(name, words)
        self._announced = False

    def read(self, cell: str, line: int) -> list[float]:
        """A 1 for the cell's word, and a 0 for each other."""
        if (word := _word(cell)) and word not in self.words and not self._announced:
            self._announced = True
            notice(
                f'{self.table.name}, line {line}: "{cell:.60}" is not among the {len(self.words)} values of '
                f'"{self.name}" that the model knows. Any such value counts as empty.'
            )
        return [float(word == known) for known in self.words]
