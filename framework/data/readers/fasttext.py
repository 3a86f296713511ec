"""Labelled lines in the format of fastText."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.core.registry import register
from framework.data.example import Example
from framework.data.input_readers import TextReader
from framework.io.textfile import read_lines


@register("data", "fasttext")
@dataclass(eq=False, kw_only=True)
class FastTextReader(TextReader):
    """One text on each line, with its labels among the words: `__label__good Works well.`

    Options:
        prefix: What a label starts with.
    """

    offers = ("label", "labels", "stream", "sentences")

    prefix: str = "__label__"

    def read(self, *paths: Path) -> Iterator[Example]:
        # fastText's own scripts leave a comma after the label.
        marked = re.compile(rf"(?<!\S){re.escape(self.prefix)}(\S+?),?(?:\s+,)?(?:\s+|$)")
        unlabelled, labelled = [], False
        for line, text in enumerate(read_lines(paths[0], self.encoding), 1):
            labels, origin = tuple(dict.fromkeys(marked.findall(text))), f"{paths[0]}, line {line}"
            texts = (marked.sub("", text).strip(),)
            labelled |= bool(labels)
            if not text.strip():
                continue
            if self.targets != "label":
                yield Example(texts, target=labels if self.targets == "labels" else None, origin=origin)
            elif len(labels) > 1:
                raise DataError(f"{origin} has {len(labels)} labels, but this task takes one. Set task=multilabel.")
            elif labels:
                yield Example(texts, target=labels[0], origin=origin)
            else:
                unlabelled.append(line)
        if not labelled and self.targets in ("label", "labels"):
            raise DataError(f'{paths[0]} has no word that starts with "{self.prefix}". Set data.prefix to its own.')
        if unlabelled:
            notice(f"{paths[0]}: skipped {counted(len(unlabelled), 'line')} with no label, first line {unlabelled[0]}.")
