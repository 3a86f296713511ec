"""Pre-trained word vectors in the text format of GloVe and word2vec."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from framework.core.errors import DataError
from framework.files.textfile import read_lines


def _entries(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_lines(path), 1):
        header = number == 1 and len(line.split()) == 2 and all(map(str.isdigit, line.split()))
        if line.strip() and not header:
            yield number, line.replace("\t", " ").rstrip()


def vector_width(path: Path) -> int:
    """How many numbers a word has."""
    for _, line in _entries(path):
        if width := len(line.split()) - 1:
            return width
    raise DataError(f"{path} holds no word vectors. A line should be a word and its numbers.")


def read_vectors(path: Path, tokens: Sequence[str]) -> dict[int, np.ndarray]:
    """The vectors of those tokens that the file has, by id. One in another case serves if none is exact."""
    width = vector_width(path)
    wanted = {token.strip().lower() for token in tokens}
    exact: dict[str, np.ndarray] = {}
    folded: dict[str, np.ndarray] = {}
    for number, line in _entries(path):
        if line.partition(" ")[0].lower() not in wanted:
            continue
        word, *numbers = line.rsplit(" ", width)  # A few of GloVe's words contain spaces.
        try:
            vector = np.array(numbers, dtype=np.float32)
        except ValueError:
            vector = np.empty(0, np.float32)
        if len(vector) != width or not np.isfinite(vector).all():
            raise DataError(f"{path}, line {number}: expected a word and {width} numbers.")
        exact.setdefault(word, vector)
        folded.setdefault(word.lower(), vector)
    found = (exact.get(token.strip(), folded.get(token.strip().lower())) for token in tokens)
    return {index: vector for index, vector in enumerate(found) if vector is not None}
