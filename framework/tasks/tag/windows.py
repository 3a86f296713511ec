"""A sentence's words as rows of tokens. A long one takes several rows, so no word is lost."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from framework.data.fields import TextField
from framework.data.store import Row
from framework.text.letters import spell

_LEAST_ROOM = 16


def sentence_rows(text: TextField, words: Sequence[str], overlap: bool, longest: int = 0) -> list[Row]:
    """`tokens`, the `word` of each, from 1, and whether the row `opens` the sentence.

    With `overlap`, a row also reads the tokens round its own words, for which `word` is 0. Of a sentence that has over
    twice the words of the `longest` in training, a row holds about as many as that had.
    """
    tokenizer, room = text.tokenizer, text.max_length - text.before - text.after
    one, two = text.ids("a"), text.ids("a a")
    gap = two[len(one) : len(two) - len(one)]  # A character model needs its spaces.
    encoded = [
        (tokenizer.encode_word(word, not n) or [tokenizer.special.unknown]) + gap for n, word in enumerate(words)
    ]
    length = sum(map(len, encoded))
    if len(words) > 2 * longest > 0:
        room = min(room, max(_LEAST_ROOM, longest * length // len(words)))
    margin = room // 8 if overlap and length > room else 0
    encoded = [pieces[: room - 2 * margin] for pieces in encoded]
    ids = [token for pieces in encoded for token in pieces]
    owners = np.repeat(np.arange(len(words), dtype=np.int32), list(map(len, encoded)))
    starts, firsts = [0, *accumulate(map(len, encoded))], [0]
    for number in range(len(words)):
        if starts[number + 1] - starts[firsts[-1]] > room - 2 * margin:
            firsts.append(number)
    spellings, frame, rows = spell(words), (text.before, text.after), []
    for first, end in pairwise([*firsts, len(words)]):
        shown = slice(max(0, starts[first] - margin), starts[end] + margin)
        owner = owners[shown]
        row = {
            "word": np.pad((owner - first + 1) * ((owner >= first) & (owner < end)), frame),
            "spelling": np.pad(spellings[owner], (frame, (0, 0))).ravel(),
            "opens": np.array([first == 0], np.uint8),
        }
        rows.append(text.frame([ids[shown]]) | row)
    return rows
