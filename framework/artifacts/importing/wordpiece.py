"""A checkpoint's tokenizer files as the state of the `published` tokenizer."""

import json
from typing import Any

from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

from framework.artifacts.importing.checkpoint import Checkpoint
from framework.core.messages import notice

# For each of our special tokens, its key in a tokenizer's config and its usual spelling.
_SPECIAL = {
    "pad": ("pad_token", "[PAD]"),
    "unknown": ("unk_token", "[UNK]"),
    "start": ("cls_token", "[CLS]"),
    "end": ("sep_token", "[SEP]"),
    "mask": ("mask_token", "[MASK]"),
}
# The config overrules tokenizer.json in these, as it does in `transformers`.
_NORMALIZER = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
_PLAIN_CLASSES = ("BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer")
_MATCHING = ("single_word", "lstrip", "rstrip", "normalized", "special")


def read_tokenizer(checkpoint: Checkpoint, size: int) -> tuple[dict[str, Any], list[int]]:
    """The state for a table of `size` rows, and the published row of each of our ids."""
    settings = checkpoint.settings("special_tokens_map.json") | checkpoint.settings("tokenizer_config.json")
    spellings = {role: _content(settings.get(key) or usual) for role, (key, usual) in _SPECIAL.items()}
    library = _library(checkpoint, settings, spellings["unknown"])
    special = {role: library.token_to_id(token) for role, token in spellings.items()}
    for role, number in special.items():
        if number is None:
            raise checkpoint.refusal(f"its vocabulary has no {spellings[role]}")
    _add_tokens(library, checkpoint, settings, list(spellings.values()))
    if (needed := max(library.get_vocab().values()) + 1) > size:
        raise checkpoint.refusal(f"its tokenizer has {needed:,} tokens, but its weights only {size:,}")

    definition = json.loads(library.to_str()) | {"post_processor": None, "padding": None, "truncation": None}
    if (definition["normalizer"] or {}).get("type") == "BertNormalizer":
        definition["normalizer"] |= {ours: settings[key] for key, ours in _NORMALIZER.items() if key in settings}
    order = list(range(size))
    if pad := special["pad"]:  # Padding is always 0 here, so the two tokens change places.
        order[0], order[pad] = pad, 0
        vocabulary = {token: order[number] for token, number in definition["model"]["vocab"].items()}
        if 0 not in vocabulary.values():
            raise checkpoint.refusal(f"{spellings['pad']} is an added token, outside its vocabulary")
        definition["model"]["vocab"] = vocabulary
        for token in definition["added_tokens"]:
            token["id"] = order[token["id"]]
    moved = {name: order[number] for name, number in special.items() if number is not None}
    return {"definition": definition, "special": moved, "size": size}, order


def _content(token: Any) -> str:
    return str(token["content"] if isinstance(token, dict) else token)


def _library(checkpoint: Checkpoint, settings: dict[str, Any], unknown: str) -> Tokenizer:
    if checkpoint.has("tokenizer.json"):
        try:
            library = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        except Exception as error:  # The library raises no narrower class.
            raise checkpoint.refusal(f"tokenizer.json is damaged ({error})") from error
        if not isinstance(library.model, models.WordPiece):
            raise checkpoint.refusal(f"its tokenizer is {type(library.model).__name__}, not WordPiece")
        return library
    named = settings.get("tokenizer_class") or checkpoint.config.get("tokenizer_class") or _PLAIN_CLASSES[0]
    if not named.startswith(_PLAIN_CLASSES):
        raise checkpoint.refusal(f"its tokenizer is {named}, not plain WordPiece")
    if not checkpoint.has("vocab.txt"):
        raise checkpoint.refusal("it has no tokenizer.json or vocab.txt. Save its tokenizer in the same folder")
    # Not `splitlines`: the Chinese vocabulary has tokens that it takes for the end of a line.
    tokens = (checkpoint.folder / "vocab.txt").read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
    if "do_lower_case" not in settings and sum(token.istitle() for token in tokens) > len(tokens) / 20:
        notice(
            f"Text is lower-cased for {checkpoint.name}, although its vocabulary has capitals. If it is a cased "
            'model, put {"do_lower_case": false} in a tokenizer_config.json beside its vocab.txt.'
        )
    library = Tokenizer(models.WordPiece({token: number for number, token in enumerate(tokens)}, unk_token=unknown))
    library.normalizer, library.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    return library


def _add_tokens(library: Tokenizer, checkpoint: Checkpoint, settings: dict[str, Any], special: list[str]) -> None:
    """Tokens that are found in the text before it is split: the special ones, and any that the publisher added."""
    special = special + [_content(token) for token in settings.get("additional_special_tokens") or ()]
    added = {number: {"content": token} for token, number in checkpoint.settings("added_tokens.json").items()}
    added |= {int(number): token for number, token in settings.get("added_tokens_decoder", {}).items()}
    known = {token.content for token in library.get_added_tokens_decoder().values()}
    for token in [*(added[number] for number in sorted(added)), *({"content": name} for name in special)]:
        if (content := token["content"]) not in known:
            usual = {"special": content in special, "normalized": content not in special}
            library.add_tokens([AddedToken(content, **usual | {k: token[k] for k in _MATCHING if k in token})])
            known.add(content)
