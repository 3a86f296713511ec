"""Tagged sentences in layouts other than CoNLL's."""

import re
from collections.abc import Iterator, Sequence

from framework.core.errors import DataError
from framework.core.messages import counted
from framework.data.example import Example
from framework.data.formats.label_lists import list_items
from framework.io.tables import Table


def tagged(words: Sequence[str], tags: Sequence[str], origin: str) -> Example:
    """A sentence with a tag for each word."""
    if len(words) != len(tags):
        counts = f"{counted(len(words), 'word')} but {counted(len(tags), 'tag')}"
        raise DataError(f"{origin} has {counts}. Each word needs one tag, and both are separated by spaces.")
    return Example((" ".join(words),), tuple(words), target=tuple(tags), origin=origin)


def tagged_line(words: str, tags: str, origin: str) -> Example:
    """From two lists in brackets, or from words and tags that are separated by spaces. A wide space is a word."""
    if (listed := list_items(tags)) is not None:
        return tagged(list_items(words) or words.split(), listed, origin)
    return tagged(re.findall("[^ \t]+", words), tags.split(), origin)


def sentences(table: Table, sentence: str, word: str, tag: str) -> Iterator[Example]:
    """From a table with a row for each word. A sentence starts where its column has a new value."""
    positions = [table.position(column) for column in (sentence, word, tag)]
    words: list[str] = []
    tags: list[str] = []
    current = origin = ""
    for line, cells in table.rows():
        name, text, label = (cells[index].strip(" ") for index in positions)
        if not label:
            raise DataError(f'{table.name}, line {line}: the word "{text[:60]}" has no "{tag}".')
        if not (name or current):
            raise DataError(f'{table.name}, line {line}: "{sentence}" is empty, but must name the first sentence.')
        if words and name not in ("", current):
            yield tagged(words, tags, origin)
            words, tags = [], []
        if not words:
            current, origin = name, f"{table.name}, line {line}"
        words.append(text or " ")
        tags.append(label)
    if words:
        yield tagged(words, tags, origin)
