"""Source and target sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.core.options import Natural
from framework.core.registry import register
from framework.core.textfile import read_lines
from framework.data.example import Example
from framework.data.reader import TextReader


@register("data", "pairs")
@dataclass(eq=False, kw_only=True)
class PairsReader(TextReader):
    """A tab-separated file of source and target, or the two files `PREFIX.<source>` and `PREFIX.<target>`.

    Options:
        source: The source's column, counted from 0, or its file's suffix.
        target: The same for the target.
    """

    offers = ("text", "stream", "sentences")

    source: Natural | str = 0
    target: Natural | str = 1

    def files(self, name: str) -> list[Path]:
        if Path(name).expanduser().is_file() or isinstance(self.source, int):
            return [self.locate(name)]
        return [self.locate(f"{name}.{suffix}") for suffix in (self.source, self.target)]

    def read(self, *paths: Path) -> Iterator[Example]:
        skipped = []
        for line, source, target in self._columns(*paths) if len(paths) == 1 else self._parallel(*paths):
            if source.strip() or target.strip():
                yield Example(texts=(source,), target=target, origin=f"{paths[0]}, line {line}")
            else:
                skipped.append(line)
        if skipped:
            notice(f"{paths[0]}: skipped {counted(len(skipped), 'blank line')}, first at line {skipped[0]}.")

    def _columns(self, path: Path) -> Iterator[tuple[int, str, str]]:
        source = self.source if isinstance(self.source, int) else 0
        target = self.target if isinstance(self.target, int) else 1
        for line, text in enumerate(read_lines(path, self.encoding), 1):
            cells = text.split("\t") if text.strip() else [""] * (max(source, target) + 1)
            if len(cells) <= max(source, target):
                raise DataError(f"{path}, line {line}: expected a source and a target parted by a tab.")
            yield line, cells[source], cells[target]

    def _parallel(self, *paths: Path) -> Iterator[tuple[int, str, str]]:
        for line, (source, target) in enumerate(zip_longest(*(read_lines(p, self.encoding) for p in paths)), 1):
            if source is None or target is None:
                counts = [f"{p} has {sum(1 for _ in read_lines(p, self.encoding)):,} lines" for p in paths]
                raise DataError(f"Parallel files must match line for line, but {' and '.join(counts)}.")
            yield line, source, target
