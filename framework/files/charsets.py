"""Which encoding a file has. Statistical detectors err on short files, so the few that users have get rules."""

import codecs
import re
from collections.abc import Callable, Iterator

from framework.core.errors import ConfigError, DataError
from framework.core.messages import notice

Blocks = Callable[[], Iterator[bytes]]  # A file's content, as often as it is asked for.

OPTION = "data.encoding (--encoding in predict)"

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    ("\ufeff".encode("gb18030"), "gb18030"),
)
_BINARY = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"PK\x03\x04")
_SAMPLE = 1 << 16
_HAN = re.compile("[\u3400-\u9fff]")
# What other encodings turn into when they are read as GB18030: kana, bopomofo, boxes and private characters.
_FOREIGN = re.compile("[\u0370-\u04ff\u2500-\u257f\u3040-\u312f\ue000-\uf8ff]")


class NotText(DataError):
    """The file is binary."""


def choose_encoding(name: str, blocks: Blocks, given: str | None) -> str:
    """What a byte-order mark says, else the given encoding, else a guess, which is announced unless it is UTF-8."""
    if given:
        try:
            "a".encode(given)
        except (LookupError, ValueError):
            raise ConfigError(f'{OPTION}: there is no encoding "{given}". Try utf-8, gb18030 or cp1252.') from None
    head = next(blocks(), b"")
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if given and codecs.lookup(given).name != "utf-16":
        return given
    guess = _wide(head) or ("utf-16-le" if given else None)
    if not guess:
        if head.count(0) > 1 + len(head) // 1000 or head.startswith(_BINARY):
            raise NotText(f"{name} is not a text file. If it is one, name its encoding with {OPTION}.")
        if first_fault(blocks, "utf-8") is None:
            return "utf-8"
        guess = _legacy(name, blocks)
    if not given:
        notice(f"{name} is not UTF-8 and is read as {guess}. If that is wrong, set {OPTION}.")
    return guess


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


def _wide(head: bytes) -> str | None:
    """UTF-16 without a mark: its zero bytes are the other halves of ASCII characters."""
    if 0 not in head or head.startswith(_BINARY):
        return None
    counts = {
        encoding: len(re.findall("[\t\n\r -~]", head[:_SAMPLE].decode(encoding, "replace")))
        for encoding in ("utf-16-le", "utf-16-be")
    }
    best = max(counts, key=counts.__getitem__)
    enough = max(2, min(len(head), _SAMPLE) / 500, head[:_SAMPLE].count(0) * 0.6)
    return best if counts[best] >= enough else None


def _legacy(name: str, blocks: Blocks) -> str:
    sample = _unusual_lines(blocks)
    as_utf8 = sample.decode("utf-8", "replace")
    faults = as_utf8.count("\ufffd")
    valid = len(re.findall("[^\0-\x7f\ufffd]", as_utf8))
    # By chance, a fifth of GB18030 is valid UTF-8, but hardly any of cp1252.
    if valid <= 2 * faults and first_fault(blocks, "gb18030") is None and _is_chinese(sample):
        return "gb18030"
    if valid * 10 <= faults and first_fault(blocks, "cp1252") is None and _is_western(sample):
        return "cp1252"
    line = first_fault(blocks, "utf-8")
    if valid >= faults:
        raise DataError(f"{name} is UTF-8 in part, but line {line} is not. Mend that line, or set {OPTION}.")
    import charset_normalizer

    likely = charset_normalizer.from_bytes(sample).best()
    hint = f"; it may be {likely.encoding}" if likely else ""
    raise DataError(f"{name} is not UTF-8 (line {line}), UTF-16, GB18030 or cp1252{hint}. Name it with {OPTION}.")


def _unusual_lines(blocks: Blocks) -> bytes:
    """The first lines that are not plain ASCII."""
    sample = b""
    for block in blocks():
        sample += b"\n".join(line for line in block.split(b"\n") if not line.isascii())
        if len(sample) > _SAMPLE:
            break
    return sample


def _is_chinese(sample: bytes) -> bool:
    """An accent and the letter after it make a valid character of GB18030 too, but a rare and lonely one."""
    text = sample.decode("gb18030", "ignore")
    usual = total = 0
    for run in re.findall("[^\0-\x7f]+", text):
        total += len(run)
        for character in run:
            if _HAN.match(character):  # Both standards list their few thousand common characters first.
                simplified = b"\xb0" <= character.encode("gb2312", "ignore") < b"\xd8"
                usual += simplified or (len(run) > 1 and b"\xa4" <= character.encode("big5", "ignore") < b"\xc7")
            else:
                usual += not _FOREIGN.match(character)
    return usual >= 0.7 * total


def _is_western(sample: bytes) -> bool:
    """Accents stand among ASCII letters, where other scripts make long runs of high bytes."""
    runs = list(map(len, re.findall(rb"[\x80-\xff]+", sample)))
    return sum(run for run in runs if run > 3) <= 0.25 * sum(runs)
