"""Finding words and sentences in any script, and putting the spaces back."""

import re
from collections.abc import Iterable
from functools import lru_cache

import regex

# Scripts written without spaces. The last character is the long-vowel mark of katakana.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]"
_WORD = rf"{_LETTER}+(?:['’]{_LETTER}+)*"

# Stands between two tokens that touch although `_spaced` would part them.
JOINER = "\u2060"

_TOKENS = regex.compile(rf"{_WORD}|\p{{Han}}+|\S\p{{M}}*", regex.V1)
_ASCII_TOKENS = re.compile(r"[A-Za-z0-9]+(?:'[A-Za-z0-9]+)*|\S")  # The same, and quicker.
_HAN = regex.compile(r"\p{Han}")
# The line-breaking class SA is that of Thai, Lao, Khmer, Burmese and their neighbours.
_OTHER_UNSPACED = regex.compile(r"[\p{Hiragana}\p{Katakana}ー\p{lb=SA}\p{Tibetan}\p{Yi}\p{Javanese}\p{Balinese}]")
_NO_SPACE_AROUND = regex.compile(rf"[{UNSPACED}\u3000-\u303f\uff00-\uffef\-/\s]")
_SENTENCE_END = regex.compile(
    r"(?<=[。！？][”’」』）]*)(?![”’」』）。！？])"
    r"|(?<=[.!?][\"”’')]*)(?<!\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|No|\p{Lu})\.)\s+(?=[\"“‘'(]*\s?[\p{Lu}\p{Lo}])"
    r"|\n(?![ \t]*\p{Ll})"  # A line that goes on in lower case was only wrapped.
)


def split_words(text: str, segment_chinese: bool = True) -> list[str]:
    """Words and punctuation marks. Other scripts without spaces fall into characters."""
    if text.isascii():
        return _ASCII_TOKENS.findall(text)
    words: list[str] = []
    for token in _TOKENS.findall(text):
        if len(token) > 1 and _HAN.match(token):
            words.extend(_segment(token) if segment_chinese else token)
        else:
            words.append(token)
    return words


def _segment(chinese: str) -> list[str]:
    import rjieba

    return list(rjieba.cut(chinese))


def split_sentences(text: str) -> list[str]:
    """Sentences of English or Chinese prose."""
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := " ".join(part.split()))]


def chinese_share(text: str) -> float:
    """The share of the visible characters that are Chinese."""
    return _share(_HAN, text)


def unspaced_shares(text: str) -> tuple[float, float]:
    """The shares of the visible characters that are Chinese, and that are of other scripts without spaces."""
    return _share(_HAN, text), _share(_OTHER_UNSPACED, text)


def _share(script: "regex.Pattern[str]", text: str) -> float:
    return len(script.findall(text)) / max(1, len("".join(text.split())))


@lru_cache(maxsize=1 << 16)
def _spaced(before: str, after: str) -> bool:
    """Whether a space usually stands between a token that ends so and one that starts so."""
    if before in "([{“‘¿¡$#„" or after in ".,;:!?)]}”’%…":
        return False
    return not (_NO_SPACE_AROUND.match(before) or _NO_SPACE_AROUND.match(after))


def mark_spacing(text: str, words: list[str]) -> list[str]:
    """Add a token wherever the text is spaced otherwise than usual, so that `join_words` restores it."""
    marked: list[str] = []
    position = 0
    for word in words:
        start = text.index(word, position)
        gap = text[position:start]
        if gap != (" " if position and _spaced(text[position - 1], word[0]) else ""):
            marked.extend(gap or JOINER)
        marked.append(word)
        position = start + len(word)
    return [*marked, *text[position:]]


def join_words(words: Iterable[str]) -> str:
    """Ordinary text, with spaces in English and none in Chinese."""
    parts: list[str] = []
    last = ""
    for word in words:
        if word == JOINER:
            last = ""
            continue
        if last and _spaced(last, word[0]):
            parts.append(" ")
        parts.append(word)
        last = word[-1]
    return "".join(parts)
