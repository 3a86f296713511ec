"""The tokenizer that comes with imported weights."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from framework.core.errors import ConfigError
from framework.core.registry import register
from framework.text.subwords import join_pieces
from framework.text.tokenizer import Framing, Tokenizer, Usage
from framework.text.vocabulary import SPECIAL_NAMES, Special


@register("tokenizer", "published")
class PublishedTokenizer(Tokenizer):
    """A checkpoint's own tokenizer, unchanged. `seqlab import` and `init=` choose it."""

    def __init__(self, usage: Usage = Usage.READ) -> None:
        self._tokens: Sequence[str] = SPECIAL_NAMES
        self._state: dict[str, Any] = {}

    @property
    def tokens(self) -> Sequence[str]:
        return self._tokens

    @property
    def framing(self) -> Framing:
        return Framing(**self._state["framing"]) if "framing" in self._state else super().framing

    def fit(self, texts: Iterable[str]) -> None:
        raise ConfigError("tokenizer=published cannot be trained. Name its checkpoint with init=.")

    def encode(self, text: str) -> list[int]:
        text = text.encode(errors="ignore").decode()  # The library refuses a lone surrogate.
        return list(self._library.encode(text, add_special_tokens=False).ids)

    def encode_word(self, word: str, first: bool) -> list[int]:
        # Some tokenizers add a space at the start of a text and others do not, so the word is put behind another.
        return self.encode(word) if first else self.encode(f"a {word}")[len(self.encode("a")) :]

    def decode(self, ids: Iterable[int]) -> str:
        silent = (self.special.pad, self.special.start, self.special.end)
        spoken = [i for i in ids if i not in silent]
        if self._word_pieces:  # The library would put spaces between Chinese characters.
            return join_pieces(self._tokens[i] for i in spoken)
        return str(self._library.decode(spoken))

    def state(self) -> dict[str, Any]:
        return self._state

    def restore(self, state: dict[str, Any]) -> None:
        """`state` holds the library's `definition`, the `special` ids and the model's vocabulary `size`.

        It may also hold the `framing`, the `stop_tokens`, and the settings that were `published` with it.
        """
        self._state = state
        self._library, self._tokens = _load(json.dumps(state["definition"]), state["size"])
        self._word_pieces = state["definition"]["model"]["type"] == "WordPiece"
        self.special, self.stop_tokens = Special(**state["special"]), state.get("stop_tokens", ())


def published_settings(tokenizer: Tokenizer, of: Literal["model", "tokenizer", "generation"]) -> Mapping[str, Any]:
    """What is kept of a checkpoint's configs. It travels with the tokenizer, which every fine-tuned run inherits."""
    return tokenizer.state().get("published", {}).get(of, {}) if isinstance(tokenizer, PublishedTokenizer) else {}


@lru_cache(maxsize=1)  # A run restores its tokenizer several times, and a large one takes seconds to load.
def _load(definition: str, size: int) -> tuple[Any, Sequence[str]]:
    import tokenizers

    library = tokenizers.Tokenizer.from_str(definition)
    library.no_padding()
    library.no_truncation()
    return library, [library.id_to_token(i) or f"[unused {i}]" for i in range(size)]
