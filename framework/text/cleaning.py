"""Optional clean-ups of raw text: markup, punctuation, stop words and spelling."""

import html
import importlib.resources
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from framework.core.errors import DataError
from framework.core.extras import require
from framework.io.textfile import read_text
from framework.text.scripts import split_words

if TYPE_CHECKING:
    from symspellpy import SymSpell, Verbosity

_TAG = regex.compile(r"</?[A-Za-z][^<>]{0,500}>")
_PUNCTUATION = regex.compile(r"(?!(?<=\p{L})['’]\p{L})\p{P}")
_ENGLISH_WORD = regex.compile(r"(?<![\w'’])[A-Za-z][a-z]{2,}(?![\w'’])")

# Negations are left out of both lists, because they turn a sentence's meaning round.
STOP_WORDS = {
    "english": "a about also am an and are as at be been being by did do does for from had has have he her "
    "here him his i if in into is it its me my of on onto or our she so than that the their them then there "
    "these they this those to us was we were what when where which while who whom will with would you your",
    "chinese": "的 地 得 了 着 过 吗 呢 吧 啊 呀 嘛 和 与 及 或 而 就 都 也 还 又 在 是 把 被 给 对 从 向 于 "
    "之 其 这 那 这个 那个 这些 那些 一个 我 你 您 他 她 它 我们 你们 他们 她们 它们",
}


def strip_html(text: str) -> str:
    """Replace tags by spaces and entities by their characters."""
    return html.unescape(_TAG.sub(" ", text))


def strip_punctuation(text: str) -> str:
    """Replace punctuation by spaces, except an apostrophe inside a word."""
    return _PUNCTUATION.sub(" ", text)


def load_stop_words(source: str | list[str] | None) -> list[str]:
    """A built-in list by name, the words of a file, or the given words, in lower case."""
    if isinstance(source, str):
        path = Path(source).expanduser()
        if source not in STOP_WORDS and not path.is_file():
            raise DataError(f'tokenizer.stop_words: "{source}" is not english, chinese or a file.')
        source = (STOP_WORDS.get(source) or read_text(path)).split()
    return sorted({word.lower() for word in source or ()})


def remove_words(text: str, unwanted: frozenset[str]) -> str:
    """Cut whole words out of a text, whatever their case."""
    kept, position = [], 0
    for word in split_words(text):
        start = text.index(word, position)
        kept.append(text[position:start] + ("" if word.lower() in unwanted else word))
        position = start + len(word)
    return "".join(kept) + text[position:]


def correct_spelling(text: str) -> str:
    """Replace each English word that the dictionary lacks by the nearest one that it has."""
    return _ENGLISH_WORD.sub(lambda match: _corrected(match.group()), text)


@lru_cache(maxsize=1 << 18)
def _corrected(word: str) -> str:
    speller, verbosity = _speller()
    found = speller.lookup(word.lower(), verbosity, max_edit_distance=1 if len(word) < 6 else 2)
    if not found:
        return word
    return str(found[0].term.capitalize() if word[0].isupper() else found[0].term)


@cache
def _speller() -> "tuple[SymSpell, Verbosity]":
    symspellpy = require("symspellpy", "spelling", "tokenizer.spelling")
    speller = symspellpy.SymSpell(max_dictionary_edit_distance=2)
    dictionary = importlib.resources.files("symspellpy") / "frequency_dictionary_en_82_765.txt"
    speller.load_dictionary(str(dictionary), term_index=0, count_index=1, encoding="utf-8")
    return speller, symspellpy.Verbosity.TOP
