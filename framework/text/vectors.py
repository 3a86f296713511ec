"""Pre-trained word vectors in the text format of GloVe and word2vec."""

import codecs
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np

from framework.core.errors import DataError
from framework.core.messages import collected_notices, counted, notice
from framework.io.compression import byte_blocks
from framework.io.textfile import REPLACE, detect_encoding, read_lines


def _encoding(path: Path, given: str | None) -> str:
    """UTF-8 if the words are, whatever the data beside them is in. word2vec cuts long words, even in a character."""
    head = next(byte_blocks(path), b"")
    lines = (line for block in byte_blocks(path) for line in block.splitlines()[1:] if not line.isascii())
    try:
        for line in chain(head.splitlines()[:1], islice(lines, 100)):
            codecs.getincrementaldecoder("utf-8")().decode(line.partition(b" ")[0].partition(b"\t")[0])
    except UnicodeError:
        return detect_encoding(path, given)
    return detect_encoding(path, given) if 0 in head else "utf-8"


def _entries(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_lines(path, encoding.removesuffix(REPLACE) + REPLACE), 1):
        header = number == 1 and len(line.split()) == 2 and all(map(str.isdigit, line.split()))
        if line.strip() and not header:
            yield number, line.replace("\t", " ").rstrip()


def vector_width(path: Path) -> int:
    """How many numbers a word has."""
    with collected_notices():  # `read_vectors` gives them.
        for _, line in _entries(path, detect_encoding(path)):
            if width := len(line.split()) - 1:
                return width
    raise DataError(f"{path} holds no word vectors. A line should be a word and its numbers.")


def _vector(numbers: list[str], width: int, origin: str) -> np.ndarray:
    with suppress(ValueError):
        if len(numbers) == width and np.isfinite(vector := np.array(numbers, dtype=np.float32)).all():
            return vector
    raise DataError(f"{origin}: expected a word and {width} numbers.")


def read_vectors(path: Path, tokens: Sequence[str], encoding: str | None = None) -> dict[int, np.ndarray]:
    """The vectors of those tokens that the file has, by id. One in another case serves if none is exact."""
    width = vector_width(path)
    wanted = {token.strip().lower() for token in tokens}
    exact: dict[str, np.ndarray] = {}
    folded: dict[str, np.ndarray] = {}
    encoding, damaged = _encoding(path, encoding), []
    with collected_notices():
        for number, line in _entries(path, encoding):
            if "\ufffd" in (start := line.partition(" ")[0]):
                damaged.append(number)
            elif start.lower() in wanted:
                word, *numbers = line.rsplit(" ", width)  # A few of GloVe's words contain spaces.
                vector = _vector(numbers, width, f"{path}, line {number}")
                exact.setdefault(word, vector)
                folded.setdefault(word.lower(), vector)
    if damaged:
        notice(f"{path}: skipped {counted(len(damaged), 'word')} with damaged bytes, first at line {damaged[0]}.")
    found = (exact.get(token.strip(), folded.get(token.strip().lower())) for token in tokens)
    return {index: vector for index, vector in enumerate(found) if vector is not None}
