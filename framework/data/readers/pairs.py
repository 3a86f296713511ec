"""Source and target sentences."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.core.options import Natural
from framework.core.registry import register
from framework.data.example import Example
from framework.data.formats.tagged import tagged_line
from framework.data.input_readers import TextReader
from framework.io.delimited import Record, is_blank, split_records, tabs_are_quoted
from framework.io.locating import MissingFile
from framework.io.textfile import detect_encoding, read_lines

_COLUMN_NAMES = frozenset(
    "source target src tgt trg input output text translation summary question answer prompt response "
    "en zh de fr es ja ko ru english chinese german french spanish japanese korean russian "
    "原文 译文 源语言 目标语言 输入 输出 问题 答案 回答 正文 摘要 上联 下联".split()
)
_MOST_TITLES = 5
_LANGUAGES_IN_CHINESE = frozenset("中文 英文 汉语 英语 德语 法语 日语 韩语 俄语".split())


def _name_columns(source: str, target: str) -> bool:
    """Whether two cells look like a header. "English" beside "英语" may well be a translation, and does not."""
    names = {source.strip().casefold(), target.strip().casefold()}
    return len(names) == 2 and (names <= _COLUMN_NAMES or names <= _LANGUAGES_IN_CHINESE)


@register("data", "pairs")
@dataclass(eq=False, kw_only=True)
class PairsReader(TextReader):
    """A tab-separated file of source and target, or the two files `PREFIX.<source>` and `PREFIX.<target>`.

    For tagging, the source is words and the target is their tags.

    Options:
        source: The source's column, counted from 0 or by its name in a header, or its file's suffix.
        target: The same for the target.
        quoted: Whether a quote that opens a column is a spreadsheet's quoting, not text; null detects it.
        header: Whether a tab-separated file's first line names the columns; null means if it has usual names.
    """

    offers = ("text", "tags", "stream", "sentences")

    source: Natural | str = 0
    target: Natural | str = 1
    quoted: bool | None = None
    header: bool | None = None

    def _is_prefix(self, name: str) -> bool:
        named = isinstance(self.source, str) and isinstance(self.target, str)
        return named and not os.path.isfile(os.path.expanduser(name))

    def unused_options(self) -> dict[str, str]:
        if all(self._is_prefix(name) for name in (self.train, self.val, self.test) if name):
            return super().unused_options() | dict.fromkeys(("quoted", "header"), "it is for a tab-separated file")
        return super().unused_options()

    def files(self, name: str) -> list[Path]:
        if self._is_prefix(name):
            return [self.locate(f"{name}.{str(suffix).lstrip('.')}") for suffix in (self.source, self.target)]
        try:
            return [self.locate(name)]
        except MissingFile as error:
            raise DataError(f"{error} For two files, set their suffixes as data.source and data.target.") from None

    def read(self, *paths: Path) -> Iterator[Example]:
        skipped: list[int] = []
        halves: list[int] = []
        last = 0
        for line, source, target in self._columns(*paths) if len(paths) == 1 else self._parallel(*paths):
            if source.strip() or target.strip():
                origin, last = f"{paths[0]}, line {line}", line
                if self.targets == "tags":
                    yield tagged_line(source, target, origin)
                else:
                    yield Example(texts=(source,), target=target, origin=origin)
                if self.targets == "text" and not (source.strip() and target.strip()):
                    halves.append(line)
            else:
                skipped.append(line)
        if inner := [line for line in skipped if line < last]:
            notice(f"{paths[0]}: skipped {counted(len(inner), 'blank line')}, first at line {inner[0]}.")
        if halves:
            notice(f"{paths[0]}: one side is empty in {counted(len(halves), 'pair')}, first at line {halves[0]}.")

    def _columns(self, path: Path) -> Iterator[tuple[int, str, str]]:
        lines = partial(read_lines, path, detect_encoding(path, self.encoding))
        quoted = tabs_are_quoted(str(path), lines) if self.quoted is None else self.quoted
        records = partial(split_records, delimiter="\t", quoted=quoted)
        top = list(islice((record for record in records(lines()) if not is_blank(record[1])), _MOST_TITLES + 1))
        start, source, target = self._layout(path, top) if top else (1, 0, 1)
        for line, cells in records(lines()):
            if line < start:
                continue
            if len(cells) > max(source, target):
                yield line, str(cells[source]), str(cells[target])
            elif is_blank(cells):
                yield line, "", ""
            else:
                raise DataError(
                    f"{path}, line {line}: expected {max(source, target) + 1} columns separated by tabs, but found "
                    f"{len(cells)}. For a CSV, use data=table task=translate."
                )

    def _layout(self, path: Path, top: list[Record]) -> tuple[int, int, int]:
        """The line where the pairs start, below any title and header, and the columns of source and target."""
        above = next((i for i, (_, cells) in enumerate(top) if not is_blank(cells[1:])), 0)
        line, names = top[above][0], [cell.strip().casefold() for cell in top[above][1]]
        if above:
            notice(f"{path}: skipped {counted(above, 'line')} above the first pair, as a title.")
        sides = [str(side).casefold() for side in (self.source, self.target)]
        if isinstance(self.source, str) and self.header is not False and set(sides) <= set(names):
            return line + 1, names.index(sides[0]), names.index(sides[1])
        source = self.source if isinstance(self.source, int) else 0
        target = self.target if isinstance(self.target, int) else 1
        if (source, target) != (self.source, self.target):
            notice(f"{path} has no header with {' and '.join(sides)}, so columns {source} and {target} are read.")
        if self.header is None and len(names) > max(source, target) and _name_columns(names[source], names[target]):
            notice(f"{path}: line {line} is read as a header. If it is a pair, set data.header=false.")
            return line + 1, source, target
        return line + bool(self.header), source, target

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
