"""A model's tokenizer as the files that `transformers` reads."""

import copy
import json
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from framework.core.errors import ConfigError, UserError
from framework.core.messages import collected_notices
from framework.io.storage import write_json
from framework.tasks import Task
from framework.text import Usage
from framework.text.scripts import UNSPACED

_ROLES = {"pad": "pad", "unknown": "unk", "start": "bos cls", "end": "eos sep", "mask": "mask"}
_INVISIBLE = r"[\x00-\x08\x0e-\x1f\x7f\x{ad}\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}]"
_LETTER = rf"[\p{{L}}\p{{N}}\p{{M}}&&[^{UNSPACED}]]"
_WORDS = rf"{_LETTER}+(?:['’]{_LETTER}+)*|\p{{Han}}|\S\p{{M}}*"
_SPACED_WORDS = r" ?[\p{L}\p{M}]{1,64}| ?\p{N}{1,64}| ?\S|\s"
_PROBES = 500


def write_tokenizer(task: Task, folder: Path, segments: bool) -> None:
    """With `segments`, the tokenizer also tells the second text of a pair from the first."""
    ours, name = task.text.tokenizer, task.parts["tokenizer"].name
    library = (
        Tokenizer.from_str(json.dumps(ours.state()["definition"])) if name == "published" else _rebuilt(ours, name)
    )
    special = {role: ours.tokens[token] for role, token in ours.special._asdict().items() if token >= 0}
    if name != "published":
        library.add_special_tokens(list(special.values()))
        _check(library, task)
    unframed = task.targets == "stream" and not ours.stop_tokens
    before, between, after = ([], [], []) if unframed else task.text.framing
    if task.targets == "stream":  # A prompt goes on.
        between = after = []

    def spelled(ids: Any, segment: int) -> list[str]:
        return [f"token{token}:{segment}" for token in ids]

    framing = [{"id": f"token{i}", "ids": [i], "tokens": [ours.tokens[i]]} for i in {*before, *between, *after}]
    library.post_processor = processors.TemplateProcessing(
        [*spelled(before, 0), "$A:0", *spelled(after, 0)],
        [*spelled(before, 0), "$A:0", *spelled(between, 0), "$B:1", *spelled(after, 1)],
        framing,
    )
    library.save(str(folder / "tokenizer.json"))
    settings = {f"{key}_token": token for role, token in special.items() for key in _ROLES[role].split()}
    write_json(
        folder / "tokenizer_config.json",
        {"pad_token": special["end"]}
        | settings
        | {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_max_length": task.text.max_length,
            "truncation_side": "right" if task.text.keep == "head" else "left",
            "model_input_names": ["input_ids", *["token_type_ids"] * segments, "attention_mask"],
            "clean_up_tokenization_spaces": False,
        },
    )


def _rebuilt(ours: Any, name: str) -> Tokenizer:
    """One of seqlab's own tokenizers, from the library's parts."""
    if name not in ("char", "bpe", "word", "wordpiece"):
        raise ConfigError(f'transformers has no tokenizer like "{name}".')
    if name in ("word", "wordpiece") and ours.usage is not Usage.READ:
        raise ConfigError(f'transformers cannot write text with the tokenizer "{name}". Train with tokenizer=bpe.')
    for option in ("strip_html", "strip_punctuation", "stop_words", "spelling"):
        if getattr(ours, option):
            raise ConfigError(f"transformers has nothing like tokenizer.{option}.")
    if ours.unknown != "keep":
        raise ConfigError("transformers has nothing like tokenizer.unknown=drop.")
    ids, unknown = {token: number for number, token in enumerate(ours.tokens)}, ours.tokens[ours.special.unknown]
    if name in ("char", "bpe"):
        merges = [tuple(pair) for pair in ours.state().get("learned", {}).get("merges", ())]
        library = Tokenizer(models.BPE(ids, merges, unk_token=unknown))
        library.decoder = decoders.Fuse()
    else:
        library = Tokenizer((models.WordLevel if name == "word" else models.WordPiece)(ids, unk_token=unknown))
        library.decoder = decoders.WordPiece()
    steps = [normalizers.Replace(Regex(_INVISIBLE), ""), normalizers.NFC()]
    steps += [normalizers.Lowercase()] * (ours.clean("A") == "a")
    if ours.usage is not Usage.STREAM:
        steps += [normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
        steps += [normalizers.Prepend(" ")] * (name == "bpe")
    library.normalizer = normalizers.Sequence(steps)
    if name != "char":
        library.pre_tokenizer = pre_tokenizers.Split(Regex(_SPACED_WORDS if name == "bpe" else _WORDS), "removed", True)
    return library


def _check(library: Tokenizer, task: Task) -> None:
    """On its own vocabulary and on any validation texts at hand, it must give our ids."""
    ours = task.text.tokenizer
    ordinary = ours.tokens[len(ours.special) :]
    texts = [" ".join(ordinary[start : start + 20]) for start in range(0, len(ordinary), 20)]
    with suppress(UserError), collected_notices():
        held_out = copy.copy(task.reader).split("val")
        texts += [text for example in islice(held_out(), _PROBES) for text in example.texts]
    for text in texts:
        if library.encode(text).ids != ours.encode(text) and not any(map(text.__contains__, ours.tokens[:5])):
            raise ConfigError(
                f'transformers would cut {text[:60]!r} otherwise than the tokenizer "{task.parts["tokenizer"].name}". '
                "It cannot find Chinese words, for one. Train with tokenizer=wordpiece or tokenizer=bpe."
            )
