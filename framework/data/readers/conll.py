"""Sentences with a tag for each word."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal

from framework.core.errors import DataError
from framework.core.options import Count
from framework.core.registry import register
from framework.data.example import Example
from framework.data.reader import TextReader
from framework.files.textfile import detect_encoding, read_lines

_CONLLU_COLUMNS = {"lemma": 2, "upos": 3, "xpos": 4, "feats": 5, "deprel": 7}
_NO_WORD = ("#", "-DOCSTART-")


@register("data", "conll")
@dataclass(eq=False, kw_only=True)
class ConllReader(TextReader):
    """CoNLL-U, or a word and its tag on each line. A blank line ends a sentence.

    Options:
        tag: The tag's column, by its CoNLL-U name or counted from 0. Null is `upos` in CoNLL-U, and the
            last column otherwise.
    """

    offers = ("tags", "stream", "sentences")

    tag: Literal["upos", "xpos", "lemma", "feats", "deprel"] | Count | None = None

    def read(self, *paths: Path) -> Iterator[Example]:
        lines = partial(read_lines, paths[0], detect_encoding(paths[0], self.encoding))
        first = next((_cells(text) for text in lines() if text.strip() and not text.startswith(_NO_WORD)), [])
        conllu = len(first) == 10 and first[0][:1].isdigit()
        column = self._column(conllu, len(first))
        words: list[str] = []
        tags: list[str] = []
        start = 0
        for line, text in enumerate(chain(lines(), [""]), 1):
            if not text.strip():
                if words:
                    origin = f"{paths[0]}, line {start}"
                    yield Example((" ".join(words),), tuple(words), target=tuple(tags), origin=origin)
                words, tags = [], []
                continue
            cells = _cells(text)
            # Outside CoNLL-U, # can be a word.
            comment = text.startswith("#") and (conllu or (not words and (len(cells) != len(first) or " = " in text)))
            if comment or text.startswith("-DOCSTART-"):
                continue
            if len(cells) != len(first) or column >= len(cells) or not cells[column]:
                expected = f"a tag in column {column} (from 0) of {max(len(first), column + 1)}"
                raise DataError(f'{paths[0]}, line {line}: expected a word and {expected}, but found "{text[:80]}".')
            if not conllu or cells[0].isdigit():  # 3-4 spans two words, and 5.1 is a word that is not there.
                start = start if words else line
                words.append(cells[1 if conllu else 0])
                tags.append(cells[column])

    def _column(self, conllu: bool, width: int) -> int:
        if isinstance(self.tag, int):
            return self.tag
        return _CONLLU_COLUMNS[self.tag or "upos"] if conllu else max(1, width - 1)


def _cells(line: str) -> list[str]:
    """Only a tab or a plain space parts columns: in Chinese data a wide space is a word."""
    line = line.strip(" \t")
    return [cell.strip(" ") for cell in line.split("\t")] if "\t" in line else re.split(" +", line)
