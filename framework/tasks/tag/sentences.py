"""Whether a tagger learned from single sentences. If so, it reads a longer text sentence by sentence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import regex

from framework.data.example import Example
from framework.text.cutting import Span, find_words

_CLOSERS = "\"'”’)\\]」』）"
_END = regex.compile(rf"(\w*)\s?([.!?…]+|[。！？]+)[\s{_CLOSERS}]*$", regex.REVERSE)
_GOES_ON = regex.compile(r"[.!?…。！？,;:，；：”’)\]」』）]")
_TITLES = frozenset("mr mrs ms dr prof st mt vs no".split())
_LOOKED_BACK = 30  # Characters.


class Sentences:
    """`single` says so, `abbreviations` are words whose full stop ends nothing, and `longest` counts words."""

    single: bool
    abbreviations: set[str]
    longest: int

    def __init__(self) -> None:
        self.restore({})

    def fit(self, examples: Iterable[Example]) -> None:
        """In examples that are single sentences, what looks like an end before the last word is an abbreviation."""
        self.restore({})
        inner: Counter[str] = Counter()
        last: Counter[str] = Counter()
        count = several = 0
        for example in examples:
            text = text_of(example)
            spans = find_words(text, example.words)
            ends = [word for _, word in self._ends(text, spans)]
            inner.update(ends)
            last.update([found[1].lower()] if (found := _END.search(text[-_LOOKED_BACK:])) else [])
            count, several, self.longest = count + 1, several + bool(ends), max(self.longest, len(spans))
        self.single = several < count / 2
        if self.single:
            self.abbreviations = {word for word, uses in inner.items() if word and uses > last[word]}

    def cut(self, text: str, spans: Sequence[Span]) -> list[slice]:
        """The words of each sentence."""
        firsts = [number for number, _ in self._ends(text, spans)] if self.single else []
        return [slice(first, end) for first, end in pairwise([0, *firsts, len(spans)])]

    def _ends(self, text: str, spans: Sequence[Span]) -> Iterator[tuple[int, str]]:
        """The number of each word that opens a later sentence, with the word before any full stop there."""
        cased = text != text.lower()
        for number, ((_, end), (start, _)) in enumerate(pairwise(spans), 1):
            if _GOES_ON.match(text, start) or (cased and text[start : start + 1].islower()):
                continue
            found = None if text[end - 1 : end].isalnum() else _END.match(text[max(0, end - _LOOKED_BACK) : end])
            word = found[1].lower() if found and found[2] == "." else ""
            abbreviated = word in _TITLES or word in self.abbreviations or (len(word) == 1 and word.islower())
            closed = found and (start > end or not found[2].isascii())
            if "\n" in text[end:start] or (closed and not abbreviated):
                yield number, word

    def state(self) -> Any:
        """What was learned."""
        return {"single": self.single, "abbreviations": sorted(self.abbreviations), "longest": self.longest}

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""
        self.single = state.get("single", False)
        self.abbreviations = set(state.get("abbreviations", ()))
        self.longest = state.get("longest", 0)


def text_of(example: Example) -> str:
    """The text in which an example's words stand."""
    return example.texts[0] if example.texts else " ".join(example.words)
