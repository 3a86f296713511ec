"""Reading users' text files, whatever their compression, encoding and line ends."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from framework.core.errors import ConfigError, DataError
from framework.core.messages import collected_notices, counted, notice
from framework.io.charsets import decode_name, guess_encoding
from framework.io.compression import BLOCK, byte_blocks
from framework.io.folders import announce_skipped

LONGEST_LINE = 20_000_000
REPLACE = ":replace"  # After an encoding's name, as in PYTHONIOENCODING: damaged bytes are read as U+FFFD.

_OPTION = "data.encoding (--encoding in predict)"
# These show in a file's bytes beyond doubt, so they count even where another encoding is named.
_EVIDENT = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# On a short file, every further candidate is another way to be wrong.
_USUAL = (*_EVIDENT, "ascii", "utf-8", "gb18030", "big5hkscs", "cp949", "cp932", "euc_jp", "cp1252", "cp1251")
# Python's csv module doubles the CR on Windows, and files that were joined keep their byte-order marks.
_LINE_END = re.compile("(?<!\r)\r*+\n\ufeff?")


class NotText(DataError):
    """The file is binary."""


def detect_encoding(path: Path, given: str | None = None) -> str:
    """The encoding to read a file in. Whoever reads it several times asks once, so a guess is announced once."""
    named, sample = (given or "").removesuffix(REPLACE), b""
    for sample in byte_blocks(path):
        if named or not sample.isascii():
            break
    found = guess_encoding(sample, _EVIDENT if named else _USUAL, None if named else "utf-8") or named
    if not found:
        raise NotText(f"{path} is not a text file. If it is one, name its encoding with {_OPTION}.")
    if found in ("ascii", "utf-8", "utf-8-sig"):
        found = "utf-8"
    elif not named:
        notice(f"{path} is not UTF-8 and is read as {found}. If that is wrong, set {_OPTION}.")
    return found + (given or "").removeprefix(named)


def text_files(paths: Iterable[Path], encoding: str | None) -> Iterator[tuple[Path, str]]:
    """Those of a folder's files that are text, each with its encoding. There is one notice for all of them."""
    guessed: dict[str, list[Path]] = {}
    skipped = []
    for path in paths:
        try:
            with collected_notices() as guesses:
                found = detect_encoding(path, encoding)
        except NotText:
            skipped.append(path)
            continue
        if guesses:
            guessed.setdefault(found, []).append(path)
        yield path, found
    for found, files in guessed.items():
        first = decode_name(str(files[0]))
        notice(f"Read {counted(len(files), 'file')} as {found}, first {first}. If that is wrong, set {_OPTION}.")
    announce_skipped(skipped, "with no text")


def _decoded(path: Path, encoding: str) -> Iterator[str]:
    name, line, damaged, first = encoding.removesuffix(REPLACE), 1, 0, 0
    try:
        "a".encode(name)
        for block in codecs.iterdecode(byte_blocks(path), name, "strict" if name == encoding else "replace"):
            if name != encoding and "\ufffd" in block:
                damaged += len(re.findall("\ufffd+", block))
                first = first or line + block.count("\n", 0, block.index("\ufffd"))
            line += block.count("\n")
            yield block
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(name, "replace").count("\n")
        raise DataError(
            f"{path}, line {line}: this is not valid {name}. If the file has another encoding, name it with "
            f"{_OPTION}. To replace damaged bytes, set data.encoding={name}{REPLACE}."
        ) from None
    except (LookupError, ValueError):
        raise ConfigError(f'{_OPTION}: {path} has no encoding "{name}". Try utf-8 or gb18030.') from None
    if damaged:
        notice(f"{path}: replaced damaged bytes in {counted(damaged, 'place')}, first at line {first}.")


def read_blocks(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The text in pieces of bounded size, with every line end as LF. A piece ends with a line, or else a word."""
    decoded = partial(_decoded, path, detect_encoding(path, encoding))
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
