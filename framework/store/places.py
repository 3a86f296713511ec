"""An export names its data by file name alone. The whole paths stay in the cache of the machine that made it."""

import os
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from framework.core.errors import SeqlabError
from framework.core.options import Effect, options_with
from framework.core.registry import Part
from framework.io.storage import cache_folder, read_json, write_json


def without_places(parts: Mapping[str, Part[Any]]) -> tuple[dict[str, Any], str]:
    """A config with no absolute path and no address, and the key under which its data's places are kept."""
    config = {key: part.to_config() for key, part in parts.items()}
    data = config["data"]
    places = {name: data[name] for name in options_with(parts["data"].component, Effect.LOCATION)}
    config = {key: node if key == "data" else _by_name(node) for key, node in config.items()}
    data |= {name: _by_name(place) if isinstance(place, str) else None for name, place in places.items()}
    paths = {name: place for name, place in places.items() if isinstance(place, str)}
    key = secrets.token_hex(16)
    with suppress(SeqlabError):  # Without them, only `evaluate` needs to be told where the data is.
        write_json(kept_here(key, "json"), paths)
    return config, key


def kept_here(key: Any, suffix: str) -> Path:
    """A file of what an export leaves behind on this machine. The key may be anyone's."""
    return cache_folder() / "places" / f"{key if re.fullmatch('[0-9a-f]{32}', str(key)) else 'none'}.{suffix}"


def _by_name(node: Any) -> Any:
    if isinstance(node, dict):
        return {name: _by_name(value) for name, value in node.items()}
    return os.path.basename(node) or node if isinstance(node, str) and os.path.isabs(node) else node


def with_places(config: dict[str, Any], key: Any) -> dict[str, Any]:
    """An export's config with its data's paths, if it was made here and still names those files."""
    if not (path := kept_here(key, "json")).is_file():
        return config
    known = {name: place for name, place in read_json(path).items() if config["data"].get(name) == _by_name(place)}
    return config | {"data": config["data"] | known}
