"""seqlab's own tokenizers, rebuilt from the parts of the `tokenizers` library for an export."""

import copy
from contextlib import suppress
from itertools import islice

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from framework.core.errors import ConfigError, UserError
from framework.core.messages import collected_notices
from framework.tasks import Task
from framework.text import Usage
from framework.text.scripts import UNSPACED
from framework.text.tokenizer import SplittingTokenizer

_INVISIBLE = r"[\x00-\x08\x0e-\x1f\x7f\x{ad}\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}]"
_LETTER = rf"[\p{{L}}\p{{N}}\p{{M}}&&[^{UNSPACED}]]"
_WORDS = rf"{_LETTER}+(?:['’]{_LETTER}+)*|\p{{Han}}|\S\p{{M}}*"
_SPACED_WORDS = r" ?[\p{L}\p{M}]{1,64}| ?\p{N}{1,64}| ?\S|\s"
_PROBES = 500


def rebuilt(task: Task) -> Tokenizer:
    """The task's tokenizer, if the library can cut texts as it does."""
    ours, name = task.text.tokenizer, task.parts["tokenizer"].name
    if not isinstance(ours, SplittingTokenizer) or name not in ("char", "bpe", "word", "wordpiece"):
        raise ConfigError(f'transformers has no tokenizer like "{name}".')
    if name in ("word", "wordpiece") and ours.usage is not Usage.READ:
        raise ConfigError(f'transformers cannot write text with the tokenizer "{name}". Train with tokenizer=bpe.')
    for option in ("strip_html", "strip_punctuation", "stop_words", "spelling"):
        if task.parts["tokenizer"].options.get(option):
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
    if ours.clean("A") == "a":
        steps.append(normalizers.Lowercase())
    if ours.usage is not Usage.STREAM:
        steps += [normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
        if name == "bpe":
            steps.append(normalizers.Prepend(" "))
    library.normalizer = normalizers.Sequence(steps)
    if name != "char":
        library.pre_tokenizer = pre_tokenizers.Split(Regex(_SPACED_WORDS if name == "bpe" else _WORDS), "removed", True)
    library.add_special_tokens([ours.tokens[token] for token in ours.special])
    _check(library, task)
    return library


def _check(library: Tokenizer, task: Task) -> None:
    """On its own vocabulary and on any validation texts at hand, it must give our ids."""
    ours = task.text.tokenizer
    ordinary = ours.tokens[len(ours.special) :]
    texts = [" ".join(ordinary[start : start + 20]) for start in range(0, len(ordinary), 20)]
    with suppress(UserError), collected_notices():
        held_out = copy.copy(task.reader).split("val") or list
        texts += [text for example in islice(held_out(), _PROBES) for text in example.texts]
    for text in texts:
        if library.encode(text).ids != ours.encode(text) and not any(map(text.__contains__, ours.tokens[:5])):
            raise ConfigError(
                f'transformers would cut {text[:60]!r} otherwise than the tokenizer "{task.parts["tokenizer"].name}". '
                "It cannot find Chinese words, for one. Train with tokenizer=wordpiece or tokenizer=bpe."
            )
