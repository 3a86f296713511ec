"""Cutting raw text into words, by rules that can be learned from sentences that are already cut."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import groupby, pairwise

import regex

from framework.text.scripts import UNSPACED, split_words
from framework.text.subwords import BytePairTokenizer
from framework.text.tokenizer import Tokenizer
from framework.text.words import WordTokenizer

Span = tuple[int, int]

_KINDS = {
    "unspaced": rf"[{UNSPACED}]",
    "letter": rf"[\p{{L}}--[{UNSPACED}]]",
    "digit": rf"[\p{{N}}--[{UNSPACED}]]",
    "space": r"\s",
}
_KIND = regex.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()), regex.V1)
_ALPHANUMERIC = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]"
_INNER_MARK = regex.compile(rf"(?<=({_ALPHANUMERIC}))([\p{{P}}\p{{S}}])(?=({_ALPHANUMERIC}))", regex.V1)
_ENDING = regex.compile(r"(?i)n['’]t|['’]\p{L}{1,2}")
_FINAL_MARK = regex.compile(r"\w[,.!?;:]$")
_SPACE_IN_CHINESE = regex.compile(rf"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")
_MOST_PARTS = 12  # A known word is put together from at most so many.


@lru_cache(maxsize=1 << 14)
def _kind(character: str) -> str | None:
    found = _KIND.match(character)
    return found.lastgroup if found else None


def _shape(before: str, mark: str, after: str) -> str:
    """`0.0` for a mark between digits, and `a.a` for one between any other letters or digits."""
    return f"0{mark}0" if (before + after).isdigit() else f"a{mark}a"


@dataclass(frozen=True)
class WordCutter:
    """Splits at spaces and splits punctuation off, except as its fields say."""

    characters: Sequence[str] = ()  # The kinds of character (unspaced, letter, digit, space) that are words alone.
    at_spaces: bool = False  # Whether punctuation stays with its word.
    inner_marks: Sequence[str] = ()  # Marks that do not end a word, as in `a-a` and `0.0`.
    endings: Sequence[str] = ()  # Split off the end of a word, as `'s` and `n't` are.
    whole: Sequence[str] = field(default=(), repr=False)  # Words that the rules would split, such as `Mr.` or `北京`.

    def cut(self, text: str) -> list[Span]:
        """Where each word starts and ends."""
        spans = self._join_known(text, [found.span() for found in self._pattern.finditer(text)])
        return list(spans if "unspaced" in self.characters else _segmented(text, spans))

    @cached_property
    def _pattern(self) -> "regex.Pattern[str]":
        alone = "".join(_KINDS[kind] for kind in self.characters if kind in ("letter", "digit"))
        letter = rf"[{_ALPHANUMERIC}--[{alone}]]" if alone else _ALPHANUMERIC
        if self.at_spaces:
            letter = rf"[\S--[{UNSPACED}]]"
        spelled = "|".join(regex.escape(ending).replace("'", "['’]") for ending in self.endings)
        ending = rf"(?<=\w)(?i:{spelled})\b" if spelled else "(*FAIL)"
        marks = [
            rf"(?<=\d){regex.escape(mark)}(?=\d)" if side == "0" else rf"(?!(?<=\d).\d){regex.escape(mark)}(?={letter})"
            for side, mark, _ in map(tuple, self.inner_marks)
        ]
        word = rf"{letter}(?:(?!{ending})(?:{'|'.join([letter, *marks])}))*"
        other = r"[^\r\n]" if "space" in self.characters else r"\S"
        return regex.compile(rf"{ending}|{word}|(?={other})\X", regex.V1)

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.whole)

    def _join_known(self, text: str, spans: list[Span]) -> Iterator[Span]:
        """The longest first, from the left."""
        first = 0
        while first < len(spans):
            lasts = range(min(len(spans), first + _MOST_PARTS) - 1, first, -1) if self._known else ()
            last = next((last for last in lasts if text[spans[first][0] : spans[last][1]] in self._known), first)
            yield spans[first][0], spans[last][1]
            first = last + 1

    @classmethod
    def learn(cls, sentences: Iterable[Sequence[str]]) -> "WordCutter":
        """The rules that best explain how these sentences were cut."""
        words: Counter[str] = Counter()
        neighbours: Counter[str] = Counter()  # The last character of a word, and the first of the next.
        apart: Counter[str] = Counter()  # The shapes of marks that are words.
        for sentence in ([word for word in sentence if word] for sentence in sentences):
            words.update(sentence)
            neighbours.update(left[-1] + right[0] for left, right in pairwise(sentence))
            around = zip(sentence, sentence[1:], sentence[2:], strict=False)
            apart.update(_shape(left[-1], mark[0], right[0]) for left, mark, right in around if not mark[0].isalnum())
        inside: Counter[str] = Counter()
        within: Counter[str] = Counter()
        for word, count in words.items():
            for pair in pairwise(word):
                within["".join(pair)] += count
            for found in _INNER_MARK.findall("" if _ENDING.fullmatch(word) else word):
                inside[_shape(*found)] += count
        del apart["0,0"], apart["0.0"]  # Between two numbers, a space follows these.
        attached = sum(count for word, count in words.items() if _FINAL_MARK.search(word))
        rules = cls(
            _lone_kinds(within, neighbours, any(map(str.isspace, words))),
            attached > max(sum(words[mark] for mark in ",.!?;:，。"), words.total() / 50),
            sorted(shape for shape, count in inside.items() if count > apart[shape]),
            sorted({word.lower().replace("’", "'") for word in words if _ENDING.fullmatch(word)}),
        )
        # One `Paris.` among many of `Paris` is a slip.
        usual = (word for word, count in words.items() if count >= words[word.rstrip(".,")])
        return replace(rules, whole=sorted(word for word in usual if len(rules._pattern.findall(word)) > 1))

    @classmethod
    def from_vocabulary(cls, tokenizer: Tokenizer, entities: bool) -> "WordCutter":
        """The best guess for a model that has no rules saved. A learned vocabulary is in order of frequency."""
        rank = {token: place for place, token in enumerate(tokenizer.tokens)}
        pieces = [token for token in rank if token and not token.startswith("[")]
        longer = {_kind(a) for token in pieces for a, b in pairwise(token) if _kind(a) == _kind(b)} - {None}
        # Other tokenizers never show Chinese words, but entities are nearly always tagged on characters.
        telling = entities or isinstance(tokenizer, WordTokenizer | BytePairTokenizer)
        characters = ["unspaced"] if telling and "unspaced" not in longer else []
        if characters and sum(_kind(token[-1]) == "unspaced" for token in pieces) > len(pieces) / 3:
            characters += sorted({"letter", "digit"} - longer)

        def stays(mark: str, otherwise: bool) -> bool:
            """Byte pairs keep the space before a word, and so show whether a mark began one."""
            if not (isinstance(tokenizer, BytePairTokenizer) and mark in rank and "letter" in longer):
                return otherwise
            return rank[mark] < rank.get(f" {mark}", len(rank))

        marks = ["0.0", "0,0", "0:0", "a'a", "a’a"]
        return cls(
            characters,
            stays(".", False) and stays(",", False),
            [*marks, "a-a"] if stays("-", True) else marks,
            [] if stays("'", False) else ["n't", "'s", "'re", "'ve", "'ll", "'d", "'m"],
        )


def _lone_kinds(within: Counter[str], neighbours: Counter[str], has_spaces: bool) -> list[str]:
    """The kinds of which two characters in a row are hardly ever one word."""

    def pairs(counts: Counter[str], kind: str) -> int:
        return sum(count for pair, count in counts.items() if _kind(pair[0]) == kind == _kind(pair[1]))

    kinds = [kind for kind in ("unspaced", "letter", "digit") if 20 * pairs(within, kind) < pairs(neighbours, kind)]
    return [*kinds, "space"] if has_spaces and kinds else kinds


def _segmented(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    """Make words of the Chinese characters that are still alone, or go by the spaces of a text that has many."""
    spaced = len(_SPACE_IN_CHINESE.findall(text)) > len(text) / 10

    def is_loose(span: Span) -> bool:
        return _kind(text[span[0]]) == "unspaced" and (spaced or span[1] - span[0] == 1)

    for loose, group in groupby(spans, is_loose):
        run = list(group)
        stretch = text[run[0][0] : run[-1][1]]
        yield from find_words(text, stretch.split() if spaced else split_words(stretch), run[0][0]) if loose else run


def find_words(text: str, words: Iterable[str], position: int = 0) -> list[Span]:
    """Where words stand in a text that has them in this order."""
    spans = []
    for word in words:
        start = text.index(word, position)
        spans.append((start, position := start + len(word)))
    return spans
