"""How a model writes, from and to generation_config.json. `tasks.generation` makes a search of it."""

from typing import Any

from framework.core.messages import notice
from framework.data.fields import TextField
from framework.decoding import Search
from framework.huggingface.checkpoint import GENERATION, Checkpoint, without_paths
from framework.text.published import published_settings

_SAMPLING = ("do_sample", "temperature", "top_k", "top_p")
_APPLIED = (*_SAMPLING, "num_beams", "length_penalty", "max_new_tokens", "max_length")
_IDLE = ("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id", "use_cache", "cache_implementation")
# Checkpoints from before that file have these in config.json too, and often the library's defaults, which ask nothing.
_OLDER = ("repetition_penalty", "no_repeat_ngram_size", "min_length", "early_stopping", "bad_words_ids")
_DEFAULTS = (("max_length", 20), ("do_sample", False), ("temperature", 1), ("top_k", 50), ("repetition_penalty", 1))
_ONLY_IN_SAMPLING = (*_SAMPLING, "min_p", "top_h", "typical_p", "epsilon_cutoff", "eta_cutoff")
_ONLY_IN_BEAMS = ("num_beams", "length_penalty", "early_stopping", "num_return_sequences")


def read_generation(checkpoint: Checkpoint, state: dict[str, Any], usual_end: int) -> set[str]:
    """Add the settings and the tokens that end a text to a tokenizer's state. Returns the keys that were read."""
    older = {key: value for key, value in checkpoint.config.items() if key in (*_APPLIED, *_OLDER, *_IDLE)}
    asked = without_paths(dict(item for item in older.items() if item not in _DEFAULTS))
    settings = without_paths(checkpoint.settings(GENERATION)) or asked
    stops = settings.get("eos_token_id", asked.get("eos_token_id", usual_end))
    stops = [token for token in (stops if isinstance(stops, list) else [stops]) if 0 <= token < state["size"]]
    state["stop_tokens"] = stops = stops or [state["special"]["end"]]
    state["special"] |= {"end": stops[0]} | ({"pad": -1} if state["special"]["pad"] in stops else {})
    state["published"]["generation"] = settings | {"eos_token_id": stops}
    if unused := [key for key, value in settings.items() if value and key not in (*_APPLIED, *_IDLE)]:
        notice(f"seqlab writes without {', '.join(unused)} of {checkpoint.name}. An export for transformers has them.")
    return set(older)


def generation_config(text: TextField, search: Search, positions: int | None) -> dict[str, Any]:
    """The settings with which `transformers` writes as this search does, and any others that the model came with."""
    special, published = text.tokenizer.special, published_settings(text.tokenizer, "generation")
    ends = list(text.tokenizer.stop_tokens) or ([] if text.running else [special.end])
    settings: dict[str, Any] = {"pad_token_id": special.pad if special.pad >= 0 else special.end, **published}
    settings["eos_token_id"] = ends[0] if len(ends) == 1 else ends or None
    if not text.tokenizer.stop_tokens:
        settings["suppress_tokens"] = [token for token in special if token not in ends]
    if not search.temperature:
        unfit = _ONLY_IN_SAMPLING + (_ONLY_IN_BEAMS if search.beam == 1 else ())
        settings = {key: value for key, value in settings.items() if key not in unfit} | {"do_sample": False}
    elif not published:  # Their top_k is 50 unless it is set, and 0 turns it off.
        settings |= {"do_sample": True, "temperature": search.temperature, "top_k": search.top_k or 0}
    if search.beam > 1:
        settings |= {"num_beams": search.beam, "length_penalty": search.length_penalty}
    most = search.max_tokens or text.max_length - 1
    if positions and published.get("max_new_tokens", positions) >= positions:
        most = min(most, positions // 2)  # They fail at the table's end, where seqlab moves its window on.
    return {key: value for key, value in settings.items() if key != "max_length"} | {"max_new_tokens": most}
