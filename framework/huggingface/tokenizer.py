"""A checkpoint's tokenizer files, to the state of the `published` tokenizer and back."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from framework.core.messages import notice
from framework.huggingface.checkpoint import TEMPLATE, TOKENIZER, Checkpoint
from framework.huggingface.own_tokenizers import rebuilt
from framework.io.storage import write_json
from framework.tasks import Task
from framework.text.published import published_settings
from framework.text.tokenizer import Framing

# For each of our special tokens, its keys in a tokenizer's config and its usual spellings, in order of preference.
_SPECIAL = {
    "pad": ("pad_token", "[PAD] <pad>"),
    "unknown": ("unk_token", "[UNK] <unk> <|endoftext|>"),
    "start": ("cls_token bos_token", "[CLS] <s> <|endoftext|>"),
    "end": ("sep_token eos_token", "[SEP] </s> <|endoftext|>"),
    "mask": ("mask_token", "[MASK] <mask>"),
}
# The config overrules tokenizer.json in these, as it does in `transformers`: for each step, its key and the step's.
_OVERRULED = {
    ("normalizer", "BertNormalizer"): {
        "do_lower_case": "lowercase",
        "strip_accents": "strip_accents",
        "tokenize_chinese_chars": "handle_chinese_chars",
    },
    ("pre_tokenizer", "ByteLevel"): {"add_prefix_space": "add_prefix_space"},
}
_WORDPIECE_CLASSES = ("BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer")
_BYTE_LEVEL_CLASSES = ("GPT2Tokenizer", "RobertaTokenizer")
_MATCHING = ("single_word", "lstrip", "rstrip", "normalized", "special")
# What an export gives back as it came. Other keys are for one class of tokenizer, or are paths of the publisher's.
_KEPT = (
    *("chat_template", "response_schema", "truncation_side", "padding_side", "clean_up_tokenization_spaces"),
    *("additional_special_tokens", "extra_special_tokens", *" ".join(keys for keys, _ in _SPECIAL.values()).split()),
)
_KEPT_OF_MODEL = (
    *("model_type", "bos_token_id", "eos_token_id", "pad_token_id", "initializer_range"),
    *("sentence_transformers", "sbert_ce_default_activation_function"),
)


def read_tokenizer(checkpoint: Checkpoint, size: int, framing: str | None = None) -> dict[str, Any]:
    """The state for a table of `size` rows.

    `framing` is the architecture's, for files that have none: the special tokens before, between and after two
    texts, as in `start/end/end`.
    """
    settings = checkpoint.settings("special_tokens_map.json") | checkpoint.settings(TOKENIZER)
    library = _library(checkpoint, settings)
    spellings = {role: _spelling(library, settings, role) for role in _SPECIAL}
    _add_tokens(library, checkpoint, settings, [token for token in spellings.values() if token])
    if (needed := max(library.get_vocab().values()) + 1) > size:
        raise checkpoint.refusal(f"its tokenizer has {needed:,} tokens, but its weights only {size:,}")
    special: dict[str, Any] = {role: library.token_to_id(token) if token else -1 for role, token in spellings.items()}
    frame = _framing(library)
    if framing and not any(frame):
        if lacking := [role for role in framing.replace("/", " ").split() if special[role] < 0]:
            raise checkpoint.refusal(f"its vocabulary has no {lacking[0]} token")
        frame = Framing(*([special[role] for role in roles.split()] for roles in framing.split("/")))
    if special["pad"] in (special["start"], special["end"]):  # A token that is read cannot also be masked.
        special["pad"] = -1

    definition = json.loads(library.to_str()) | {"post_processor": None, "padding": None, "truncation": None}
    for (step, kind), keys in _OVERRULED.items():
        if (definition[step] or {}).get("type") == kind:
            definition[step] |= {ours: settings[key] for key, ours in keys.items() if key in settings}
    state = {"definition": definition, "special": special, "size": size, "framing": frame._asdict()}
    of_model = {key: value for key in _KEPT_OF_MODEL if (value := checkpoint.config.get(key)) is not None}
    return state | {"published": {"model": of_model, "tokenizer": _kept(checkpoint, settings)}}


def _kept(checkpoint: Checkpoint, settings: dict[str, Any]) -> dict[str, Any]:
    kept = {key: settings[key] for key in _KEPT if key in settings}
    kept |= {key: _content(token) for key, token in kept.items() if key.endswith("_token") and token}
    if extra := kept.get("additional_special_tokens"):
        kept["additional_special_tokens"] = list(map(_content, extra))
    if str(settings.get("tokenizer_class")).startswith("Llama"):
        kept.setdefault("padding_side", "left")  # That class does so unasked.
    files = {file.stem: file for file in sorted(checkpoint.folder.glob("additional_chat_templates/*.jinja"))}
    files |= {"default": checkpoint.folder / TEMPLATE} if checkpoint.has(TEMPLATE) else {}
    if templates := [{"name": name, "template": file.read_text(encoding="utf-8")} for name, file in files.items()]:
        kept["chat_template"] = templates[0]["template"] if list(files) == ["default"] else templates
    return kept


def _content(token: Any) -> str:
    return str(token["content"] if isinstance(token, dict) else token)


def _spelling(library: Tokenizer, settings: dict[str, Any], role: str) -> str | None:
    keys, usual = (names.split() for names in _SPECIAL[role])
    named = (_content(settings[key]) for key in keys if settings.get(key))
    return next(named, None) or next((token for token in usual if library.token_to_id(token) is not None), None)


def _framing(library: Tokenizer) -> Framing:
    """What the library puts round a pair of texts."""
    probe = Tokenizer(models.WordLevel({"a": 0}))
    probe.post_processor = library.post_processor
    pair = probe.encode("a", "a")
    first, second = (place for place, added in enumerate(pair.special_tokens_mask) if not added)
    return Framing(pair.ids[:first], pair.ids[first + 1 : second], pair.ids[second + 1 :])


def _library(checkpoint: Checkpoint, settings: dict[str, Any]) -> Tokenizer:
    named = settings.get("tokenizer_class") or checkpoint.config.get("tokenizer_class") or ""
    if checkpoint.has("tokenizer.json"):
        try:
            return Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        except Exception as error:  # The library raises no narrower class.
            raise checkpoint.refusal(f"tokenizer.json is damaged ({error})") from error
    if checkpoint.has("vocab.txt") and (not named or named.startswith(_WORDPIECE_CLASSES)):
        return _word_pieces(checkpoint, settings)
    if checkpoint.has("merges.txt") and (not named or named.startswith(_BYTE_LEVEL_CLASSES)):
        return _byte_pairs(checkpoint)
    raise checkpoint.refusal(
        f"its tokenizer is {named}, which seqlab reads only from a tokenizer.json, and it has none"
        if named and not named.startswith(_WORDPIECE_CLASSES)
        else "it has no tokenizer.json or vocab.txt. Save its tokenizer in the same folder"
    )


def _word_pieces(checkpoint: Checkpoint, settings: dict[str, Any]) -> Tokenizer:
    # Not `splitlines`: the Chinese vocabulary has tokens that it takes for the end of a line.
    tokens = (checkpoint.folder / "vocab.txt").read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
    if "do_lower_case" not in settings and sum(token.istitle() for token in tokens) > len(tokens) / 20:
        notice(
            f"Text is lower-cased for {checkpoint.name}, although its vocabulary has capitals. If it is a cased "
            'model, put {"do_lower_case": false} in a tokenizer_config.json beside its vocab.txt.'
        )
    if (unknown := _content(settings.get("unk_token") or "[UNK]")) not in tokens:
        raise checkpoint.refusal(f"its vocabulary has no {unknown}")
    library = Tokenizer(models.WordPiece({token: number for number, token in enumerate(tokens)}, unk_token=unknown))
    library.normalizer, library.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    return library


def _byte_pairs(checkpoint: Checkpoint) -> Tokenizer:
    try:
        library = Tokenizer(models.BPE.from_file(*(str(checkpoint.folder / f) for f in ("vocab.json", "merges.txt"))))
    except Exception as error:  # The library raises no narrower class.
        raise checkpoint.refusal(f"vocab.json or merges.txt is missing or damaged ({error})") from error
    library.pre_tokenizer, library.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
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


def write_tokenizer(task: Task, folder: Path, segments: bool) -> None:
    """With `segments`, the tokenizer also tells the second text of a pair from the first."""
    ours, definition = task.text.tokenizer, task.text.tokenizer.state().get("definition")
    library = Tokenizer.from_str(json.dumps(definition)) if definition else rebuilt(task)
    before, between, after = task.text.framing
    if task.text.running:  # A prompt goes on, and only a published model's texts had an opening.
        before, between, after = (before, between, []) if ours.stop_tokens else ([], [], [])

    def spelled(ids: Sequence[int], segment: int) -> list[str]:
        return [f"token{token}:{segment}" for token in ids]

    library.post_processor = processors.TemplateProcessing(
        [*spelled(before, 0), "$A:0", *spelled(after, 0)],
        [*spelled(before, 0), "$A:0", *spelled(between, 0), "$B:1", *spelled(after, 1)],
        [{"id": f"token{i}", "ids": [i], "tokens": [ours.tokens[i]]} for i in {*before, *between, *after}],
    )
    library.save(str(folder / "tokenizer.json"))
    special = {role: ours.tokens[token] for role, token in ours.special._asdict().items() if token >= 0}
    if ours.special.start == ours.special.pad:  # T5's decoder starts from the padding token, and no text does.
        special.pop("start", None)
    settings: dict[str, Any] = {key: token for role, token in special.items() for key in _SPECIAL[role][0].split()}
    settings |= {"clean_up_tokenization_spaces": False, **published_settings(ours, "tokenizer")}
    settings |= {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "pad_token": settings.get("pad_token") or special["end"],
        "model_max_length": task.text.max_length,
        "truncation_side": "left" if task.text.keeps_tail else "right",
        "model_input_names": ["input_ids", *(["token_type_ids"] if segments else []), "attention_mask"],
    }
    write_json(folder / TOKENIZER, settings)
