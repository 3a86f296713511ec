"""Which encoding a file has."""

import codecs
from collections.abc import Callable, Iterator
from itertools import islice

from framework.core.errors import ConfigError, DataError
from framework.core.messages import notice

Blocks = Callable[[], Iterator[bytes]]  # A file's content, as often as it is asked for.

OPTION = "data.encoding (--encoding in predict)"
REPLACE = ":replace"  # After an encoding's name, as in PYTHONIOENCODING: damaged bytes are read as U+FFFD.

_MARKED = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "gb18030")
# On a short file, every further candidate is another way to be wrong.
_CANDIDATES = (*_MARKED, "big5hkscs", "cp949", "cp932", "euc_jp", "cp1252", "cp1251")


class NotText(DataError):
    """The file is binary."""


def choose_encoding(name: str, blocks: Blocks, given: str | None) -> str:
    """What a byte-order mark says, else the given encoding, else UTF-8, else chardet's guess, which is announced."""
    named = (given or "").removesuffix(REPLACE)
    errors, head = (given or "")[len(named) :], next(blocks(), b"")
    try:
        "a".encode(named or "utf-8")
    except (LookupError, ValueError):
        raise ConfigError(f'{OPTION}: there is no encoding "{named}". Try utf-8, gb18030 or cp1252.') from None
    if marked := next((encoding for encoding in _MARKED if head.startswith("\ufeff".encode(encoding))), None):
        return marked + errors
    if named and codecs.lookup(named).name != "utf-16":  # That name leaves the order of the bytes open.
        return named + errors
    wide = head.count(0) > 1 + len(head) // 1000
    lines = (line for block in blocks() for line in block.splitlines(keepends=True) if not line.isascii())
    sample = head if wide or named else b"".join(islice(lines, 100))
    if not (wide or named) and _is_utf8(sample):
        return "utf-8" + errors
    import chardet

    guess = chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)["encoding"]
    if not guess:
        raise NotText(f"{name} is not a text file. If it is one, name its encoding with {OPTION}.")
    if not named:
        notice(f"{name} is not UTF-8 and is read as {guess}. If that is wrong, set {OPTION}.")
    return guess + errors


def _is_utf8(sample: bytes) -> bool:
    """Whether it is so, but for a few damaged bytes. For those, chardet would garble all the rest."""
    text = sample.decode(errors="ignore")
    return len(text) - len(text.encode("ascii", "ignore")) >= 2 * (len(sample) - len(text.encode()))


def first_fault(blocks: Blocks, encoding: str) -> int | None:
    """The first line that is not valid in an encoding."""
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for block in blocks():
            line += decoder.decode(block).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].decode(encoding, "replace").count("\n")
    return None
