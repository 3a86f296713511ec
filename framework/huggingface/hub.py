"""Fetching a checkpoint's files from the Hugging Face hub."""

import re
from collections.abc import Callable
from pathlib import Path

from framework.core.errors import DataError
from framework.core.messages import notice, say
from framework.huggingface.checkpoint import CONFIG, SIDE_FILES, weight_files

_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
# The modules of a sentence-transformers model, and a chat model's further templates.
_IN_FOLDERS = re.compile(r"\d+_\w+/config\.json|additional_chat_templates/[\w-]+\.jinja")
_PATIENCE_SECONDS = 20


def download(name: str, check_config: Callable[[Path], object]) -> Path:
    """The folder of a model in the hub's own cache. `check_config` sees it when only the config is there."""
    import huggingface_hub as hub

    if not _NAME.fullmatch(name):
        raise DataError(f"There is no folder {name}.")
    try:
        # With a listing, a file that fails to arrive is never taken for one that the model does not have.
        offered = {file.rfilename for file in hub.model_info(name, timeout=_PATIENCE_SECONDS).siblings or ()}
    except Exception as error:  # The class depends on the HTTP client of the library's release.
        if isinstance(config := _cached_config(name), str):
            notice(f"The Hugging Face hub did not answer for {name}, so the files downloaded earlier are used.")
            return Path(config).parent
        raise DataError(f"There is no folder {name}, and {_trouble(error)}") from error

    def fetch(file: str) -> Path:
        try:
            return Path(hub.hf_hub_download(name, file))
        except Exception as error:
            raise DataError(f"Cannot download {file} of {name}: {_trouble(error)}") from error

    if CONFIG not in offered:
        raise DataError(f"Cannot import {name}: it has no {CONFIG}.")
    folder = fetch(CONFIG).parent
    check_config(folder)
    say(f"Fetching {name}")
    for file in sorted(file for file in offered if file in SIDE_FILES or _IN_FOLDERS.fullmatch(file)):
        fetch(file)
    for file in weight_files(offered.__contains__, fetch):
        fetch(file)
    return folder


def _cached_config(name: str) -> object:
    from huggingface_hub import try_to_load_from_cache

    try:
        return try_to_load_from_cache(name, CONFIG)
    except ValueError:  # Not a name that the hub allows.
        return None


def _trouble(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return "the Hugging Face hub offers no model of that name. A private or gated one needs HF_TOKEN."
    reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return f"the Hugging Face hub cannot be reached ({reason}). Try again, or name a folder that holds the model."
