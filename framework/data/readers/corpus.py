"""Plain text without labels."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal

from framework.core.errors import OptionError
from framework.core.registry import register
from framework.data.example import Example, Stream
from framework.data.input_readers import TextReader
from framework.data.reader import SPLITS
from framework.io.charsets import decode_name
from framework.io.folders import walk
from framework.io.locating import as_folder
from framework.io.textfile import read_blocks, read_lines, text_files

_TITLE = re.compile(r"\s*= [^=](?:.*[^=])? =\s*")  # WikiText's article; it stands between blank lines.
_MARKDOWN_TITLE = re.compile(r"# \S")
_SUBTITLE = re.compile(r"\s*= ?=.*= ?=\s*$|#{2,6} \S")
_PASSAGE_LINES = 1000


@register("data", "corpus")
@dataclass(eq=False, kw_only=True)
class CorpusReader(TextReader):
    """Plain text, in a file, a folder or an archive. The held-out share is its tail.

    Options:
        documents: For pre-training, what separates documents: a `blank_line`, the end of a `file`, or a
            top-level `heading` (`= Title =` or `# Title`).
        limit: Train on only the first so many lines.
    """

    offers = ("stream", "sentences")

    documents: Literal["blank_line", "file", "heading"] = "blank_line"

    def check(self) -> None:
        super().check()
        if self.folds:
            raise OptionError("folds", "a corpus is one running text, and has no rows to share among folds.")

    def unused_options(self) -> dict[str, str]:
        unused = super().unused_options() | {"group_repeats": "the held-out share of a corpus is its tail"}
        return unused | ({"documents": "a language model reads one running text"} if self.targets == "stream" else {})

    def read(self, *paths: Path) -> Iterator[Example]:
        given = as_folder(paths[0])
        document = 0
        for path, encoding in text_files(walk(given), self.encoding) if given.is_dir() else [(given, self.encoding)]:
            name = decode_name(str(path))
            if self.targets == "stream":
                block = "\n"
                for block in read_blocks(path, encoding):
                    yield Example(texts=(block,), document=0, origin=name)
                if not block.endswith("\n"):
                    yield Example(texts=("\n",), document=0, origin=name)
                continue
            for line, opens, passage in self._passages(read_lines(path, encoding)):
                document += opens
                yield Example(texts=(passage,), document=document, origin=f"{name}, line {line}")

    def _passages(self, lines: Iterable[str]) -> Iterator[tuple[int, bool, str]]:
        """Each paragraph's first line, whether it opens a document, and its text."""
        gathered: list[str] = []
        opens, after_blank = True, True
        for number, (line, following) in enumerate(pairwise(chain(lines, ["", ""])), 1):
            alone = after_blank and not following.strip()
            headed = self.documents == "heading"
            title = headed and bool((alone and _TITLE.fullmatch(line)) or _MARKDOWN_TITLE.match(line))
            after_blank = not line.strip()
            is_text = not (after_blank or title or (headed and _SUBTITLE.match(line)))
            if gathered and (not is_text or len(gathered) == _PASSAGE_LINES):
                yield number - len(gathered), opens, "\n".join(gathered) + "\n"
                gathered, opens = [], False
            if is_text:
                gathered.append(line)
            opens = opens or title or (after_blank and self.documents == "blank_line")

    def divide(self, stream: Stream, val_share: float, test_share: float) -> dict[str, Stream]:
        starts, total, document = [], 0, None
        for example in stream():
            if example.document != document:
                starts.append(total)
            total, document = total + len(example.texts[0]), example.document
        cuts = [int(total * (1 - val_share - test_share)), int(total * (1 - test_share))]
        if self.targets == "sentences":  # Keep documents whole, if there are enough of them.
            moved = [min([*starts[1:], total], key=lambda start: abs(start - cut)) for cut in cuts]
            if (moved[0] < moved[1] or not val_share) and (moved[1] < total or not test_share):
                cuts = moved
        bounds = pairwise([0, *cuts, total])
        parts: dict[str, Stream] = {
            name: partial(_between, stream, *span) for name, span in zip(SPLITS, bounds, strict=True)
        }
        if self.limit:
            parts["train"] = partial(_first_lines, parts["train"], self.limit)
        return parts


def _between(stream: Stream, start: int, end: int) -> Iterator[Example]:
    """The text from one character to another."""
    position = 0
    for example in stream():
        if text := example.texts[0][max(0, start - position) : max(0, end - position)]:
            yield replace(example, texts=(text,))
        position += len(example.texts[0])
        if position >= end:
            return


def _first_lines(stream: Stream, count: int) -> Iterator[Example]:
    for example in stream():
        *lines, rest = example.texts[0].split("\n", count)
        count -= len(lines)
        yield replace(example, texts=("".join(line + "\n" for line in lines) + (rest if count else ""),))
        if not count:
            return
