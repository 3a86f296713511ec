"""Sentences with a tag for each word."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

from framework.core.errors import DataError
from framework.core.options import Count
from framework.core.registry import register
from framework.core.textfile import read_lines
from framework.data.example import Example
from framework.data.reader import TextReader

_CONLLU_COLUMNS = {"lemma": 2, "upos": 3, "xpos": 4, "feats": 5, "deprel": 7}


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
        words: list[str] = []
        tags: list[str] = []
        start = 0
        for line, text in enumerate(chain(read_lines(paths[0], self.encoding), [""]), 1):
            if not text.strip():
                if words:
                    origin = f"{paths[0]}, line {start}"
                    yield Example((" ".join(words),), tuple(words), target=tuple(tags), origin=origin)
                words, tags = [], []
            elif pair := self._word_and_tag(text, f"{paths[0]}, line {line}", opening=not words):
                start = start if words else line
                words.append(pair[0])
                tags.append(pair[1])

    def _word_and_tag(self, text: str, origin: str, opening: bool) -> tuple[str, str] | None:
        cells = text.strip().split("\t") if "\t" in text.strip() else text.split()
        comment = opening and text.startswith("#") and "\t" not in text and len(cells) != 2
        if comment or text.startswith(("# newdoc", "# newpar", "-DOCSTART-")):
            return None
        conllu = len(cells) == 10 and cells[0][0].isdigit()
        if conllu and not cells[0].isdigit():  # 3-4 spans two words, and 5.1 is a word that is not there.
            return None
        if isinstance(self.tag, int):
            column = self.tag
        else:
            column = _CONLLU_COLUMNS[self.tag or "upos"] if conllu else max(1, len(cells) - 1)
        if column >= len(cells):
            raise DataError(f'{origin}: expected a word and its tag, but found "{text[:80]}".')
        return cells[1 if conllu else 0].strip(), cells[column].strip()
