"""Which encoding a file has."""

import codecs
from collections.abc import Callable, Iterator

from framework.core.errors import ConfigError, DataError
from framework.core.messages import notice
from framework.io.compression import BLOCK

Blocks = Callable[[], Iterator[bytes]]  # A file's content, as often as it is asked for.

OPTION = "data.encoding (--encoding in predict)"
REPLACE = ":replace"  # After an encoding's name, as in PYTHONIOENCODING: damaged bytes are read as U+FFFD.

# These show in a file's bytes beyond doubt, so they count even where another encoding is named.
_EVIDENT = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# On a short file, every further candidate is another way to be wrong.
_USUAL = (*_EVIDENT, "ascii", "utf-8", "gb18030", "big5hkscs", "cp949", "cp932", "euc_jp", "cp1252", "cp1251")


class NotText(DataError):
    """The file is binary."""


def choose_encoding(name: str, blocks: Blocks, given: str | None) -> str:
    """The given encoding, or else chardet's answer, which is announced unless it is UTF-8."""
    import chardet

    named = (given or "").removesuffix(REPLACE)
    try:
        "a".encode(named or "utf-8")
    except (LookupError, ValueError):
        raise ConfigError(f'{OPTION}: there is no encoding "{named}". Try utf-8, gb18030 or cp1252.') from None
    sample = next((block for block in blocks() if not block.isascii()), next(blocks(), b""))
    found = chardet.detect(
        sample,
        max_bytes=BLOCK - 1,
        include_encodings=_EVIDENT if named else _USUAL,
        no_match_encoding=None if named else "utf-8",
        empty_input_encoding=None if named else "utf-8",
        compat_names=False,
    )["encoding"]
    if not (found or named):
        raise NotText(f"{name} is not a text file. If it is one, name its encoding with {OPTION}.")
    if found in ("ascii", "utf-8", "utf-8-sig"):
        found = "utf-8"
    elif not named:
        notice(f"{name} is not UTF-8 and is read as {found}. If that is wrong, set {OPTION}.")
    return (found or named) + (given or "")[len(named) :]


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
