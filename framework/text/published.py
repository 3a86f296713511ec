"""The tokenizer that comes with imported weights."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from framework.core.errors import ConfigError
from framework.core.registry import register
from framework.text.subwords import join_pieces
from framework.text.tokenizer import Tokenizer, Usage
from framework.text.vocabulary import SPECIAL_NAMES, Special


@register("tokenizer", "published")
class PublishedTokenizer(Tokenizer):
    """A checkpoint's own WordPiece tokenizer, unchanged. `seqlab import` and `init=` choose it."""

    def __init__(self, usage: Usage = Usage.READ) -> None:
        self._tokens: Sequence[str] = SPECIAL_NAMES

    @property
    def tokens(self) -> Sequence[str]:
        return self._tokens

    def fit(self, texts: Iterable[str]) -> None:
        raise ConfigError("tokenizer=published cannot be trained. Name its checkpoint with init=.")

    def encode(self, text: str) -> list[int]:
        text = text.encode(errors="ignore").decode()  # The library refuses a lone surrogate.
        return list(self._library.encode(text, add_special_tokens=False).ids)

    def encode_word(self, word: str, first: bool) -> list[int]:
        # Byte-level models tag words that all have their space, the first too. Others drop it or add their own.
        return self.encode(" " + word) if word.strip() else []

    def decode(self, ids: Iterable[int]) -> str:
        silent = (self.special.pad, self.special.start, self.special.end)
        return join_pieces(self._tokens[i] for i in ids if i not in silent)

    def state(self) -> dict[str, Any]:
        return self._state

    def restore(self, state: dict[str, Any]) -> None:
        """`state` holds the library's `definition`, the `special` ids and the model's vocabulary `size`."""
        import tokenizers

        self._state = state
        self._library = tokenizers.Tokenizer.from_str(json.dumps(state["definition"]))
        self._library.no_padding()
        self._library.no_truncation()
        self._tokens = [self._library.id_to_token(i) or f"[unused {i}]" for i in range(state["size"])]
        self.special = Special(**state["special"])
