"""Source and target sentences."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.core.options import Natural
from framework.core.registry import register
from framework.data.example import Example
from framework.data.files.delimited import is_blank, split_records, tabs_are_quoted
from framework.data.reader import TextReader
from framework.files.textfile import detect_encoding, read_lines

_COLUMN_NAMES = frozenset(
    "source target src tgt trg input output text translation summary question answer prompt response "
    "en zh de fr es ja ko ru english chinese german french spanish japanese korean russian "
    "原文 译文 源语言 目标语言 输入 输出 问题 答案 回答 正文 摘要 上联 下联".split()
)
_LANGUAGES_IN_CHINESE = frozenset("中文 英文 汉语 英语 德语 法语 日语 韩语 俄语".split())


def _name_columns(source: str, target: str) -> bool:
    """Whether two cells look like a header. "English" beside "英语" may well be a translation, and does not."""
    names = {source.strip().casefold(), target.strip().casefold()}
    return len(names) == 2 and (names <= _COLUMN_NAMES or names <= _LANGUAGES_IN_CHINESE)


@register("data", "pairs")
@dataclass(eq=False, kw_only=True)
class PairsReader(TextReader):
    """A tab-separated file of source and target, or the two files `PREFIX.<source>` and `PREFIX.<target>`.

    Options:
        source: The source's column, counted from 0, or its file's suffix.
        target: The same for the target.
        quoted: Whether a quote that opens a column is a spreadsheet's quoting, not text; null detects it.
        header: Whether a tab-separated file's first line names the columns; null means if it has usual names.
    """

    offers = ("text", "stream", "sentences")

    source: Natural | str = 0
    target: Natural | str = 1
    quoted: bool | None = None
    header: bool | None = None

    def files(self, name: str) -> list[Path]:
        path = Path(os.path.expanduser(name))
        if isinstance(self.source, str) and isinstance(self.target, str) and not os.path.isfile(path):
            return [self.locate(f"{name}.{suffix.lstrip('.')}") for suffix in (self.source, self.target)]
        try:
            return [self.locate(name)]
        except DataError as error:
            if not str(error).startswith("there is no"):
                raise
            raise DataError(f"{error} For two files, set their suffixes as data.source and data.target.") from None

    def read(self, *paths: Path) -> Iterator[Example]:
        skipped: list[int] = []
        halves: list[int] = []
        last = 0
        for line, source, target in self._columns(*paths) if len(paths) == 1 else self._parallel(*paths):
            if source.strip() or target.strip():
                yield Example(texts=(source,), target=target, origin=f"{paths[0]}, line {line}")
                last = line
                if self.targets == "text" and not (source.strip() and target.strip()):
                    halves.append(line)
            else:
                skipped.append(line)
        if inner := [line for line in skipped if line < last]:
            notice(f"{paths[0]}: skipped {counted(len(inner), 'blank line')}, first at line {inner[0]}.")
        if halves:
            notice(f"{paths[0]}: one side is empty in {counted(len(halves), 'pair')}, first at line {halves[0]}.")

    def _columns(self, path: Path) -> Iterator[tuple[int, str, str]]:
        source = self.source if isinstance(self.source, int) else 0
        target = self.target if isinstance(self.target, int) else 1
        lines = partial(read_lines, path, detect_encoding(path, self.encoding))
        quoted = tabs_are_quoted(str(path), lines) if self.quoted is None else self.quoted
        for line, cells in split_records(lines(), "\t", quoted):
            whole = len(cells) > max(source, target)
            if line == 1 and self.header is None and whole and _name_columns(cells[source], cells[target]):
                notice(f"{path}: line 1 is read as a header. If it is a pair, set data.header=false.")
            elif line == 1 and self.header:
                continue
            elif whole:
                yield line, str(cells[source]), str(cells[target])
            elif is_blank(cells):
                yield line, "", ""
            else:
                raise DataError(
                    f"{path}, line {line}: expected {max(source, target) + 1} columns parted by tabs, but found "
                    f"{len(cells)}. For a CSV, use data=table task=translate."
                )

    def _parallel(self, *paths: Path) -> Iterator[tuple[int, str, str]]:
        sides = [partial(read_lines, path, detect_encoding(path, self.encoding)) for path in paths]
        for line, (source, target) in enumerate(zip_longest(*(lines() for lines in sides)), 1):
            if (source is None or target is None) and (source or target or "").strip():
                counts = [counted(sum(1 for _ in lines()), "line") for lines in sides]
                raise DataError(
                    f"Parallel files must match line for line, but {paths[0]} has {counts[0]} and {paths[1]} has "
                    f"{counts[1]}."
                )
            yield line, source or "", target or ""
