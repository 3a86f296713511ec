"""Cutting a long text into pieces of about one length."""

from itertools import pairwise

import regex

# Where to cut, best first: after a sentence, after a clause, and between words.
_BREAKS = [regex.compile(pattern) for pattern in (r"[.!?]\s|[。！？\n]", r"[,;:]\s|[，；：、]", r"\s")]
_REACH = 0.1  # How far a cut may move to find a break, as a share of a piece.
_LONGEST_WORD = 20


def split_evenly(text: str, count: int) -> list[str]:
    """About `count` pieces, which together hold all of the text but the spaces at their ends."""
    text = text.strip()
    size = max(1, len(text) / count)
    cuts = {_nearest_break(text, round(size * number), round(size * _REACH)) for number in range(1, count)}
    pieces = (text[start:end].strip() for start, end in pairwise([0, *sorted(cuts), len(text)]))
    return [piece for piece in pieces if piece]


def _nearest_break(text: str, place: int, reach: int) -> int:
    for pattern, distance in zip(_BREAKS, (reach, reach, max(reach, _LONGEST_WORD)), strict=True):
        if ends := [found.end() for found in pattern.finditer(text, max(0, place - distance), place + distance)]:
            return min(ends, key=lambda end: abs(end - place))
    return place
