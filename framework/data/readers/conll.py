"""Sentences with a tag for each word."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import Literal

from framework.core.errors import DataError
from framework.core.messages import notice
from framework.core.options import Natural
from framework.core.registry import register
from framework.data.example import Example
from framework.data.formats.tagged import tagged
from framework.data.input_readers import TextReader
from framework.io.textfile import detect_encoding, read_lines

_CONLLU_COLUMNS = {"lemma": 2, "upos": 3, "xpos": 4, "feats": 5, "deprel": 7}
_NO_WORD = ("#", "-DOCSTART-")
_INDEX = re.compile(r"\d[-+.\dE]*")
_WORD_HEADS = frozenset("word words token tokens form text char 字 词".split())
_TAG_HEADS = frozenset("tag tags label labels ner ner_tag ner_tags pos upos 标签 词性".split())
_SAMPLE = 200  # The layout is judged by so many words.


@register("data", "conll")
@dataclass(eq=False, kw_only=True)
class ConllReader(TextReader):
    """CoNLL-U, or a word and its tag on each line. A blank line ends a sentence.

    Options:
        word: The word's column, counted from 0. Null is the first, or the second if the first holds numbers.
        tag: The tag's column, by its CoNLL-U name or counted from 0. Null is `upos` in CoNLL-U, and the
            last column otherwise.
        filler: A tag that only marks the words about which nothing is asked. They count in neither the loss
            nor the accuracy, so their predicted tags mean nothing.
    """

    offers = ("tags", "stream", "sentences")

    word: Natural | None = None
    tag: Literal["upos", "xpos", "lemma", "feats", "deprel"] | Natural | None = None
    filler: str | None = None

    def unused_options(self) -> dict[str, str]:
        own = dict.fromkeys(() if self.targets == "tags" else ("tag", "filler"), "this task reads the words alone")
        return super().unused_options() | own

    def is_scored(self, tag: str) -> bool:
        return tag != self.filler

    def read(self, *paths: Path) -> Iterator[Example]:
        path = paths[0]
        lines = partial(read_lines, path, detect_encoding(path, self.encoding))
        sample = list(islice((text for text in lines() if text.strip() and not text.startswith(_NO_WORD)), _SAMPLE))
        width = mode([len(_cells(text)) for text in sample] or [2])
        firsts = [cells[0] for cells in map(_cells, sample) if len(cells) == width]
        conllu = width == 10 and firsts[0][:1].isdigit()
        numbered = sum(bool(_INDEX.fullmatch(cell)) for cell in firsts) > len(firsts) / 2
        word, tag = self._columns(path, conllu, width, numbered)
        heading = _heading(sample, word, tag)
        indented = all(text[0] in " \t" for text in sample)
        words: list[str] = []
        tags: list[str] = []
        start = 0
        for line, text in enumerate(chain(lines(), [""]), 1):
            if not text.strip():
                if words:
                    yield tagged(words, tags, f"{path}, line {start}")
                words, tags = [], []
                continue
            if heading and text == heading[0]:
                notice(f'{path}: skipped line {line}, "{heading.pop(0)[:60]}", as a title or a header.')
                continue
            cells = _cells(text)
            if len(cells) == width - 1 and text[0] in " \t" and not indented:  # The word is a space.
                cells.insert(0, "")
            # In the column of words, # can be one.
            comment = text.startswith("#") and (word > 0 or (not words and (len(cells) != width or " = " in text)))
            if comment or text.startswith("-DOCSTART-"):
                continue
            if len(cells) != width or max(word, tag) >= width or not cells[tag]:
                expected = f"a tag in column {tag} (from 0) of {max(width, word + 1, tag + 1)}"
                raise DataError(f'{path}, line {line}: expected a word and {expected}, but found "{text[:80]}".')
            if not conllu or cells[0].isdigit():  # 3-4 spans two words, and 5.1 is a word that is not there.
                start = start if words else line
                words.append(cells[word] or " ")
                tags.append(cells[tag])

    def _columns(self, path: Path, conllu: bool, width: int, numbered: bool) -> tuple[int, int]:
        """The columns of the word and of the tag."""
        tag = _CONLLU_COLUMNS[self.tag or "upos"] if conllu and not isinstance(self.tag, int) else self.tag
        if not isinstance(tag, int):
            tag = max(1, width - 1)
            if self.tag:
                notice(f"data.tag={self.tag} has no effect: {path} is not CoNLL-U, so its last column is the tag.")
            elif width > 2 + numbered and self.targets == "tags":
                notice(f"{path}: the tags are read from the last of {width} columns. For another, set data.tag.")
        word = int(conllu or (numbered and tag > 1)) if self.word is None else self.word
        if word and self.word is None and not conllu:
            notice(f"{path}: column 0 holds numbers, so the words are read from column 1. If not, set data.word.")
        if word == tag:
            raise DataError(f"{path}: column {word} cannot be both the word and the tag. Set data.word and data.tag.")
        return word, tag


def _heading(sample: list[str], word: int, tag: int) -> list[str]:
    """The lines above the data: a title, which has no tab where the rest have, and the names of the columns."""
    tabbed = ["\t" in text.strip("\t") or text[0] in " \t" for text in sample]
    above = tabbed.index(True) if sum(tabbed) > len(tabbed) / 2 else 0
    names = dict(enumerate(_cells(sample[above].lower()))) if sample else {}
    return sample[: above + (names.get(word) in _WORD_HEADS and names.get(tag) in _TAG_HEADS)]


def _cells(line: str) -> list[str]:
    """Only a tab or a plain space separates columns: in Chinese data a wide space is a word."""
    line = line.strip(" \t")
    if re.fullmatch(r'"[^\t]*"(\t"[^\t]*")+', line):  # A spreadsheet that quotes every field.
        return [cell[1:-1].replace('""', '"') for cell in line.split("\t")]
    return [cell.strip(" ") for cell in line.split("\t")] if "\t" in line else re.split(" +", line)
