"""Words as rows of numbers, one for each character."""

from collections.abc import Sequence

import numpy as np

LETTERS = 14  # Of a longer word, only the two ends are read.
ROWS = 4093  # Characters share rows by their code point, so they need no vocabulary.


def spell(words: Sequence[str]) -> np.ndarray:
    """Each word's characters between two spaces, as numbers from 1, and then zeros: (words, letters)."""
    half = LETTERS // 2
    spaced = (f" {word} " for word in words)
    kept = np.array([word if len(word) <= LETTERS else word[:half] + word[-half:] for word in spaced], f"U{LETTERS}")
    codes = kept.view(np.uint32).reshape(len(words), LETTERS)
    return np.where(codes, codes % ROWS + 1, 0).astype(np.uint16)
