"""Reading users' text files, whatever their compression, encoding and line ends."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from framework.core.errors import DataError
from framework.core.messages import counted, notice
from framework.io.charsets import OPTION, REPLACE, Blocks, choose_encoding, first_fault
from framework.io.compression import BLOCK, byte_blocks

LONGEST_LINE = 20_000_000

# Python's csv module doubles the CR on Windows, and files that were joined keep their byte-order marks.
_LINE_END = re.compile("(?<!\r)\r*+\n\ufeff?")


def _content(path: Path) -> Blocks:
    """A small file is opened only once."""
    head = next(byte_blocks(path), b"")
    return partial(iter, [head]) if len(head) < BLOCK else partial(byte_blocks, path)


def detect_encoding(path: Path, encoding: str | None = None) -> str:
    """The encoding to read a file in. Whoever reads it several times asks once, so a guess is announced once."""
    return choose_encoding(str(path), _content(path), encoding)


def _decoded(path: Path, content: Blocks, encoding: str) -> Iterator[str]:
    name, damaged = encoding.removesuffix(REPLACE), 0
    try:
        for block in codecs.iterdecode(content(), name, "strict" if name == encoding else "replace"):
            damaged += len(re.findall("\ufffd+", block))
            yield block
    except UnicodeError:
        raise DataError(
            f"{path}, line {first_fault(content, name)}: this is not valid {name}. If the file has another encoding, "
            f"name it with {OPTION}. To replace damaged bytes, set data.encoding={name}{REPLACE}."
        ) from None
    if damaged and name != encoding and (line := first_fault(content, name)):
        notice(f"{path}: replaced damaged bytes in {counted(damaged, 'place')}, first at line {line}.")


def read_blocks(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The text in pieces of bounded size, with every line end as LF. A piece ends with a line, or else a word."""
    content = _content(path)
    decoded = partial(_decoded, path, content, choose_encoding(str(path), content, encoding))
    has_feeds = None
    rest = ""
    for number, block in enumerate(decoded()):
        text = rest + (block if number else block.lstrip("\ufeff"))
        if has_feeds is None and "\r" in text:
            has_feeds = any("\n" in other for other in decoded())
        if has_feeds is False:
            text = text.replace("\r", "\n")
        elif "\r" in text or "\ufeff" in text:
            text = _LINE_END.sub("\n", text)
        cut = text.rfind("\n") + 1
        if not cut and len(text) > BLOCK:
            cut = max(0, text.rfind(" ")) or len(text.rstrip("\r")) or len(text)
        rest = text[cut:]
        if cut:
            yield text[:cut]
    if rest:
        yield rest


def read_text(path: Path, encoding: str | None = None) -> str:
    """The whole of a file that is one text."""
    blocks, size = [], 0
    for block in read_blocks(path, encoding):
        blocks.append(block)
        if (size := size + len(block)) > LONGEST_LINE:
            raise DataError(f"{path} has over {LONGEST_LINE:,} characters, which is the limit for one text.")
    return "".join(blocks)


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines, without their ends. U+0085, U+2028 and a stray CR do not end a line."""
    rest, done = "", 0
    for block in read_blocks(path, encoding):
        lines = block.split("\n")
        lines[0] = rest + lines[0]
        if len(lines[0]) > LONGEST_LINE:
            raise DataError(f"{path}, line {done + 1} has over {LONGEST_LINE:,} characters, which is the limit.")
        rest = lines.pop()
        done += len(lines)
        yield from lines
    if rest:
        yield rest
